package main

import (
	"cmp"
	"fmt"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
)

func presetsCommand() *cli.Command {
	return &cli.Command{
		Name:      "presets",
		Usage:     "list the built-in guards, or print one",
		ArgsUsage: "[NAME]",
		Flags:     []cli.Flag{formatFlag()},
		Action:    printPresets,
	}
}

func printPresets(c *cli.Context) error {
	if !c.Args().Present() {
		return listPresets(c)
	}
	name, err := operand(c, "")
	if err != nil {
		return err
	}
	var names []string
	for _, preset := range compiler.Presets() {
		names = append(names, preset.Name)
		if preset.Name != name {
			continue
		}
		if wantsJSON(c) {
			return printJSON(c.App.Writer, preset)
		}
		_, err := fmt.Fprint(c.App.Writer, preset.Source)
		return err
	}
	return fmt.Errorf("unknown preset %q%s\n  hint: `mcpfw presets` lists them", name, spell.Hint(name, names))
}

func listPresets(c *cli.Context) error {
	if wantsJSON(c) {
		return printJSON(c.App.Writer, map[string][]compiler.Preset{"presets": compiler.Presets()})
	}
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PRESET\tAT TIGHT\tAT BALANCED\tDOES")
	for _, p := range compiler.Presets() {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n",
			p.Name, cmp.Or(p.Levels[lang.Tight], "-"), cmp.Or(p.Levels[lang.Balanced], "-"), p.Summary)
	}
	return table.Flush()
}
