package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

func checkNearest(t *testing.T, e *engine.Engine, tool, args, want string) {
	t.Helper()
	if want != "" {
		want = "; the nearest is " + want
	}
	got := e.Match(lang.Call{Tool: tool, Args: jsonval.MustParse(args), Caller: "ann"}).Decide(nil)
	if got.Rule != lang.RuleDefault || got.Reason != "no rule allows this call"+want {
		t.Errorf("%s %s\n got: %s: %s\nwant: %s", tool, args, got.Rule, got.Reason, want)
	}
}

func TestDefaultDenialNamesTheNearestRule(t *testing.T) {
	e := load(t, `
policies:
  p:
    default_verdict: deny
    rules:
      - {id: anywhere, except_tool: hidden, args: [{kind: path, path_glob: /w/**}], verdict: allow}
      - {id: list, tool: repo, args: [{arg: $.action, eq: list}], verdict: allow}
      - id: push
        tool: repo
        args: [{arg: $.action, eq: push}, {arg: $.branch, glob: "feat/*"}, {arg: $.force, exists: false}]
        verdict: allow
      - {id: large, tool: refund, args: [{arg: $.amount, lte: 1000}, {arg: $.ticket, exists: true}],
         verdict: pending_approval}
      - {id: small, tool: refund, args: [{arg: $.amount, lte: 100}, {arg: $.order, exists: true}], verdict: allow}
      - {id: ours, tool: mail, args: [{arg: $.to, email_domain: a.example}], verdict: allow}
      - {id: theirs, tool: mail, args: [{arg: $.to, email_domain: b.example}], verdict: allow}
      - {id: docs, tool: fetch, egress: {to: go.dev}, verdict: audit}
      - {id: tested, tool: deploy, sequence: {after: [{tool: test}], within: 1h}, verdict: allow}
      - {id: trial, tool: hidden, args: [{arg: $.a, eq: 1}], verdict: allow, shadow: true}
      - {id: trial-of-all, tool: hidden, sequence: {after: [{tool: test}], within: 1h}, verdict: allow, shadow: true}
      - {id: bobs, tool: hidden, caller: bob, args: [{arg: $.a, eq: 1}], verdict: allow}
      - {id: relayed, tool: hidden, surface: response, args: [{arg: $.a, eq: 1}], verdict: allow}
      - {id: skilled, tool: hidden, skill: s, args: [{arg: $.a, eq: 1}], verdict: allow}
      - {id: never, tool: hidden, args: [{arg: $.a, eq: 1}], verdict: deny}
      - {id: often, tool: hidden, args: [{arg: $.a, eq: 1}], rate: {max: 1, within: 1h}, verdict: pending_approval}`,
		engine.Options{})
	for _, c := range [][3]string{
		{"files.read", `{"path": "/etc/hosts"}`, "anywhere, where the path must lie where the rule permits"},
		{"repo", `{"action": "push", "branch": "main"}`, "push, where $.branch must match a pattern that the rule lists"},
		{"repo", `{"action": "push", "branch": "feat/a", "force": true}`, "push, where $.force must be left out"},
		{"repo", `{"action": "push"}`, "push, where $.branch is missing"},
		{"repo", `{"action": "drop"}`, "list, where $.action must be the value that the rule names"},
		{"refund", `{"amount": 5}`, "small, where $.order is missing"},
		{"refund", `{"amount": 500}`, "large, where $.ticket is missing"},
		{"mail", `{"to": ["x@b.example", "x@c.example"]}`,
			"theirs, where $.to must be an e-mail address at a domain that the rule lists"},
		{"fetch", `{"url": "https://c.example"}`, "docs, where the destination must be a host that the rule permits"},
		{"deploy", `{}`, "tested, where other calls must come first"},
		{"hidden", `{"a": 2}`, ""},
	} {
		checkNearest(t, e, c[0], c[1], c[2])
	}
}

func TestNearestRuleAmongMany(t *testing.T) {
	const rule = "  - {id: r%[1]d, tool: pay, args: [{arg: $.to, eq: t%[1]d}, {arg: $.amount, lte: 100}], verdict: allow}\n"
	var source strings.Builder
	source.WriteString("policies:\n p:\n  default_verdict: deny\n  rules:\n")
	for n := range 200 {
		fmt.Fprintf(&source, rule, n)
	}
	e := load(t, source.String(), engine.Options{})
	checkNearest(t, e, "pay", `{"to": "t150", "amount": 101}`,
		"r150, where $.amount must be a number at or below the rule's limit")
	checkNearest(t, e, "pay", `{"to": "nobody", "amount": 1}`, "r0, where $.to must be the value that the rule names")
}
