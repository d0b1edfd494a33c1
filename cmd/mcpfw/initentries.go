package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/agenthooks"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/clientconfig"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/installed"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/starter"
	"github.com/mcpfw/mcpfw/compiler/bundle"
)

// printEntries installs the new policy, and prints the client's entries that serve it.
func printEntries(c *cli.Context, s *starter.Starter, dir string) error {
	say, quoted := sayTo(c.App.ErrWriter), agenthooks.Quote(dir)
	command, err := installForClient(c, dir, s.Digest)
	if errors.Is(err, errEditedMeanwhile) {
		return fmt.Errorf("%s %w\n  hint: read it, and then run `mcpfw apply %s`", dir, err, quoted)
	}
	if err == nil {
		say("The client gets a compiled copy, which an agent cannot edit. After an edit, run `mcpfw check %s`, "+
			"then `mcpfw apply %[1]s`.", quoted)
		command = preferPortable(c, s.Config, command)
	} else { // as in a container, whose HOME is unset or read-only
		say("There is no place for a compiled copy: %v", err)
		say("So the client serves %s itself, and whatever edits that changes the policy at once. "+
			"On the client's machine, `mcpfw apply %[1]s` prints a safer command.", quoted)
		if command, err = commandForDir(s, dir); err != nil {
			return err
		}
	}
	var enabled []clientconfig.Server
	for _, server := range s.Config.Servers {
		if !server.Disabled {
			enabled = append(enabled, server)
			continue
		}
		entry := s.Config.Entries(command, server)
		say("The old entry of %s goes past the gateway. Once the policy enables that server, replace it with:", server.Name)
		for line := range strings.SplitSeq(cmp.Or(strings.TrimSpace(entry.TOML), entry.JSON.String()), "\n") {
			say("  %s", line)
		}
	}
	say("Put this in your client's configuration, in place of the servers that it replaces:")
	entries := s.Config.Entries(command, enabled...)
	if entries.TOML == "" || wantsJSON(c) {
		return printJSON(c.App.Writer, entries.JSON)
	}
	_, err = fmt.Fprint(c.App.Writer, entries.TOML)
	return err
}

// preferPortable returns a command that works in any clone, if there is one, in place of one for this machine.
func preferPortable(c *cli.Context, config *clientconfig.Config, command []string) []string {
	say, portable := sayTo(c.App.ErrWriter), config.AppliedCommand()
	if portable == nil {
		if c.IsSet("from") {
			say("The entries have paths of this machine. For ones that a team can commit, import a project's file " +
				"into a directory of that project.")
		}
		return command
	}
	say("You can commit the entries with the policy. In each clone, they work once its owner has run `mcpfw apply`.")
	if _, err := exec.LookPath("mcpfw"); err != nil {
		say("LEFT TO DO: the entries need mcpfw on the client's PATH, and it is not on yours.")
	}
	return portable
}

var errEditedMeanwhile = errors.New("was edited while init ran, so it is not put into effect")

// installForClient puts the new policy into the protected folder, and returns the command that serves it from there. Its
// own directory would be reloaded when an agent edits it.
func installForClient(c *cli.Context, dir, digest string) ([]string, error) {
	m, err := thisMachine()
	if err != nil {
		return nil, err
	}
	folder := m.Folder(agenthooks.User)
	source, err := readSource(c, folder, dir)
	if err != nil {
		return nil, err
	}
	if source.bundle.Digest != digest { // an agent may run a plain init, and must get no policy of its own applied by that
		return nil, errEditedMeanwhile
	}
	program := folder.Program(m.Project)
	// An agent may get to run init, so it replaces neither the program nor a policy that is in effect.
	if installed.CheckProgram(program) != nil {
		if err := folder.PutProgram(program); err != nil {
			return nil, err
		}
	}
	switch old, loadErr := bundle.Load(source.policy.Bundle(), bundle.Trust{}); {
	case !isDir(string(source.policy)) || errors.Is(loadErr, fs.ErrNotExist):
		err = folder.Put(dir, source.bundle, source.env)
	case loadErr != nil || old.Digest != source.bundle.Digest || len(source.changedVariables) > 0:
		sayTo(c.App.ErrWriter)("LEFT TO DO: an earlier policy from this directory is still in effect: run `mcpfw apply %s`.",
			agenthooks.Quote(dir))
	}
	applied := source.policy
	return []string{program, "serve", "--stdio", "--bundle", applied.Bundle(), "--env-file", applied.EnvFile()}, err
}

// commandForDir returns the command that serves a policy which could not be installed.
func commandForDir(s *starter.Starter, dir string) ([]string, error) {
	program, programErr := os.Executable()
	dir, dirErr := filepath.Abs(dir)
	if err := cmp.Or(programErr, dirErr); err != nil {
		return nil, fmt.Errorf("find the paths for the client: %w", err)
	}
	command := []string{program, "serve", dir, "--stdio"}
	if s.NeedsEnv() {
		command = append(command, "--env-file", filepath.Join(dir, starter.EnvFile))
	}
	return command, nil
}
