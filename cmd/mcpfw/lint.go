package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint"
)

func lintCommand() *cli.Command {
	return &cli.Command{
		Name:      "lint",
		Usage:     "find rules that never decide, names that match no pinned tool, and checks with a way round",
		ArgsUsage: "[POLICY]",
		Description: "Each finding has a section in docs/lint.md. To waive one, add `nolint: {ID: reason}` to its rule.\n" +
			"Findings: " + strings.Join(lint.IDs(), ", ") + ".",
		Flags:  []cli.Flag{strictFlag(), expiryTimeFlag(), reportFormatFlag(), reportFlag()},
		Action: runLint,
	}
}

func strictFlag() cli.Flag {
	return &cli.BoolFlag{
		Name:  "strict",
		Usage: "fail on lint's warnings too, and in check on an open link or a policy that could not be attacked",
	}
}

func runLint(c *cli.Context) error {
	path, err := operand(c, policyHere())
	if err != nil {
		return err
	}
	res, err := loadPolicyOrReport(c, path)
	if err != nil {
		return err
	}
	findings, section, err := lintSection(c, res)
	if err != nil {
		return err
	}
	return printReport(c, path, findings, section)
}

// lintSection lints a policy. With --strict, warnings also fail the section.
func lintSection(c *cli.Context, res *compiler.Result) (*lint.Report, report.Section, error) {
	now, err := timeFromFlag(c)
	if err != nil {
		return nil, report.Section{}, err
	}
	options := lint.Options{Sources: res.Sources, Included: res.Included, Accept: res.Accept, Now: now}
	found, err := lint.Check(res.Bundle.Document, options)
	if err != nil {
		return nil, report.Section{}, err
	}
	section := report.Section{Name: "lint"}
	counts := map[lang.Severity]int{}
	for _, f := range found.Findings {
		item := report.Item{ID: f.ID, Level: report.LevelOf(f.Severity), Title: f.Message, Fix: f.Fix, Place: f.Place}
		counts[f.Severity]++
		if c.Bool("strict") && f.Severity != lang.Info {
			item.Level = report.Error
		}
		if f.File == "" && f.Rule != "" {
			item.Title = fmt.Sprintf("policy %q: %s", f.Policy, f.Message)
		}
		section.Items = append(section.Items, item)
	}
	section.Summary = report.Count(counts[lang.Error], "error") + ", " + report.Count(counts[lang.Warning], "warning")
	if len(found.Findings) == 0 {
		section.Summary = "no findings"
	}
	if found.Waived > 0 {
		section.Summary += fmt.Sprintf(" (%d waived)", found.Waived)
	}
	return found, section, nil
}
