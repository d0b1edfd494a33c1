package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/pin"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

func pinCommand() *cli.Command {
	return &cli.Command{
		Name:      "pin",
		Usage:     "record each server's tools in " + lockfile.Name,
		ArgsUsage: "[DIR]",
		Description: "Starts or contacts each server, lists its tools and shows what changed. " +
			"Review that as you would code:\n" +
			"the gateway hides and refuses every tool that differs from its pin. If one server fails, nothing is written.\n" +
			"For a server with `flow: exchange`, MCPFW_CALLER_TOKEN may have a caller's token to exchange.",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "server", Usage: "pin only the server `NAME`; may be repeated"},
			&cli.StringFlag{
				Name:      "from",
				TakesFile: true,
				Usage:     "read one server's tools from `FILE`, a saved tools/list result",
			},
			&cli.StringFlag{Name: "form", Usage: "the file of --from has the form `NAME`: apps, minimal or minimal-apps"},
			&cli.BoolFlag{Name: "check", Usage: "write nothing, and exit 1 if a server differs from its pins"},
			&cli.BoolFlag{Name: "new-text", Usage: "take new descriptions and titles for the tools in keep_pinned_text too"},
			stateFlag(), tokenKeyFlag(), envFileFlag(),
			formatFlag(),
		},
		Action: runPin,
	}
}

func runPin(c *cli.Context) error {
	dir, err := operand(c, policyHere())
	if err != nil {
		return err
	}
	if err := loadEnvFile(c); err != nil {
		return err
	}
	servers, err := compiler.Servers(dir)
	if err != nil {
		return err
	}
	options := operator.ServerOptions{Version: buildVersion(), State: c.String("state")}
	options.Lister.Token = strings.TrimSpace(os.Getenv(variablePrefix + "CALLER_TOKEN"))
	result, err := pinSignedIn(c, dir, pin.Job{
		Servers: servers, Lock: filepath.Join(dir, lockfile.Name),
		Only: c.StringSlice("server"), From: c.String("from"), Check: c.Bool("check"),
		Form: lang.Form(c.String("form")), NewText: c.Bool("new-text"),
		Upstream: options,
	})
	if err != nil {
		return withFolderHint(err, servers)
	}
	if wantsJSON(c) {
		err = printJSON(c.App.Writer, result)
	} else {
		_, err = fmt.Fprint(c.App.Writer, result.Text(c.App.Writer))
	}
	if err == nil && c.Bool("check") && len(result.Changes) > 0 {
		return errCheckFailed
	}
	return err
}

// withFolderHint explains why a server with relative paths cannot start, as when pin runs in the policy's own directory.
func withFolderHint(err error, servers map[string]lang.Server) error {
	for name, s := range servers {
		isRelative := s.Dir != "" && !filepath.IsAbs(s.Dir) && !strings.HasPrefix(s.Dir, "${") ||
			strings.Contains(strings.Join(s.Templates(), " "), "${PWD}")
		if isRelative && strings.Contains(err.Error(), "server "+name+":") {
			return fmt.Errorf("%w\n  hint: the paths of %s start at the current folder, not at the policy's. "+
				"Run pin in the project's folder", err, name)
		}
	}
	return err
}

// pinSignedIn runs a job with the sign-ins of `mcpfw login`. It leaves the state alone unless a server needs one.
func pinSignedIn(c *cli.Context, dir string, job pin.Job) (*pin.Result, error) {
	if !job.UsesSignIns() {
		return pin.Run(c.Context, job)
	}
	logins, err := openLogins(c)
	if err != nil {
		return nil, err
	}
	job.Upstream = logins.Use(job.Upstream)
	job.LoginCommand = func(server string) string { return commandLine(c, "login", server, dir) }
	ctx, stop := untilInterrupted(c.Context) // so that Ctrl-C does not lose a token that is being refreshed
	defer stop()
	result, err := pin.Run(ctx, job)
	return result, errors.Join(err, logins.Close())
}
