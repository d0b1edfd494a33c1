package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/agenthooks"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/starter"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
)

func applyCommand() *cli.Command {
	return &cli.Command{
		Name:  "apply",
		Usage: "put an edited policy into effect for your hooks and stdio entries",
		Description: "They read a compiled copy in your state directory, which an agent cannot edit.\n" +
			"This replaces the copy, and that of the secrets in " + starter.EnvFile + ".\n" +
			"DIR is by default the policy in the current directory, or else the project's " + agentPolicyDir + ".",
		ArgsUsage: "[DIR | BUNDLE]",
		Flags: append(trustFlags(), formatFlag(),
			&cli.BoolFlag{Name: "dry-run", Usage: "only say what would change, as diff does"}),
		Action: apply,
	}
}

func apply(c *cli.Context) error {
	m, err := thisMachine()
	if err != nil {
		return err
	}
	path, err := operand(c, defaultSource(m))
	if err != nil {
		return err
	}
	if !c.Args().Present() && path == agentPolicyDir && policyHere() == "." {
		return usagef(c, "both this directory and %s have a policy: name the one to apply", agentPolicyDir)
	}
	source, err := readSource(c, m.Folder(agenthooks.User), path)
	if err != nil {
		return err
	}
	if c.Bool("dry-run") {
		return previewApply(c, source)
	}
	old, oldErr := bundle.Load(source.policy.Bundle(), bundle.Trust{})
	if err := source.put(""); err != nil {
		return err
	}
	if wantsJSON(c) {
		return printJSON(c.App.Writer, struct {
			Digest  string `json:"digest"`
			Bundle  string `json:"bundle"`
			EnvFile string `json:"env_file"`
		}{source.bundle.Digest, source.policy.Bundle(), source.policy.EnvFile()})
	}
	say := sayTo(c.App.Writer)
	document, unhooked := source.bundle.Document, agentsWithoutHook(m, source)
	switch {
	case len(unhooked) > 0 && len(unhooked) == len(document.CodingAgents) && len(document.Servers) == 0:
		say("The policy in %s is compiled, but NOT IN EFFECT here.", path)
	case errors.Is(oldErr, fs.ErrNotExist):
		say("%s had not been installed. Now a client whose entries name it with --applied can connect.", path)
		say("For a hook, run `mcpfw hook install`. For another entry:")
		say("  mcpfw serve --stdio --bundle %s --env-file %s",
			agenthooks.Quote(source.policy.Bundle()), agenthooks.Quote(source.policy.EnvFile()))
	case oldErr == nil && old.Digest == source.bundle.Digest:
		say("The policy in %s is already in effect: %s", path, source.bundle.Digest)
	default:
		say("The policy in %s is now in effect: %s", path, source.bundle.Digest)
	}
	if len(unhooked) > 0 {
		say("No hook of %s uses it. To switch it on: mcpfw hook install --agent %[1]s %s",
			joinAgents(unhooked), agenthooks.Quote(path))
	}
	if names := source.unsetVariables(); len(names) > 0 {
		say("Its servers need %s. Unless the client supplies that, set it in %s and apply again.",
			strings.Join(names, ", "), filepath.Join(path, starter.EnvFile))
	}
	if errors.Is(oldErr, fs.ErrNotExist) && len(source.values) > 0 { // a clone can have the file too, and no diff shows it
		say("Its gateway gets these variables from %s: %s.", filepath.Join(path, starter.EnvFile),
			strings.Join(slices.Sorted(maps.Keys(source.values)), ", "))
	}
	if len(source.changedVariables) > 0 {
		say("Its secrets have changed: %s. Restart the clients that use them.", strings.Join(source.changedVariables, ", "))
	}
	return nil
}

// previewApply compares a source with its installed copy.
func previewApply(c *cli.Context, s *source) error {
	old, err := bundle.Load(s.policy.Bundle(), bundle.Trust{})
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has not been installed, so there is nothing to compare it with", s.path)
	} else if err != nil {
		return err
	}
	new, err := loadPolicy(s.path) // with its sources, for the places of changes
	if err != nil {
		return err
	}
	// The installed copy has no tests, so what they accept is taken as unchanged.
	changes, section, err := diffSection(c, &compiler.Result{Bundle: old, Accept: new.Accept}, new)
	if err != nil {
		return err
	}
	if len(s.changedVariables) > 0 {
		sayTo(c.App.ErrWriter)("%s changes %s.", starter.EnvFile, strings.Join(s.changedVariables, ", "))
	}
	return printReport(c, s.path, changes, section)
}

// agentsWithoutHook returns the agents that a policy declares, and that have no hook here which reads its copy.
func agentsWithoutHook(m agenthooks.Machine, s *source) []lang.CodingAgent {
	return slices.DeleteFunc(slices.Clone(s.bundle.Document.CodingAgents), func(agent lang.CodingAgent) bool {
		return slices.ContainsFunc(m.Status(agent, agenthooks.User, agenthooks.Project).Hooks,
			func(h agenthooks.HookStatus) bool { return h.Bundle == s.policy.Bundle() })
	})
}

// sayTo returns a function that prints one line, in which users' text stays text.
func sayTo(w io.Writer) func(format string, args ...any) {
	return func(format string, args ...any) { fmt.Fprintln(w, plain.Line(fmt.Sprintf(format, args...))) }
}
