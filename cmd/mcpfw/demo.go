package main

import (
	"fmt"
	"net"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/demo"
)

func init() {
	register(&cli.Command{
		Name:  "demo",
		Usage: "see it work",
		Subcommands: []*cli.Command{{
			Name:        "server",
			Usage:       "run the demo's MCP server alone",
			Description: "Its files are made up, and its tools change nothing.",
			Flags:       []cli.Flag{&cli.StringFlag{Name: "listen", Usage: "serve Streamable HTTP on `ADDRESS`, not stdio"}},
			Action:      runDemoServer,
		}},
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
