package shell

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
)

// pieces are joined into random lines. The only program on the PATH is `mark`, and no piece has a slash.
var pieces = []string{
	"mark", " mark ", "; mark ", "\nmark\n", "$(mark)", "`mark`", "<(mark)", " ", " ", "x", "\n", "\r", "\t", ";", "|",
	"&&", "||", "#", " #", "'", "'", `"`, `"`, `\`, `\`, "\\\n", "`", "\\`", "$", "$'", `$"`, "$(", ")", "(", "${x",
	"${x:-", "${x#", "}", "{ ", "$((", "))", "((", "$[", "[", "]", "[[ ", " ]]", " #\\\n", "<<E", "<<-E", "<<'E'",
	`<<"E"`, `<<\E`, "\nE\n", "\n\tE\n", "E", "<<<", "2>&1", "!", "=", "@(", "eval ", "time ", "case x in x", ";; esac",
}

// Whenever a real shell runs the program, Parse must list it or report the line as unreadable.
func TestAgainstRealShells(t *testing.T) {
	testenv.Slow(t)
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "mark"), []byte("#!/bin/sh\n: > \"$MARK\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	random, tried := rand.New(rand.NewPCG(1, 2+testenv.Seed())), 0
	for _, name := range []string{"bash", "dash"} {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Skipf("%s is not installed", name)
		}
		for end := tried + 2500; tried < end; {
			text := ": "
			for range 2 + random.IntN(9) {
				text += pieces[random.IntN(len(pieces))]
			}
			line := Parse(text)
			if !strings.Contains(text, "mark") || line.Unreadable ||
				slices.ContainsFunc(line.Commands, func(c Command) bool { return c.Words[0].Dynamic || c.Program() == "mark" }) {
				continue
			}
			if len(text)-len(strings.NewReplacer("'", "", `"`, "", `\`, "", "`", "", "<<", "", "\r", "").Replace(text)) < 2 {
				continue // too plain to be read wrongly
			}
			tried++
			mark := filepath.Join(dir, fmt.Sprint("ran", tried))
			cmd := exec.Command(path, "-c", text)
			cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir, "MARK=" + mark}
			_, _ = cmd.CombinedOutput() // most lines fail; reading the output waits for background jobs
			if _, err := os.Stat(mark); err == nil {
				t.Errorf("%s runs it in %q, which is read as %q", name, text, show(line))
			}
		}
	}
}
