package testscripts

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestScripts(t *testing.T) { testscript.Run(t, scriptParams(t, "scripts")) }

// scriptParams gives a script mcpfw on its PATH, a home of its own, $ROOT (the
// repository), the opt-in conditions [shared] with $SHARED and [node] with
// $NODE_MODULES, and the commands `status` and `expand`.
func scriptParams(t *testing.T, dir string) testscript.Params {
	bin := filepath.Dir(harness.Binary(t))
	return testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		UpdateScripts:       os.Getenv("MCPFW_TEST_UPDATE") != "",
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", home)
			env.Setenv("ROOT", testenv.Root())
			env.Setenv("SHARED", os.Getenv("MCPFW_TEST_SHARED"))
			env.Setenv("NODE_MODULES", filepath.Join(testenv.Root(), "testscripts", "node", "node_modules"))
			return os.Mkdir(home, 0o700)
		},
		Condition: func(name string) (bool, error) {
			if name != "shared" && name != "node" {
				return false, errors.New("unknown condition " + name)
			}
			return os.Getenv("MCPFW_TEST_"+strings.ToUpper(name)) != "", nil
		},
		Cmds: scriptCommands,
	}
}

var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"status": status, "expand": expand, "paste": paste,
}

// paste appends to a file the part of the last report that starts with a key: `paste KEY FILE INDENT`.
func paste(ts *testscript.TestScript, _ bool, args []string) {
	const indent = "      " // of a fix's lines
	part := regexp.MustCompile(`(?m)^` + indent + args[0] + `.*\n(` + indent + ` .*\n)*`).FindString(ts.ReadFile("stdout"))
	text, _ := os.ReadFile(ts.MkAbs(args[1])) // it may be new
	for line := range strings.Lines(part) {
		text = append(text, args[2]+strings.TrimPrefix(line, indent)...)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), text, 0o644))
}

// expand FILE replaces the variables in a file.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}

// status N PROGRAM ARGS... is like exec, but requires the exit status N.
func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARGS...")
	}
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
