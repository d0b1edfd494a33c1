package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/envfile"
)

// envFileFlag is --env-file. A command that has it must call loadEnvFile before it reads a variable.
func envFileFlag() *cli.StringFlag {
	return &cli.StringFlag{
		Name: "env-file", EnvVars: []string{"MCPFW_ENV_FILE"}, TakesFile: true,
		Usage: "read variables that are not set from `FILE`, a NAME=VALUE on each line",
	}
}

func loadEnvFile(c *cli.Context) error {
	// A policy names its working directory as ${PWD}, which only a shell keeps true.
	if dir, err := os.Getwd(); err == nil {
		if err := os.Setenv("PWD", dir); err != nil {
			return err
		}
	}
	if path := c.String("env-file"); path != "" {
		return envfile.Load(path)
	}
	return nil
}
