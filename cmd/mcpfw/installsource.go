package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/agenthooks"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/envfile"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/installed"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/starter"
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// thisMachine returns the folders that it finds, and an error if one is missing.
func thisMachine() (agenthooks.Machine, error) {
	home, homeErr := os.UserHomeDir()
	state, stateErr := operator.StateDir("")
	workDir, workErr := os.Getwd()
	if workErr == nil {
		workDir, workErr = filepath.EvalSymlinks(workDir) // as the agents see it
	}
	if agenthooks.IsSudoIn(home) {
		state, stateErr = "", errors.New("under sudo, the files in your home would become root's: run this without it")
	}
	m := agenthooks.Machine{Home: home, State: state, WorkDir: workDir, Project: agenthooks.FindProject(home, workDir)}
	if err := cmp.Or(homeErr, stateErr, workErr); err != nil {
		return m, fmt.Errorf("cannot use your folders: %w", err)
	}
	return m, nil
}

// defaultSource returns the nearest policy: the one that `init --agent` wrote here, this directory, or the project's.
func defaultSource(m agenthooks.Machine) string {
	switch project := filepath.Join(m.Project, agentPolicyDir); {
	case len(sourcesIn(agentPolicyDir)) > 0:
		return agentPolicyDir
	case len(sourcesIn(project)) > 0 && !isPolicyDir("."):
		return project
	}
	return "."
}

// source is a policy that has been read, and can be installed.
type source struct {
	path   string
	bundle *bundle.Bundle
	env    []byte
	values map[string]string // those in env
	// changedVariables has the names whose values differ from those in the installed env file.
	changedVariables []string
	folder           installed.Folder
	policy           installed.Policy
}

// readSource compiles a directory, or reads a bundle, and checks it against --trust and --digest. It writes nothing.
func readSource(c *cli.Context, folder installed.Folder, path string) (*source, error) {
	trust, err := trustFromFlags(c)
	if err != nil {
		return nil, err
	}
	b, err := (&policySource{path: path, trust: trust}).Load()
	if err != nil {
		return nil, err
	}
	s := &source{path: path, bundle: b, folder: folder}
	s.policy, err = folder.Policy(path)
	if err != nil || folder.Shared || !isDir(path) {
		return s, err
	}
	return s, s.readEnv()
}

func (s *source) readEnv() error {
	old, oldErr := envfile.Read(s.policy.EnvFile())
	values, err := envfile.Read(filepath.Join(s.path, starter.EnvFile))
	if errors.Is(err, fs.ErrNotExist) {
		values = old // git ignores the file, so after a `git clean` the copy is the only one
	} else if err != nil {
		return err
	}
	s.values = values
	for _, name := range slices.Sorted(maps.Keys(values)) {
		s.env = append(s.env, envfile.Line(name, values[name])...)
	}
	if oldErr == nil {
		names := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(values))
		slices.Sort(names)
		s.changedVariables = slices.DeleteFunc(slices.Compact(names), func(name string) bool {
			return old[name] == values[name]
		})
	}
	return nil
}

// unsetVariables returns the names that the enabled servers refer to without a default, and that are set nowhere. A
// clone has no environment file.
func (s *source) unsetVariables() (names []string) {
	for _, server := range s.bundle.Document.Servers {
		for _, ref := range lang.EnvReference().FindAllString(strings.Join(server.Templates(), "\n"), -1) {
			name, _, hasFallback := lang.SplitEnvReference(ref)
			if !server.Disabled && !hasFallback && name != "PWD" && cmp.Or(s.values[name], os.Getenv(name)) == "" {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// put installs the policy, and the program if that is the folder's copy.
func (s *source) put(program string) error {
	if err := s.folder.PutProgram(program); err != nil {
		return err
	}
	return s.folder.Put(s.path, s.bundle, s.env)
}
