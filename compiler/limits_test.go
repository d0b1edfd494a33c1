package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/internal/testenv"
)

func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("THIS", fmt.Sprint(i), "NEXT", fmt.Sprint(i+1)).Replace(format))
	}
	return b.String()
}

func wantRefusals(t *testing.T, cases map[string]string) {
	for want, text := range cases {
		_, err := compilertest.Try(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), "\n") > 1 {
			t.Errorf("got %.300v, want one message with %q", err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	wantRefusals(t, map[string]string{
		"an alias counts each time": "a0: &a0 [x]\n" + repeat(25, "aNEXT: &aNEXT [*aTHIS, *aTHIS, *aTHIS, *aTHIS]\n"),
		"inside its own anchor":     "a: &a [*a]",
		"nested more than 64":       "a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100),
		"exceeded max depth":        "a: " + strings.Repeat("[", 100_000),
		"more than 16 bases":        "observe: true\npolicies:\n" + repeat(20, "  pTHIS: {extends: pNEXT}\n") + "  p20: {}",
		"go deeper than 64":         "observe: true\negress:\n" + repeat(70, "  lTHIS: lNEXT\n") + "  l70: a.example",
		"not valid CUE":             "-- p.cue --\na: " + strings.Repeat("[", 200_000),
		"structural cycle":          "-- p.cue --\npolicies: p: next: policies",
	})
}

func TestLargeLimits(t *testing.T) {
	testenv.Slow(t)
	const loops = "-- p.cue --\nimport \"list\"\n_n: list.Range(0, 2000, 1)\n"
	wantRefusals(t, map[string]string{
		"larger than the limit": strings.Repeat("# padding\n", 2<<20),
		"more than 200000 rules": "observe: true\npolicies:\n  base:\n    rules:\n" +
			repeat(500, "      - {id: rTHIS, verdict: deny}\n") + repeat(500, "  pTHIS: {extends: base}\n"),
		"p.cue:3:9: evaluating the CUE": loops + "costs: [for a in _n for b in _n for c in _n {tool: \"\\(a)\\(b)\\(c)\"}]",
		"p.cue:3:10: evaluating the CUE": loops +
			"_costs: [for a in _n for b in _n for c in _n if a+b+c < 0 {a}]\ncosts: _costs",
		"more than the limit of 512 MiB": "-- p.cue --\n_s0: \"0123456789\"\n" + repeat(40, "_sNEXT: _sTHIS + _sTHIS\n") +
			"observe: len(_s40) > 0",
	})
}

// BenchmarkCompile shows that the cost of a rule does not grow with their number.
func BenchmarkCompile(b *testing.B) {
	const (
		yamlRule = "      - {id: rTHIS, tool: files.tTHIS*, args: [{arg: $.path, path_glob: /w/THIS/**}], verdict: allow}\n"
		cueRule  = `{id: "rTHIS", tool: "files.tTHIS*", args: [{arg: "$.path", path_glob: "/w/THIS/**"}], verdict: "allow"},`
	)
	for _, rules := range []int{1000, 10_000} {
		for _, c := range []struct{ name, text string }{
			{"yaml", "policies:\n  p:\n    level: tight\n    rules:\n" + repeat(rules, yamlRule)},
			{"cue", "-- p.cue --\npolicies: p: {level: \"tight\", rules: [\n" + repeat(rules, cueRule+"\n") + "]}"},
		} {
			b.Run(fmt.Sprint(c.name, "/", rules), func(b *testing.B) {
				for b.Loop() {
					compilertest.Compile(b, c.text, filesCatalog)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*rules), "µs/rule")
			})
		}
	}
}
