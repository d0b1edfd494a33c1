package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/lang"
)

// checkFormatFlag is --format for the checking commands.
func checkFormatFlag() *cli.StringFlag { return formatFlag(report.Formats...) }

// reportFlag is --report, which printReport obeys.
func reportFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name: "report", Usage: "also write the report to a file, as `FORMAT=FILE`; may be repeated",
		Action: func(c *cli.Context, reports []string) error {
			for _, r := range reports {
				if format, file, _ := strings.Cut(r, "="); file == "" || format != "text" && format != "json" && !slices.Contains(report.Formats, format) {
					return usagef(c, "--report %q: write FORMAT=FILE, where FORMAT is text, json, %s", r, strings.Join(report.Formats, ", "))
				}
			}
			return nil
		},
	}
}

// printReport prints asJSON or the sections, as --format says, and returns errFound if a section failed.
func printReport[T any](c *cli.Context, policy string, asJSON T, sections ...report.Section) error {
	r := report.Report{Command: c.Command.Name, Version: c.App.Version, Sections: sections, Home: homeOf(policy)}
	write := func(w io.Writer, format string) error {
		if format == "json" {
			return printJSON(w, asJSON)
		}
		return report.Write(w, format, r)
	}
	if err := write(c.App.Writer, c.String("format")); err != nil {
		return err
	}
	for _, also := range c.StringSlice("report") {
		format, file, _ := strings.Cut(also, "=")
		var b bytes.Buffer
		if err := write(&b, format); err != nil {
			return err
		}
		if err := os.WriteFile(file, b.Bytes(), 0o644); err != nil {
			return fmt.Errorf("write the %s report: %w", format, err)
		}
	}
	if r.Failed() {
		return errFound
	}
	return nil
}

// homeOf returns a file of the policy, for findings with no place of their own: code scanning drops those.
func homeOf(policy string) lang.Place {
	entries, _ := os.ReadDir(policy) // a bundle has none
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); ext == ".yaml" || ext == ".yml" || ext == ".cue" {
			return lang.Place{File: filepath.Join(policy, entry.Name()), Line: 1, Column: 1}
		}
	}
	return lang.Place{File: policy}
}
