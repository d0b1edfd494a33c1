package main

import (
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/lang"
)

// checkFormatFlag is --format for the checking commands.
func checkFormatFlag() *cli.StringFlag { return formatFlag(report.Formats...) }

// printReport prints asJSON or the sections, as --format says, and returns errFound if a section failed.
func printReport[T any](c *cli.Context, policy string, asJSON T, sections ...report.Section) error {
	r := report.Report{Command: c.Command.Name, Version: c.App.Version, Sections: sections, Home: homeOf(policy)}
	var err error
	if wantsJSON(c) {
		err = printJSON(c.App.Writer, asJSON)
	} else {
		err = report.Write(c.App.Writer, c.String("format"), r)
	}
	if err == nil && r.Failed() {
		return errFound
	}
	return err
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
