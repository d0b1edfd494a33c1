package main

import (
	"log/slog"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/runtime/store"
)

func stateFlag() *cli.StringFlag {
	return &cli.StringFlag{
		Name: "state", EnvVars: []string{"MCPFW_STATE"},
		Usage: "the gateway's `STATE`: a directory or a postgres:// URL (default: your state directory)",
	}
}

// openState opens a state that a gateway has made.
func openState(c *cli.Context) (*store.Store, error) {
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return store.Open(c.Context, c.String("state"), store.Options{MustExist: true, Log: log})
}
