package main

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/agenthooks"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// openLogins opens the state that `serve` would use with the same flags and variables. Call loadEnvFile first.
func openLogins(c *cli.Context) (*operator.Logins, error) {
	keys := c.StringSlice("token-key")
	if text := os.Getenv(variablePrefix + "TOKEN_KEY"); len(keys) == 0 && strings.TrimSpace(text) != "" {
		keys = strings.Split(text, ",")
	}
	state := cmp.Or(c.String("state"), strings.TrimSpace(os.Getenv(stateVariable)))
	return operator.OpenLogins(c.Context, state, keys, operator.StoreOptions{Log: warningsOnly(c)})
}

// withLogins loads --env-file, and runs an action while the state is open.
func withLogins(c *cli.Context, action func(*cli.Context, *operator.Logins) error) error {
	if err := loadEnvFile(c); err != nil {
		return err
	}
	logins, err := openLogins(c)
	if err != nil {
		return err
	}
	return errors.Join(action(c, logins), logins.Close())
}

// commandLine returns another command of mcpfw for the person to run, with this one's state and variables.
// A flag that may have a secret gets a placeholder.
func commandLine(c *cli.Context, words ...string) string {
	words = slices.Insert(words, 0, "mcpfw")
	if state := c.String("state"); strings.Contains(state, "://") {
		words = append(words, "--state", "URL")
	} else if state != "" {
		words = append(words, "--state", state)
	}
	if c.IsSet("token-key") {
		words = append(words, "--token-key", "KEY")
	}
	if file := c.String("env-file"); file != "" {
		words = append(words, "--env-file", file)
	}
	for i, word := range words {
		words[i] = agenthooks.Quote(word)
	}
	return strings.Join(words, " ")
}
