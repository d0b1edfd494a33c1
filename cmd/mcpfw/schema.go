package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/lang"
)

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name:  "schema",
		Usage: "print the language's schema: JSON Schema for editors, or the CUE",
		Flags: []cli.Flag{formatFlag("cue"), &cli.BoolFlag{Name: "cue", Usage: "the same as --format cue"}},
		Action: func(c *cli.Context) error {
			if err := noOperands(c); err != nil {
				return err
			}
			if !c.Bool("cue") && c.String("format") != "cue" {
				return printJSON(c.App.Writer, compiler.JSONSchema())
			}
			text, err := lang.Builtin.ReadFile("schema.cue")
			if err == nil {
				_, err = fmt.Fprintf(c.App.Writer, "%s", text)
			}
			return err
		},
	}
}
