// Command mcpfw is policy as code for the tools that AI agents call.
//
// Start at newApp, which lists the commands. Each command has its own file with its flags and
// wiring. The work is done in the packages under internal/ and in the rest of the module.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/runtime/gateway"
)

// errCheckFailed means that a check found a problem and has already reported it. It gives
// exit status 1. Every other error is printed, and gives status 2.
var errCheckFailed = errors.New("the check found something")

// version is set by the release build.
var version string

func main() {
	compiler.Init()
	gateway.Init()
	app := newApp()
	args, err := flagsFirst(app.Commands, os.Args)
	if err == nil {
		err = app.RunContext(context.Background(), args)
	}
	switch err = answerUsageError(app.Commands, os.Args, err); {
	case errors.Is(err, errCheckFailed):
		os.Exit(1)
	case err != nil:
		fmt.Fprintln(os.Stderr, plain.Lines(err.Error()))
		os.Exit(2)
	}
}

func newApp() *cli.App {
	commands := slices.Concat( // the help sorts the groups by name
		group("Begin", demoCommand(), initCommand(), applyCommand(), pinCommand(), loginCommand(), logoutCommand()),
		group("Check a policy", checkCommand(), lintCommand(), testCommand(), diffCommand(),
			evalCommand(), simulateCommand(), skillCommand()),
		group("Deploy", compileCommand(), bundleCommand(), keyCommand(), serveCommand(), hookCommand(), healthCommand()),
		group("Operate", approvalsCommand(), eventsCommand(), runsCommand(), toolsCommand(),
			anomaliesCommand(), suggestCommand(), autonomyCommand()),
		group("Reference", presetsCommand(), schemaCommand(), completionCommand()),
	)
	setUsageHandlers(commands)
	return &cli.App{
		Name:  "mcpfw",
		Usage: "policy as code for the tools that AI agents call: over MCP, and their own",
		Description: "Start with `mcpfw demo`. " +
			"Exit status: 0 passed, 1 the check found something, 2 could not run.",
		Version:                   buildVersion(),
		Commands:                  commands,
		Action:                    noSuchCommand,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {},
		EnableBashCompletion:      true,
		DisableSliceFlagSeparator: true,
	}
}

func group(name string, commands ...*cli.Command) []*cli.Command {
	for _, c := range commands {
		c.Category = name
	}
	return commands
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return strings.Trim(info.Main.Version, "()")
	}
	return version
}
