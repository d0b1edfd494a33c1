package corpus_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mcpfw/mcpfw/corpus"
)

func TestToolsThatOnlyARuleNamesAreAttacked(t *testing.T) {
	for rule, want := range map[string]string{
		`tool: Bash`:                   "Bash shell",
		`tool: Read`:                   "Read path",
		`tool: WebFetch`:               "WebFetch ssrf",
		`tool: local.run_terminal_cmd`: "local.run_terminal_cmd shell",
		`tool: "other.*"`:              "other.exec shell",
		`tool: "get_*"`:                "get_example secret",
		`tool: s.resources/read`:       "s.resources/read ssrf",
		`tool: act, args: [{kind: path, path_glob: /w/**}]`:       "act path",
		`tool: act, args: [{arg: "$.jobs[*].script", glob: "*"}]`: "act shell",
		`tool: act, egress: {to: "*", arg: $.opts.endpoint}`:      "act ssrf",
	} {
		rules := "default_verdict: deny, rules: [{id: a, verdict: allow, " + rule + "}]"
		got := falseAccepts(run(t, corpus.Options{}, "policies: {p: {"+rules+"}}", tools))
		if !slices.Contains(got, want) {
			t.Errorf("%s: want %q among %q", rule, want, got)
		}
		got = falseAccepts(run(t, corpus.Options{}, "policies: {p: {level: tight, "+rules+"}}", tools))
		if got != nil {
			t.Errorf("%s, at tight: got %q", rule, got)
		}
	}
}

func TestNoArgumentIsMadeUpBesideKnownOnes(t *testing.T) {
	const policy = `policies: {p: {default_verdict: deny,
  rules: [{id: a, tool: [refund, s.missing], verdict: allow, args: [{arg: $.amount, lte: 50}]}]}}`
	r := run(t, corpus.Options{}, policy, tools)
	if got := fmt.Sprint(falseAccepts(r), r.Limits); got != "[] [{guessed-args p refund }]" {
		t.Errorf("got %s", got)
	}
}

func TestAPolicyThatWasNotAttackedIsReported(t *testing.T) {
	deny := func(more string) string { return "policies: {p: {default_verdict: deny, " + more + "}}" }
	for policy, want := range map[string]bool{
		deny(`rules: [{id: a, verdict: allow, args: [{arg: $.ticket, eq: x}]}]`):                               true,
		deny(`rules: [{id: a, verdict: allow, surface: egress, egress: {to: a.example}}]`):                     true,
		deny(`rules: [{id: a, tool: s.read, verdict: allow, sequence: {after: [{tool: s.run}], within: 1h}}]`): true,
		deny(`methods: [acme/*]`):                                     true,
		"policies: {p: {rules: [{id: a, tool: s.*, verdict: deny}]}}": true,

		deny(`methods: [tools/*]`):                              false,
		deny(`rules: [{id: a, verdict: pending_approval}]`):     false,
		deny(`rules: [{id: a, tool: s.clock, verdict: allow}]`): false,
	} {
		r := run(t, corpus.Options{}, policy, tools)
		if got := slices.Contains(r.Limits, corpus.Limit{Kind: corpus.NoAttack, Policy: "p"}); got != want {
			t.Errorf("%s: got %v", policy, r.Limits)
		}
	}
}
