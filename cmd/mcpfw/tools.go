package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/listing"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

func toolsCommand() *cli.Command {
	return &cli.Command{
		Name:        "tools",
		Usage:       "list the tools that agents have called, and those that no rule covers",
		Description: "A tool is a gap if no rule covered some caller's latest call of it.",
		Flags: append([]cli.Flag{
			stateFlag(), formatFlag(),
			&cli.BoolFlag{Name: "gaps", Usage: "list only the gaps"},
		}, filterFlags("caller", "since", "until")...),
		Action: withState(listTools),
	}
}

func listTools(c *cli.Context, st *operator.Store) error {
	f, err := filterFromFlags(c)
	if err != nil {
		return err
	}
	tools, err := st.Analytics.Tools(c.Context, f)
	if err != nil {
		return err
	}
	gaps := slices.DeleteFunc(slices.Clone(tools), func(t operator.Tool) bool { return t.Status != operator.Gap })
	if c.Bool("gaps") {
		tools = gaps
	}
	if wantsJSON(c) {
		return printJSON(c.App.Writer, map[string][]operator.Tool{"tools": tools})
	}
	if err := listing.New(c.App.Writer).Tools(tools); err != nil {
		return err
	}
	if len(gaps) > 0 {
		fmt.Fprintln(c.App.ErrWriter, "`mcpfw suggest` drafts rules for the gaps.")
	}
	return nil
}
