package main

import (
	"fmt"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/skillreport"
	"github.com/mcpfw/mcpfw/compiler/skill"
)

func skillCommand() *cli.Command {
	return &cli.Command{
		Name:  "skill",
		Usage: "look into an Agent Skills folder",
		Subcommands: []*cli.Command{{
			Name:  "scan",
			Usage: "print a skill's findings, score and hash, without running any of it",
			Description: "Exits 1 if the skill would be blocked; with --strict, also if it would be quarantined. " +
				"The flags stand for the fields of skills.NAME in a policy.",
			ArgsUsage: "DIR",
			Flags: []cli.Flag{
				&cli.StringSliceFlag{
					Name:  "network",
					Usage: "a `HOST`, *.suffix or CIDR that the skill may contact; may be repeated",
				},
				&cli.StringSliceFlag{
					Name:  "tools",
					Usage: "a `GLOB` of the MCP tools that the skill may ask for; may be repeated",
				},
				&cli.StringFlag{Name: "reviewed", Usage: "the folder's `HASH` when it was last reviewed"},
				&cli.BoolFlag{Name: "strict", Usage: "fail on quarantine too"},
				reportFormatFlag(), reportFlag(),
			},
			Action: scanSkill,
		}},
	}
}

func scanSkill(c *cli.Context) error {
	dir, err := operand(c, "")
	if err != nil {
		return err
	}
	if filepath.Base(dir) == "SKILL.md" {
		dir = filepath.Dir(dir)
	}
	result, err := skill.ScanDir(dir, skill.Declaration{
		Tools:    c.StringSlice("tools"),
		Network:  c.StringSlice("network"),
		Reviewed: c.String("reviewed"),
	})
	if err != nil {
		return fmt.Errorf("scan the skill in %s: %w", dir, err)
	}
	return printReport(c, filepath.Join(dir, "SKILL.md"), skillreport.JSON(result),
		skillreport.Section(dir, result, c.Bool("strict")))
}
