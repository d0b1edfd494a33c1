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
	random := rand.New(rand.NewPCG(1, 2+testenv.Seed()))
	withRealShells(t, func(check func(text string)) {
		for tried := 0; tried < 2500; {
			text := ": "
			for range 2 + random.IntN(9) {
				text += pieces[random.IntN(len(pieces))]
			}
			plain := strings.NewReplacer("'", "", `"`, "", `\`, "", "`", "", "<<", "", "\r", "").Replace(text)
			if len(text)-len(plain) >= 2 && strings.Contains(text, "mark") && missesMark(text) {
				tried++
				check(text)
			}
		}
	})
}

// Random lines rarely nest, so this test puts a # after each kind of word, in each pair of surroundings.
func TestAHashInAWordAgainstRealShells(t *testing.T) {
	words := []string{
		"'a'", `"a"`, "$x", "${x}", "$(:)", "`:`", "$((1))", "$'a'", "a\\\n", "'a'\\\n", `\a`, "$?", "<(:)", ">'f'", "2>&1",
	}
	surroundings := []string{
		"%s", "(%s\n)", ": $(%s\n)", ": `%s`", ": \"`%s`\"", ": <<Z\n$(%s\n)\nZ\n", ": <<-Z\n\t`%s`\n\tZ\n",
		"case a in a) %s\n;; esac", ": ${x:-$(%s\n)}",
	}
	surround := func(format, text string) string {
		if strings.Contains(format, "`") {
			text = strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(text)
		}
		return fmt.Sprintf(format, text)
	}
	withRealShells(t, func(check func(text string)) {
		for _, word := range words {
			for _, inner := range surroundings {
				for _, outer := range surroundings {
					if text := surround(outer, surround(inner, ": "+word+"#; mark")); missesMark(text) {
						check(text)
					}
				}
			}
		}
	})
}

func missesMark(text string) bool {
	line := Parse(text)
	return !line.Unreadable &&
		!slices.ContainsFunc(line.Commands, func(c Command) bool { return c.Words[0].Dynamic || c.Program() == "mark" })
}

// withRealShells calls test once for each shell, with a function that fails the test if a line runs `mark`.
func withRealShells(t *testing.T, test func(check func(text string))) {
	testenv.Slow(t)
	dir, runs := t.TempDir(), 0
	if err := os.WriteFile(filepath.Join(dir, "mark"), []byte("#!/bin/sh\n: > \"$MARK\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"bash", "dash"} {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Skipf("%s is not installed", name)
		}
		test(func(text string) {
			runs++
			mark := filepath.Join(dir, fmt.Sprint("ran", runs))
			cmd := exec.Command(path, "-c", text)
			cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir, "MARK=" + mark}
			_, _ = cmd.CombinedOutput() // most lines fail; reading the output waits for background jobs
			if _, err := os.Stat(mark); err == nil {
				t.Errorf("%s runs it in %q, which is read as %q", name, text, show(Parse(text)))
			}
		})
	}
}
