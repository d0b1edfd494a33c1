package main

import (
	"fmt"
	"net"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/demo"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "see it work: calls allowed, denied, held and blocked, through a real gateway",
		Description: "Compiles and tests the policy in examples/demo, " +
			"and serves it in front of a made-up MCP server.\n" +
			"It uses loopback and a temporary state, and leaves nothing behind.",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "console", Usage: "keep running, with traffic to look at in the web console"},
			&cli.StringFlag{
				Name:        "listen",
				Value:       "127.0.0.1:0",
				DefaultText: "a free port",
				Usage:       "have the gateway listen on `ADDRESS`",
			},
			formatFlag(),
		},
		Action: runDemo,
		Subcommands: []*cli.Command{{
			Name:        "server",
			Usage:       "run the demo's MCP server alone",
			Description: "Its files are made up, and its tools change nothing.",
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "listen", Usage: "serve Streamable HTTP on `ADDRESS`, not stdio"},
			},
			Action: runDemoServer,
		}},
	}
}

func runDemo(c *cli.Context) error {
	if c.Args().Present() {
		return noSuchCommand(c)
	}
	ctx, stop := untilInterrupted(c.Context)
	defer stop()
	options := demo.Options{Open: openGateway, Listen: c.String("listen"), Log: c.App.ErrWriter}
	return demo.Run(ctx, options, func(d *demo.Demo) error {
		transcript, err := d.RunScript(ctx)
		if err != nil {
			return err
		}
		if c.Bool("console") {
			transcript.Console = d.ConsoleURL()
		}
		if wantsJSON(c) {
			err = printJSON(c.App.Writer, transcript)
		} else {
			err = transcript.Print(c.App.Writer)
		}
		if err != nil || transcript.Console == "" {
			return err
		}
		return d.GenerateTraffic(ctx)
	})
}

func runDemoServer(c *cli.Context) error {
	if err := noOperands(c); err != nil {
		return err
	}
	if c.String("listen") == "" {
		return demo.ServeStdio(c.Context)
	}
	ctx, stop := untilInterrupted(c.Context)
	defer stop()
	l, err := net.Listen("tcp", c.String("listen"))
	if err != nil {
		return err
	}
	fmt.Fprintf(c.App.ErrWriter, "listening on http://%s/mcp\n", l.Addr())
	return demo.ServeHTTP(ctx, l)
}
