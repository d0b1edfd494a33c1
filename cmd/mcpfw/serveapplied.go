package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/agenthooks"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/envfile"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/installed"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/gateway"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// useApplied finds the copy that --applied names, enters its project, and loads its environment file. It returns the
// path of the bundle.
func useApplied(c *cli.Context, cfg *gateway.Config) (string, error) {
	if c.IsSet("bundle") || c.Args().Present() || !c.Bool("stdio") {
		return "", usagef(c, "--applied needs --stdio, and takes the place of --bundle and of a directory")
	}
	state, err := operator.StateDir("")
	if err != nil {
		return "", err
	}
	applied, err := installed.Folder{Dir: state}.Find(c.String("applied"), cmp.Or(c.String("applied-from"), "."))
	if err != nil {
		return "", err
	}
	if applied.Policy == "" {
		err := fmt.Errorf("mcpfw: this project's policy is not in effect on this machine. Read it, run `mcpfw apply %s` "+
			"in a terminal, and reconnect", agenthooks.Quote(applied.Source))
		if applied.Source == "" {
			err = fmt.Errorf("mcpfw: there is no policy %s in or above the folder in which the client started mcpfw. "+
				"Start the client in the project", agenthooks.Quote(c.String("applied")))
		}
		refuseClient(c.App.Reader, c.App.Writer, err.Error())
		return "", err
	}
	if applied.Project != "" {
		if cfg.StartFolder, err = os.Getwd(); err != nil {
			return "", err
		}
		if c.IsSet("applied-from") {
			cfg.StartFolder = applied.From
		}
		if err := cmp.Or(anchorState(c), os.Chdir(applied.Project), os.Setenv("PWD", applied.Project)); err != nil {
			return "", err
		}
	}
	return applied.Policy.Bundle(), cmp.Or(envfile.Load(applied.Policy.EnvFile()), flagsFromEnvironment(c))
}

// anchorState keeps a relative --state where it is when the working directory changes.
func anchorState(c *cli.Context) error {
	dir, err := operator.StateDir(c.String("state"))
	if !c.IsSet("state") || dir == "" || err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	return c.Set("state", dir)
}

// refuseClient answers a client's handshake with an error. Clients show that, while few show standard error.
func refuseClient(in io.Reader, out io.Writer, message string) {
	if f, ok := in.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		return
	}
	// After any other code for server/discover, Codex does not show the answer to initialize.
	const methodNotFound = -32601
	failure := jsonval.NewObject(jsonval.Field("code", jsonval.NewInt(methodNotFound)), jsonval.TextField("message", message))
	for lines := bufio.NewScanner(in); lines.Scan(); {
		request, err := jsonval.Parse(lines.Bytes(), jsonval.Limits{})
		if err != nil || request.Get("id") == nil {
			continue
		}
		fmt.Fprintln(out, jsonval.NewObject(
			jsonval.TextField("jsonrpc", "2.0"), jsonval.Field("id", request.Get("id")), jsonval.Field("error", failure)))
		if request.Get("method").Text() == "initialize" { // a client tries that last
			return
		}
	}
}
