package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/agenthooks"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/login"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/starter"
)

// terminalOf returns nil unless a person can see a question and answer it.
func terminalOf(c *cli.Context) *login.Terminal {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	return &login.Terminal{In: c.App.Reader, Out: c.App.ErrWriter, Browser: login.Browser(os.Environ())}
}

// printSignInsLeft prints the commands that finish the servers to which init has not signed in.
func printSignInsLeft(c *cli.Context, s *starter.Starter, dir string) {
	if len(s.AwaitSignIn) == 0 {
		return
	}
	say, place := sayTo(c.App.ErrWriter), agenthooks.Quote(dir)
	withEnv := place
	if s.NeedsEnv() {
		withEnv += " --env-file " + agenthooks.Quote(filepath.Join(dir, starter.EnvFile))
	}
	say("LEFT TO DO: a server that wants a sign-in has no tools until you run:")
	for _, name := range s.AwaitSignIn {
		say("  mcpfw login %s %s", name, withEnv)
	}
	say("  mcpfw pin %s --server %s", withEnv, strings.Join(s.AwaitSignIn, " --server "))
	say("  mcpfw apply %s", place)
}
