package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/agenthooks"
	_ "github.com/mcpfw/mcpfw/cmd/mcpfw/internal/hookheap" // for a quick start
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/gateway"
	"github.com/mcpfw/mcpfw/runtime/ownfiles"
)

// defaultHookTimeout is under the shortest default of any agent, which is 30 seconds.
const defaultHookTimeout = 20 * time.Second

const keyVariable = variablePrefix + "KEY"

func hookCommand() *cli.Command {
	return &cli.Command{
		Name:      "hook",
		Usage:     "govern a coding agent's own tools, through its hooks",
		ArgsUsage: "[DIR]",
		Description: "Reads one of the agent's events on standard input, and answers in the agent's form.\n" +
			"The event is judged by a bundle, by the policy in DIR, or by a gateway. Every error denies.",
		Flags: append([]cli.Flag{
			agentFlag("answer the agent `NAME`"),
			&cli.StringFlag{Name: "bundle", TakesFile: true, Usage: "judge by the bundle in `FILE`"},
			&cli.StringFlag{Name: "url", Usage: "have the gateway at `URL` judge; its key is in " + keyVariable},
			&cli.StringFlag{Name: "key-file", TakesFile: true, Usage: "with --url, read the key from `FILE`"},
			stateFlag(),
			&cli.StringFlag{Name: "caller", Usage: "decide calls as those of the policy's caller `NAME`"},
			&cli.BoolFlag{Name: "shadow", Usage: "record verdicts without enforcing them; errors still deny"},
			&cli.BoolFlag{Name: "record-args", Usage: "keep arguments in the audit log, secrets redacted"},
			&cli.GenericFlag{
				Name: "approval-wait", Value: new(durationValue),
				Usage: "wait `DURATION` for a held call's approval, as far as --timeout lets",
			},
			&cli.GenericFlag{
				Name: "timeout", Value: new(durationValue(defaultHookTimeout)),
				Usage: "answer before `DURATION`, the agent's time limit for the hook",
			},
		}, trustFlags()...),
		Subcommands: []*cli.Command{hookInstallCommand(), hookUninstallCommand(), hookStatusCommand()},
		Action: func(c *cli.Context) error {
			cfg := gateway.HookConfig{Timeout: defaultHookTimeout, HasStopHook: hasStopHook}
			cfg.Err = hookConfig(c, &cfg)
			return runHook(cfg)
		},
	}
}

func hasStopHook(agent lang.CodingAgent, folder string) bool {
	home, _ := os.UserHomeDir() // Without one, the agent has no settings there either.
	folder, _ = filepath.Abs(folder)
	return agenthooks.Machine{Home: home, WorkDir: folder, Project: agenthooks.FindProject(home, folder)}.HasStopHook(agent)
}

// hookConfig fills in as much of cfg as the flags allow.
func hookConfig(c *cli.Context, cfg *gateway.HookConfig) (err error) {
	cfg.Timeout, cfg.ApprovalWait = cmp.Or(durationOf(c, "timeout"), cfg.Timeout), durationOf(c, "approval-wait")
	if cfg.Agent, err = codingAgent(c); err != nil {
		return err
	}
	switch {
	case durationOf(c, "timeout") == 0:
		return usagef(c, "--timeout must be more than 0")
	case c.IsSet("url"):
		return remoteHookConfig(c, cfg)
	case c.IsSet("key-file"):
		return usagef(c, "--key-file needs --url")
	case c.IsSet("bundle") && c.Args().Present():
		return usagef(c, "give --bundle or a directory, not both")
	}
	return localHookConfig(c, cfg)
}

func remoteHookConfig(c *cli.Context, cfg *gateway.HookConfig) error {
	for _, name := range []string{"bundle", "caller", "shadow", "record-args", "trust", "digest"} {
		if c.IsSet(name) {
			return usagef(c, "--%s is for a hook that judges by itself; with --url, the gateway's settings apply", name)
		}
	}
	key := os.Getenv(keyVariable)
	if c.IsSet("key-file") {
		text, err := textfile.Read(c.String("key-file"), 64<<10)
		if err != nil {
			return fmt.Errorf("--key-file: %w", err)
		}
		key = string(text)
	}
	cfg.URL, cfg.Key = c.String("url"), strings.TrimSpace(key)
	return noOperands(c)
}

func localHookConfig(c *cli.Context, cfg *gateway.HookConfig) error {
	path, operandErr := operand(c, cmp.Or(c.String("bundle"), "."))
	trust, trustErr := trustFromFlags(c)
	path, err := filepath.Abs(path)
	if err := cmp.Or(operandErr, trustErr, err); err != nil {
		return err
	}
	cfg.State, cfg.Caller = c.String("state"), c.String("caller")
	cfg.Shadow, cfg.RecordArgs = c.Bool("shadow"), c.Bool("record-args")
	cfg.Policy, cfg.Load = path, func() (*bundle.Bundle, error) { return bundle.Load(path, trust) }
	bundleFile := path
	if !c.IsSet("bundle") || isDir(path) {
		cfg.Load = (&policySource{path: path, trust: trust}).Load
	}
	if isDir(path) {
		bundleFile = ""
	}
	cfg.OwnFiles, err = ownfiles.Locate(cfg.State, bundleFile)
	return err
}

// errHookRefused wraps the error of a hook that has read its event.
type errHookRefused struct{ error }

func runHook(cfg gateway.HookConfig) error {
	isKnownAgent := slices.Contains(lang.CodingAgents(), cfg.Agent)
	if term.IsTerminal(int(os.Stdin.Fd())) { // A person has typed the command.
		return errHookRefused{cmp.Or(cfg.Err, errors.New("this command is for an agent to run; see `mcpfw hook --help`"))}
	}
	if !isKnownAgent {
		cfg.Agent = lang.ClaudeCode // its form is the nearest to all others
	}
	// With SIGPIPE caught, an answer that cannot be written ends in status 2.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	err := gateway.RunHook(ctx, cfg, os.Stdin, os.Stdout)
	if !isKnownAgent {
		err = cfg.Err
	}
	if err != nil {
		return errHookRefused{err}
	}
	return nil
}

// answerUsageError refuses a hook's event if its command line did not parse. Exit status 2 alone would let a result
// through. For any other command, it returns the error as it is.
func answerUsageError(commands []*cli.Command, args []string, err error) error {
	if err == nil || len(args) < 2 || args[1] != "hook" || errors.As(err, new(errHookRefused)) {
		return err
	}
	command := findCommand(commands, "hook")
	flags, operands := splitFlags(command, args[2:])
	if len(operands) > 0 && findCommand(command.Subcommands, operands[0]) != nil {
		return err
	}
	cfg := gateway.HookConfig{Err: err, Timeout: 5 * time.Second}
	for _, words := range flags {
		if name, value, _ := strings.Cut(strings.TrimLeft(strings.Join(words, "="), "-"), "="); name == "agent" {
			cfg.Agent = lang.CodingAgent(strings.ToLower(value))
		}
	}
	return runHook(cfg)
}
