package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/internal/plain"
)

// formatFlag is --format. It accepts text, json and any further formats that are passed in.
func formatFlag(others ...string) *cli.StringFlag {
	formats := append([]string{"text", "json"}, others...)
	list := strings.Join(formats, ", ")
	return &cli.StringFlag{
		Name: "format", Value: "text", Usage: "print as `FORMAT`: " + list,
		Action: func(c *cli.Context, format string) error {
			if !slices.Contains(formats, format) {
				return usagef(c, "unknown format %q: use one of %s", format, list)
			}
			return nil
		},
	}
}

func wantsJSON(c *cli.Context) bool { return c.String("format") == "json" }

// printJSON prints one indented document.
func printJSON[T any](w io.Writer, v T) error {
	return printEncoded(w, v, jsontext.WithIndent("  "), jsontext.SpaceAfterColon(true))
}

// printJSONLine prints one document on one line.
func printJSONLine[T any](w io.Writer, v T) error { return printEncoded(w, v) }

func printEncoded[T any](w io.Writer, v T, options ...json.Options) error {
	err := json.MarshalWrite(plainWriter{w}, v, append(options, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))...)
	if err != nil {
		return fmt.Errorf("write JSON: %w", err)
	}
	_, err = fmt.Fprintln(w)
	return err
}

// plainWriter escapes invisible characters. The JSON encoder writes whole tokens, so no character spans two writes.
type plainWriter struct{ w io.Writer }

func (p plainWriter) Write(data []byte) (int, error) {
	_, err := io.WriteString(p.w, plain.Lines(string(data)))
	return len(data), err
}
