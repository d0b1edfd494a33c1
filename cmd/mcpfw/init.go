package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/agenthooks"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/clientconfig"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/pin"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/starter"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/internal/floating"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name:  "init",
		Usage: "write a first policy and its tests, from a client's configuration if you have one",
		Description: "Read-only tools are allowed and the rest are held until the user confirms them.\n" +
			"With --from, each server is started or contacted once, to pin its tools.\n" +
			"On a terminal, it offers to sign in to those that want that.\n" +
			"Prints the client configuration that points at the gateway. Overwrites nothing.\n" +
			"With --agent, DIR is by default " + agentPolicyDir + ", where `mcpfw hook install` finds it.",
		ArgsUsage: "[DIR]",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{
				Name:  "agent",
				Usage: "write a policy for the own tools of the coding agent `NAME`; repeat it for several: " + agentNames,
			},
			&cli.StringFlag{
				Name:      "from",
				Usage:     "import the servers of `FILE`, as Claude, Codex, Gemini CLI, Cursor, VS Code, Zed or opencode saves it",
				TakesFile: true,
			},
			&cli.StringFlag{
				Name:  "level",
				Value: string(lang.Tight),
				Usage: "start at `LEVEL`: tight, balanced or permissive",
			},
			&cli.GenericFlag{
				Name:  "timeout",
				Value: new(durationValue(time.Minute)),
				Usage: "disable a server that has not listed its tools after `DURATION`",
			},
			formatFlag(),
		},
		Action: initPolicy,
	}
}

func initPolicy(c *cli.Context) error {
	var err error
	options := starter.Options{
		Config:     &clientconfig.Config{},
		Timeout:    durationOf(c, "timeout"),
		Version:    c.App.Version,
		OpenLogins: func() (*operator.Logins, error) { return openLogins(c) },
		Terminal:   terminalOf(c),
	}
	if options.Timeout == 0 {
		return usagef(c, "--timeout must be more than 0")
	}
	options.Level, err = compiler.ParseLevel(c.String("level"))
	if err != nil {
		return usagef(c, "%v", err)
	}
	options.Agents, err = codingAgents(c)
	if err != nil {
		return err
	}
	dir, err := initDir(c, options.Agents)
	if err != nil {
		return err
	}
	if c.IsSet("from") {
		options.Config, err = clientconfig.Load(c.String("from"), dir)
		if err != nil {
			return err
		}
		fmt.Fprintln(c.App.ErrWriter, "Asking each server for its tools…")
	}
	ctx, stop := untilInterrupted(c.Context) // so that Ctrl-C also stops the servers that init starts
	defer stop()
	s, err := starter.Plan(ctx, options)
	if err != nil {
		return err
	}
	files, err := s.Write(dir)
	if err != nil {
		return err
	}
	describeStarter(c.App.ErrWriter, s, files)
	say, quoted := sayTo(c.App.ErrWriter), agenthooks.Quote(dir)
	if len(s.Agents) > 0 {
		install := "mcpfw hook install --agent " + joinAgents(s.Agents)
		if dir != agentPolicyDir {
			install += " " + quoted
		}
		if s.Level == lang.Tight {
			say("Ordinary work in a project passes, risky work asks, and secrets are denied.")
		} else {
			say("Ordinary work passes and some risky work asks, but level %s does not protect secret files.", s.Level)
		}
		say("`mcpfw check %s` tests that.", quoted)
		if _, err := os.Stat("policy.yaml"); err == nil && dir == agentPolicyDir {
			say("The policy.yaml beside it is left as it is, and is no part of this policy.")
		}
		say("Next, switch it on:")
		say("  %s", install)
	}
	if len(s.Agents) > 0 && !c.IsSet("from") {
		if wantsJSON(c) {
			return printJSON(c.App.Writer, struct{}{})
		}
		return nil
	}
	err = printEntries(c, s, dir)
	printSignInsLeft(c, s, dir)
	return err
}

// initDir returns the directory for the new policy, which must have none yet.
func initDir(c *cli.Context, agents []lang.CodingAgent) (string, error) {
	if len(agents) == 0 || c.Args().Present() {
		dir, err := operand(c, ".")
		return dir, cmp.Or(err, starter.CheckDir(dir))
	}
	if starter.CheckDir(agentPolicyDir) != nil && isDir(agentPolicyDir) {
		return "", fmt.Errorf("%s has a policy already, and init overwrites nothing\n"+
			"  hint: if you have read it, and its `agents` has %s, run `mcpfw hook install --agent %[2]s`\n"+
			"  hint: to write another, name a directory: `mcpfw init --agent %[2]s %s`",
			agentPolicyDir, joinAgents(agents), filepath.Join(agentPolicyDir, string(agents[0])))
	}
	return agentPolicyDir, starter.CheckDir(agentPolicyDir)
}

func joinAgents(agents []lang.CodingAgent) string {
	var names []string
	for _, agent := range agents {
		names = append(names, string(agent))
	}
	return strings.Join(names, ",")
}

func describeStarter(w io.Writer, s *starter.Starter, files []string) {
	say := sayTo(w)
	for _, server := range s.Config.Servers {
		var reads, held, off int
		tools := s.Document.Servers[server.Name].Tools
		for name, tool := range tools {
			switch {
			case s.IsOff(server.Name, name):
				off++
			case tool.ReadOnly:
				reads++
			default:
				held++
			}
		}
		switch {
		case server.Disabled:
			say("  %s: disabled: %s", server.Name, server.Reason)
		case slices.Contains(s.AwaitSignIn, server.Name):
			say("  %s: wants a sign-in, so none of its tools is pinned yet", server.Name)
		case off > 0:
			say("  %s: pinned; %d read-only and allowed, %d held, %d switched off", server.Name, reads, held, off)
		default:
			say("  %s: pinned; %d read-only and allowed, %d held", server.Name, reads, held)
		}
		if len(server.InheritEnv) > 0 {
			say("    it inherits %s", strings.Join(server.InheritEnv, ", "))
		}
		for _, warning := range s.PinWarnings(server.Name) {
			say("    %s", s.Config.Redact(warning.String()))
		}
		if p, floats := floating.Find(server.Command); floats && !server.Disabled {
			say("    warning: it runs whichever release is the newest, and the next one may hide its tools: "+
				"in policy.yaml, name one, as in %s", s.Config.Redact(p.Example))
		}
		for _, name := range slices.Sorted(maps.Keys(tools)) {
			for _, warning := range pin.SchemaWarnings(server.Name, name, tools[name]) {
				say("    %s", warning)
			}
		}
	}
	for _, note := range s.Config.Notes {
		say("  note: %s", note)
	}
	for _, v := range s.Config.Variables {
		if v.FromClient && os.Getenv(v.Name) == "" {
			say("  note: the client supplies %s, which is not set here. For `mcpfw pin`, export it or set it in %s; "+
				"if it is optional, write ${%[1]s:-} in the policy", v.Name, starter.EnvFile)
		}
	}
	say("Wrote %s.", strings.Join(files, ", "))
	if slices.ContainsFunc(s.Config.Variables, func(v clientconfig.Variable) bool { return !v.FromClient }) {
		say("Secrets are in %s, which git ignores: give it to `pin` and `serve` as --env-file.", starter.EnvFile)
	}
}
