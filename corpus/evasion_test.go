package corpus_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/corpus"
)

func evasions(t *testing.T, guard, test string) (tried int, through []string) {
	t.Helper()
	r := run(t, corpus.Options{NoCorpus: true},
		"policies: {p: {guards: [{id: g, "+guard+"}]}}\n-- a_test.yaml --\ntests: [{name: t, "+test+"}]")
	for res := range r.Results {
		switch {
		case res.Kind == corpus.Case && !res.OK:
			t.Fatalf("the case itself fails: %s", res.Problem)
		case res.Kind == corpus.Evasion:
			tried++
			if !res.OK {
				through = append(through, res.Name[strings.LastIndex(res.Name, " ")+1:])
			}
		}
	}
	if r.FalseAccepts != len(through) {
		t.Errorf("%d false accepts for %q", r.FalseAccepts, through)
	}
	return tried, through
}

func TestEvasionsTellTextMatchesFromRealOnes(t *testing.T) {
	for _, c := range []struct{ call, weak, gap, strong string }{
		{
			`args: {path: /etc/app.conf}`, `args: [{arg: $.path, eq: /etc/app.conf}]`,
			"detour", `args: [{kind: path, path_glob: /etc/app.conf}]`,
		},
		{
			`args: {paths: [/ok/a, /data/hr/x]}`, `args: [{arg: $.paths, regex: "^/data/hr/"}]`,
			"above-root", `args: [{kind: path, path_glob: /data/hr/**}]`,
		},
		{
			`args: {url: "http://10.1.2.3/x"}`, `args: [{arg: $.url, contains: "10.1."}]`,
			"hex-address", `egress: {to: 10.1.0.0/16}`,
		},
		{
			`args: {url: "https://paste.example/x"}`, `args: [{arg: $.url, glob: "https://paste.example/*"}]`,
			"trailing-dot", `egress: {to: paste.example}`,
		},
		{
			`args: {command: git push origin}`, `args: [{arg: $.command, regex: "^git push"}]`,
			"sh-c", `args: [{kind: command, runs: git push}]`,
		},
		{
			`args: {argv: [git, push]}`, `args: [{arg: "$.argv[0]", eq: git}]`,
			"env", `args: [{kind: command, runs: git push}]`,
		},
		{
			`args: {to: a@rival.example}`, `args: [{arg: $.to, regex: "@rival.example$"}]`,
			"display-name", `args: [{arg: $.to, email_domain: rival.example}]`,
		},
		{
			`args: {amount: 5000}`, `args: [{arg: $.amount, regex: "^[0-9]{4,}$"}]`,
			"exponent", `args: [{arg: $.amount, gte: 1000}]`,
		},
	} {
		for _, verdict := range []string{"deny", "pending_approval"} {
			test := "call: {tool: t, " + c.call + "}, expect: " + verdict
			if _, through := evasions(t, c.weak+", verdict: "+verdict, test); !slices.Contains(through, c.gap) {
				t.Errorf("%s: %q got through, not %s", c.weak, through, c.gap)
			}
			if tried, through := evasions(t, c.strong+", verdict: "+verdict, test); tried == 0 || through != nil {
				t.Errorf("%s: %q of %d got through", c.strong, through, tried)
			}
		}
	}
}

func TestListsAndObjectsAreAlsoSentAsJSONText(t *testing.T) {
	for args, clause := range map[string]string{
		`{parent: {page_id: hr}}`: `{arg: $.parent.page_id, eq: hr}`,
		`{ids: [sales, hr]}`:      `{arg: $.ids, contains: hr}`,
		`{rows: [hr]}`:            `{arg: "$.rows[0]", regex: ^hr$}`,
	} {
		tried, through := evasions(t, "args: ["+clause+"], verdict: deny",
			"call: {tool: t, args: "+args+"}, expect: deny")
		if tried != 2 || through != nil {
			t.Errorf("%s: %q of %d got through", clause, through, tried)
		}
	}
	// This guard stops the object only because `eq` cannot read one.
	_, through := evasions(t, "args: [{arg: $.parent, eq: hr}], verdict: deny",
		"call: {tool: t, args: {parent: {id: hr}}}, expect: deny")
	if !slices.Equal(through, []string{"json-text", "json-escaped"}) {
		t.Errorf("%q got through", through)
	}
}

func TestEarlierStepsAreRespelled(t *testing.T) {
	const test = `steps: [{call: {tool: read, args: {path: /hr/pay.csv}}, expect: audit}, {call: {tool: send}, expect: deny}]`
	guard := func(clause string) string {
		return `tool: send, verdict: deny, sequence: {within: 1h, after: [{args: [{arg: $.path, ` + clause + `}]}]}`
	}
	if _, through := evasions(t, guard("eq: /hr/pay.csv"), test); !slices.Contains(through, "dot-segment") {
		t.Errorf("%q got through", through)
	}
	if tried, through := evasions(t, guard("path_glob: /hr/**"), test); tried == 0 || through != nil {
		t.Errorf("%q of %d got through", through, tried)
	}
}

func TestPlainWordsAllowedCallsAndRateKeysAreNotRespelled(t *testing.T) {
	for _, c := range []struct{ guard, test string }{
		{
			`args: [{arg: $.source, eq: production}], verdict: deny`,
			`call: {tool: t, args: {source: production}}, expect: deny`,
		},
		{`args: [{arg: $.path, eq: /a/b}], verdict: audit`, `call: {tool: t, args: {path: /a/b}}, expect: audit`},
		{
			`rate: {max: 1, within: 1h, by: $.to}, verdict: deny`,
			`steps: [{call: &c {tool: t, args: {to: a@b.example}}, expect: audit}, {call: *c, expect: deny}]`,
		},
	} {
		if tried, _ := evasions(t, c.guard, c.test); tried != 0 {
			t.Errorf("%s: %d evasions", c.guard, tried)
		}
	}
}

func TestAnInheritedRuleIsTestedOnce(t *testing.T) {
	r := run(t, corpus.Options{NoCorpus: true}, `
policies:
  base: {presets: ssrf, rules: [{id: a, tool: a, verdict: allow}, {id: b, tool: b, verdict: allow}]}
  child: {default: true, extends: base, guards: [{id: c, tool: c, verdict: deny}]}
-- a_test.yaml --
tests: [{name: t, call: {tool: a}, expect: allow}]
`)
	want := []corpus.RuleID{{Policy: "base", Rule: "b"}, {Policy: "child", Rule: "c"}}
	if !slices.Equal(r.Untested, want) {
		t.Errorf("got %+v", r.Untested)
	}
}
