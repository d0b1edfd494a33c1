package commands

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/shell"
)

// language describes random scripts. Each @ in a form is filled with pieces, which may end the form early.
type language struct {
	forms, pieces []string
	// effect matches the scripts that have the text of an effect, in whatever place.
	effect *regexp.Regexp
	// argv returns a command that runs the statements on the file named input.
	argv func(random *rand.Rand, statements []string) []string
}

var sed = language{
	forms: []string{
		"s,@,@,", "s,a,@,g", "s,@,mark,@", "s/@/@/", "s|@|@|", "s,[@],@,", "y,@,@,", "/@/p", "/[@]/d", "a @", "i\\\n@",
		"c @", "a\\", "a @\\", "1{@}", "$!@", "#@", "p",
	},
	pieces: []string{
		"a", "a", " ", ",", "/", "|", "\\", "\\", "\n", "\n", ";", "[", "]", "[:alpha:]", "[.", "^", "}", "p",
		"w out", "\nw out", "e", "\ne mark\n", "W out",
	},
	effect: regexp.MustCompile(`[wW] out|e mark|,e`),
	argv: func(random *rand.Rand, statements []string) []string {
		argv := append([]string{"sed"}, strings.Fields(pick(random, "", "", "-E", "--posix", "-n"))...)
		if random.IntN(2) == 0 {
			return append(argv, strings.Join(statements, pick(random, ";", "\n", " ")), "input")
		}
		for _, statement := range statements {
			argv = append(argv, "-e", statement)
		}
		return append(argv, "input")
	},
}

var awk = language{
	forms: []string{
		"{print @}", "{print 1 @}", `{printf "a" @}`, "{print(1)@}", `{x = "a" @}`, "$1 @ {print}", `{print "@"}`,
		"{if (1 @) print}", "#@\n", "function f() {print @} {f()}", `{"mark" @}`, "{@}",
	},
	pieces: []string{
		`> "out"`, `>> "out"`, `| "mark"`, `>= "out"`, `|| "mark"`, `"out"`, `"mark"`, ">", "|", "=", "||", ">=", " ",
		`"`, "\\", "\n", "\\\n", "#", ";", "(", ")", "/a/", "1", "| getline", `system("mark")`, `sys`, `tem("mark")`,
		"pr", "int",
	},
	effect: regexp.MustCompile(`(?s)[>|].*"(out|mark)"|"mark".*\||tem\(`),
	argv: func(random *rand.Rand, statements []string) []string {
		return []string{"awk", strings.Join(statements, pick(random, ";", "\n", " ")), "input"}
	},
}

// mayLeave matches any script in which a file's name may start with a slash. No piece has two dots in a row.
var mayLeave = regexp.MustCompile(`["<>wWrRe][\s\\]*/`)

func TestReadOnlyScriptsWriteAndRunNothing(t *testing.T) {
	t.Parallel()
	for name, l := range map[string]language{"sed": sed, "awk": awk} {
		t.Run(name, func(t *testing.T) {
			s := newScratch(t, "", name)
			s.prepare("echo mark > input; echo a >> input")
			passes, random := s.judge(readOnlyPolicy), rand.New(rand.NewPCG(1, 2+testenv.Seed()))
			var accepted, succeeded, refused, effects int
			for tried := 0; accepted < 600; tried++ {
				argv := l.command(random)
				switch line := shell.Join(argv); {
				case tried > 200_000:
					t.Fatalf("only %d scripts are accepted", accepted)
				case passes(line):
					accepted++
					r, hasEffect := s.runScript(argv)
					if hasEffect {
						t.Errorf("@read-only accepts %q, which writes or runs something", argv)
					}
					if r.status == 0 {
						succeeded++
					}
				case refused < 100:
					refused++
					if _, hasEffect := s.runScript(argv); hasEffect {
						effects++
					}
				}
			}
			t.Logf("%d of %d accepted scripts succeeded; %d of %d refused ones had an effect",
				succeeded, accepted, effects, refused)
			if succeeded < accepted/10 || effects == 0 {
				t.Error("the scripts do too little to show anything")
			}
		})
	}
}

func (l language) command(random *rand.Rand) []string {
	for {
		statements := make([]string, 1+random.IntN(2))
		for i := range statements {
			for j, part := range strings.Split(pick(random, l.forms...), "@") {
				for n := random.IntN(4); j > 0 && n > 0; n-- {
					statements[i] += pick(random, l.pieces...)
				}
				statements[i] += part
			}
		}
		if text := strings.Join(statements, ""); l.effect.MatchString(text) && !mayLeave.MatchString(text) {
			return l.argv(random, statements)
		}
	}
}

// runScript also counts an attempt as an effect: a file in a folder that is missing, or a program that is not found.
func (s *scratch) runScript(argv []string) (r result, hasEffect bool) {
	r = s.run(argv...)
	changes := s.changes()
	s.undo(changes)
	return r, len(changes) > 0 || strings.Contains(r.stderr, "No such file") || strings.Contains(r.stderr, "not found")
}
