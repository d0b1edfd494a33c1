package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/lang"
)

// reportFormatFlag is --format for the commands that print a report.
func reportFormatFlag() *cli.StringFlag { return formatFlag(report.Formats...) }

// reportFlag is --report. The files that the flag names are written by printReport.
func reportFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name: "report", Usage: "also write the report to a file, as `FORMAT=FILE`; may be repeated",
		Action: func(c *cli.Context, reports []string) error {
			for _, r := range reports {
				switch format, file, _ := strings.Cut(r, "="); {
				case file == "-":
					return usagef(c, "--report takes a file: for standard output, give --format")
				case namedLikePolicy(file):
					return usagef(c, "%s is named like a policy's own file: write the report to another", file)
				case file == "" || format != "text" && format != "json" && !slices.Contains(report.Formats, format):
					return usagef(c, "--report %q: write FORMAT=FILE, where FORMAT is text, json, %s",
						r, strings.Join(report.Formats, ", "))
				}
			}
			return nil
		},
	}
}

// printReport writes the sections in each format that --format and --report ask for. For JSON it encodes jsonValue
// instead of the sections. It returns errCheckFailed if a section failed.
func printReport[T any](c *cli.Context, policy string, jsonValue T, sections ...report.Section) error {
	err := writeReport(c, outputsFromFlags(c), policy, jsonValue, sections...)
	if err == nil && slices.ContainsFunc(sections, report.Section.Failed) {
		return errCheckFailed
	}
	return err
}

// An output is one destination of a report. An empty file means standard output.
type output struct{ format, file string }

func outputsFromFlags(c *cli.Context) []output {
	outputs := []output{{format: c.String("format")}}
	for _, also := range c.StringSlice("report") {
		format, file, _ := strings.Cut(also, "=")
		outputs = append(outputs, output{format, file})
	}
	return outputs
}

func writeReport[T any](c *cli.Context, outputs []output, policy string, jsonValue T, sections ...report.Section) error {
	r := report.Report{
		Command:      c.Command.Name,
		Version:      c.App.Version,
		Sections:     sections,
		DefaultPlace: defaultPlace(policy),
	}
	for _, o := range outputs {
		err := o.write(c.App.Writer, func(w io.Writer) error {
			if o.format == "json" {
				return printJSON(w, jsonValue)
			}
			return report.Write(w, o.format, r)
		})
		if err != nil {
			return fmt.Errorf("write the report: %w", err)
		}
	}
	return nil
}

// write calls print with the output's destination.
func (o output) write(stdout io.Writer, print func(io.Writer) error) error {
	if o.file == "" {
		return print(stdout)
	}
	file, err := os.OpenFile(o.file, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(print(file), file.Close())
}

// loadPolicyOrReport is like loadPolicy, but also reports compile errors in the requested
// CI formats, because a CI system shows that report instead of the log.
func loadPolicyOrReport(c *cli.Context, policy string) (*compiler.Result, error) {
	res, err := loadPolicy(policy)
	if err == nil {
		return res, nil
	}
	section := report.Section{Name: "compile", Summary: "the policy does not compile"}
	for _, m := range compiler.SourceErrors(err) {
		section.Items = append(section.Items, report.Item{
			ID: "compile", Level: report.Error, Title: m.Message, Fix: m.Hint, Place: m.Place,
		})
	}
	if section.Items == nil {
		title, detail, _ := strings.Cut(err.Error(), "\n")
		section.Items = []report.Item{{ID: "compile", Level: report.Error, Title: title, Detail: detail}}
	}
	outputs := slices.DeleteFunc(outputsFromFlags(c), func(o output) bool {
		return !slices.Contains(report.Formats, o.format)
	})
	return nil, errors.Join(err, writeReport(c, outputs, policy, struct{}{}, section))
}

// defaultPlace returns the place to show for a finding that has no place of its own: the start of one of the policy's
// files. GitHub code scanning drops a finding that has no file.
func defaultPlace(policy string) lang.Place {
	entries, _ := os.ReadDir(policy) // fails for a bundle, which is a single file
	for _, entry := range entries {
		if compiler.IsSource(entry.Name()) && !strings.Contains(entry.Name(), "_test.") {
			return lang.Place{File: filepath.Join(policy, entry.Name()), Line: 1, Column: 1}
		}
	}
	return lang.Place{File: policy}
}
