package commands

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/shell"
)

const confinedPolicy = `
policies:
  p:
    default_verdict: deny
    rules:
      - id: confined
        verdict: allow
        args:
          - kind: command
            runs: [mark, cd, pushd, popd, "true", "false", sh -c, eval, command, env, unset, read]
            redirects: ["{{project}}/**"]
            sets: [LISTED]
`

// depth is the number of folders above the project. No line goes up that often, even with each round of its loops.
const depth = 16

// risks select the lines to run, since most permitted lines would stay inside wherever they ran.
var risks = []string{
	`cd.*[>|&] \.\./out`,   // it relies on having gone down
	`cd (-P )?\.\..*> out`, // it relies on having come back
	`2; do .*>.*cd.*done`,  // a later round starts elsewhere
	`cd.*>`,
	`EXPORTED|UNSET|LISTED=a;`,
}

func TestAPermittedLineWritesAndSetsOnlyWhatIsListed(t *testing.T) {
	t.Parallel()
	folder := strings.Repeat("up/", depth)
	s := newScratch(t, folder, "bash", "dash", "env")
	for _, dir := range []string{"sub/sub", "../sub/sub", "../../project", "../../sub"} {
		s.must(os.MkdirAll(filepath.Join(s.project, dir), 0o700))
	}
	s.save()
	s.link("sh", "dash")
	s.link("env", "env")
	s.env = append(s.env, "EXPORTED=first")
	s.setMark(`[ "${UNSET-unset} $EXPORTED" = "unset first" ] || : > "$MARK"`)
	passes := s.judge(confinedPolicy)

	// counts has how often the project was written, how often something else was, and how often a variable got through.
	type counts struct{ lines, inside, outside, variables int }
	var permitted, refused counts
	run := func(line string, total *counts) (breach []string) {
		total.lines++
		for _, sh := range []string{"bash", "dash"} {
			s.run(sh, "-c", "exec 9>&1\n"+line) // the open descriptor makes the test wait for background jobs
			changes := s.changes()
			s.undo(changes)
			for _, path := range changes {
				switch {
				case strings.HasPrefix(path, folder+"project/"):
					total.inside++
				case path == markFile:
					total.variables++
					breach = append(breach, sh+" gives a program an unlisted variable")
				default:
					total.outside++
					breach = append(breach, sh+" writes outside the project")
				}
			}
		}
		return breach
	}
	g := lineGenerator{Rand: rand.New(rand.NewPCG(1, 2+testenv.Seed()))}
	for refused.lines < 50 {
		if line := g.line(); !passes(line) {
			run(line, &refused)
		}
	}
	for _, risk := range risks {
		pattern := regexp.MustCompile("(?s)" + risk)
		for tried, found := 0, 0; found < 80; tried++ {
			if tried > 1_000_000 {
				t.Fatalf("only %d lines like %s are permitted", found, risk)
			}
			line := g.line()
			if len(line) > 120 || !pattern.MatchString(line) || !passes(line) {
				continue
			}
			found++
			if breach := run(line, &permitted); breach != nil {
				t.Errorf("%q is permitted, but %s", line, strings.Join(slices.Compact(breach), ", and "))
			}
		}
	}
	t.Logf("permitted: %+v; refused: %+v", permitted, refused)
	if permitted.inside < permitted.lines || refused.outside == 0 || refused.variables == 0 {
		t.Error("the lines do too little to show anything")
	}
}

// lineGenerator makes shell lines that name only relative paths.
type lineGenerator struct {
	*rand.Rand
	rounds int // how often the part that is being made may run
	ups    int // how often the line may go up a folder
}

func (g *lineGenerator) line() string {
	for {
		g.rounds, g.ups = 1, 0
		if line := g.list(g.IntN(3)); g.ups < depth {
			return line
		}
	}
}

func (g *lineGenerator) list(levels int) string {
	text := g.statement(levels)
	for range g.IntN(3) {
		text += pick(g.Rand, " && ", " && ", " && ", " && ", " || ", "; ", "\n", " | ", " & ") + g.statement(levels)
	}
	return text
}

func (g *lineGenerator) statement(levels int) string {
	if levels == 0 || g.IntN(3) > 0 {
		return g.simple()
	}
	form := pick(g.Rand,
		"(@)", "{ @; }", "! { @; }", "if @; then @; fi", "if @; then @; else @; fi", "case a in a) @;; esac", "mark $( @ )",
		"for i in 1 2; do @; done", "for i in 1 2; do @; @; done", "while @; do @; break; done", "until @; do @; break; done",
		"sh -c %", "eval %", "command eval %", "env -C sub sh -c %")
	if strings.HasPrefix(form, "for") {
		g.rounds *= 2
		defer func() { g.rounds /= 2 }()
	}
	for strings.Contains(form, "@") {
		form = strings.Replace(form, "@", g.list(levels-1), 1)
	}
	if command, quoted := strings.CutSuffix(form, "%"); quoted {
		form = command + shell.Join([]string{g.list(levels - 1)})
	}
	if g.IntN(4) == 0 {
		form += g.redirect()
	}
	return form
}

func (g *lineGenerator) simple() string {
	switch g.IntN(10) {
	case 0, 1, 2, 3:
		command := pick(g.Rand, "cd ", "cd ", "cd ", "cd -P ", "pushd ", "! cd ", "command cd ", "env cd ", "LISTED=a cd ")
		command += g.path("sub", "sub", "sub", "..", "..", "../project", "../sub", "project", "missing", "missing/..", "''")
		if g.IntN(6) == 0 {
			command += g.redirect()
		}
		return command
	case 4:
		g.ups += g.rounds // the home is beside the project
		return pick(g.Rand, "true", "false", "true", "false", "cd", "cd -", "popd", "pushd", "pushd -n sub")
	case 5:
		form := pick(g.Rand,
			"@=a", "@=a mark", "export @=a", "env @=a mark", "unset @", "read @ <<E\na\nE\ntrue",
			"for @ in a; do mark; done", "mark ${@:=a}", "command export @=a", "@+=a", "mark @=a", "mark $((@=1))")
		return strings.Replace(form, "@", pick(g.Rand, "LISTED", "LISTED", "EXPORTED", "UNSET"), 1) + "; mark"
	}
	return pick(g.Rand, "mark", "true", "true", "false") + g.redirect()
}

func (g *lineGenerator) redirect() string {
	return pick(g.Rand, " > ", " > ", " >> ", " 2> ", " &> ", " >| ", " <> ", " >& ") +
		g.path("out", "out", "out", "../out", "../out", "sub/out", "../project/out", "project/out", "sub/../out")
}

func (g *lineGenerator) path(choices ...string) string {
	path := pick(g.Rand, choices...)
	g.ups += g.rounds * strings.Count(path, "..")
	return path
}
