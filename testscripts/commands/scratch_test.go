package commands

import (
	"context"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

const readOnlyPolicy = `policies: {p: {default_verdict: deny, rules: [
  {id: reads, verdict: allow, args: [{kind: command, runs: "@read-only"}]}]}}`

// scratch is a temporary directory with a project, a home, and a program named mark, which leaves a file when it runs.
type scratch struct {
	t                        *testing.T
	root, project, home, bin string
	env                      []string
	saved                    files
}

// files has the content of each file by its path from the root. A directory's path ends in a slash.
type files map[string]string

const markFile = "mark-ran"

// newScratch puts the project and the home into a folder below the root. It skips the test if a program is missing.
func newScratch(t *testing.T, folder string, programs ...string) *scratch {
	testenv.Slow(t)
	for _, name := range programs {
		if !installed(name) {
			t.Skipf("%s is not installed", name)
		}
	}
	s := &scratch{t: t, root: t.TempDir(), bin: t.TempDir()}
	s.project, s.home = filepath.Join(s.root, folder, "project"), filepath.Join(s.root, folder, "home")
	s.env = []string{"HOME=" + s.home, "PATH=" + s.bin, "LC_ALL=C", "MARK=" + filepath.Join(s.root, markFile)}
	s.must(os.MkdirAll(s.project, 0o700))
	s.must(os.MkdirAll(s.home, 0o700))
	s.setMark(`: > "$MARK"`)
	s.save()
	return s
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func (s *scratch) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scratch) setMark(script string) {
	s.must(os.WriteFile(filepath.Join(s.bin, "mark"), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
}

// judge compiles a policy, and returns a function that says whether it lets a coding agent run a line in the project.
func (s *scratch) judge(policy string) (passes func(line string) bool) {
	b := compilertest.Compile(s.t, policy).Bundle
	e, err := engine.New(b.Document, b.Digest, engine.Options{})
	s.must(err)
	return func(line string) bool {
		return e.Match(lang.Call{
			Tool: "Bash", Args: jsonval.NewObject(jsonval.Field("command", jsonval.NewString(line))),
			Folders: lang.Folders{Cwd: s.project, Home: s.home, Project: s.project},
		}).Decide(nil).Verdict.Passes()
	}
}

type result struct {
	stdout, stderr string
	status         int
}

// run runs a program in the project, with no input.
func (s *scratch) run(argv ...string) result {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.project, s.env, &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil || ctx.Err() != nil {
		s.t.Fatalf("%q: %v", argv, err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// prepare runs a script, and saves the files that it leaves.
func (s *scratch) prepare(script string) {
	s.mustRun(script)
	s.save()
}

func (s *scratch) mustRun(script string) {
	if r := s.run("sh", "-ec", script); r.status != 0 {
		s.t.Fatalf("%s\n%s", script, r.stderr)
	}
}

func (s *scratch) save() { s.saved = s.read() }

func (s *scratch) read() files {
	all := files{}
	s.must(filepath.WalkDir(s.root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, s.root+"/")
		switch {
		case err != nil || path == s.root:
			return err
		case entry.IsDir():
			all[name+"/"] = ""
			return nil
		}
		content, err := os.ReadFile(path)
		all[name] = string(content)
		return err
	}))
	return all
}

// changes returns the paths that were added, changed or removed since the files were saved, in order.
func (s *scratch) changes() (paths []string) {
	now := s.read()
	either := maps.Clone(now)
	maps.Copy(either, s.saved)
	for path, content := range either {
		_, existed := s.saved[path]
		if current, exists := now[path]; !exists || !existed || current != content {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// undo puts back what was saved at the paths that [scratch.changes] returned.
func (s *scratch) undo(changes []string) {
	for _, name := range changes {
		path := filepath.Join(s.root, name)
		s.must(os.RemoveAll(path))
		switch content, existed := s.saved[name]; {
		case existed && strings.HasSuffix(name, "/"):
			s.must(os.Mkdir(path, 0o700))
		case existed:
			s.must(os.WriteFile(path, []byte(content), 0o600))
		}
	}
}

// link puts an installed program on the PATH.
func (s *scratch) link(name, program string) {
	path, err := exec.LookPath(program)
	s.must(err)
	s.must(os.Symlink(path, filepath.Join(s.bin, name)))
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }
