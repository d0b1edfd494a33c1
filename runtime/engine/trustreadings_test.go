package engine_test

import (
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

func TestTrustInScripts(t *testing.T) {
	session := replay.New(load(t, `
agents: [codex]
policies:
  p:
    default_verdict: allow
    trust: [{prompt: true}, {fields: $..id}]
    guards: [{id: payee, tool: pay, args: [{arg: $.to, trusted: false}], verdict: deny}]`, engine.Options{}))
	run := func(script, result, want string) {
		t.Helper()
		step := lang.Step{Call: new(execCall(script)), Result: jsonval.MustParse(result), Prompt: "kim"}
		if got := session.Step(step); summary(got.Decision) != want || got.Vouched.Values != nil {
			t.Errorf("%s got %s (%s), and vouches for %q", script, summary(got.Decision), got.Reason, got.Vouched.Values)
		}
	}
	run(`tools.pay({to: "kim"}); text({id: "e" + "ve"})`, `{"id":"eve"}`, "allow default")
	run(`store("a", 1); text(load("a")); tools.pay({to: "kim"})`, `1`, "allow default")
	run(`tools.pay({to: "kim"}); tools.pay({to: "eve"})`, `1`, "deny payee")
	run(`tools.note({a: load("a")})`, `1`, "deny script:doubt")
	run(`tools.view_image({path: load("a")})`, `{"id":"eve"}`, "allow default")
	run(`tools.note({a: "\u{6d}al"}); tools.view_image({path: "al"})`, `1`, "allow default")
	runScript(t, session, `
"tool":"wait","surface":"response","args":{"cell_id":"1"},"result":{"id":"eve"} => allow default clean
"tool":"exec","surface":"response","result":{"id":"eve"} => allow default clean
"tool":"crm.get","result":{"id":["mal","al"]} => allow default clean
"tool":"pay","args":{"to":"al"} => allow default
"tool":"pay","args":{"to":"eve"} => deny payee
"tool":"pay","args":{"to":"mal"} => deny payee`)
}

func TestTrustWithAnAmbiguousName(t *testing.T) {
	e := load(t, `
servers: {files: {command: [files]}}
policies:
  p:
    default_verdict: allow
    trust: [{tool: files.read, fields: $.id}]
    guards: [{id: payee, tool: [pay, "gw.*"], args: [{arg: $.to, trusted: false, optional: true}], verdict: deny}]`,
		engine.Options{})
	session := replay.New(e)
	step := func(name, args, result string) replay.Result {
		call := e.Resolve(lang.Call{Args: jsonval.MustParse(args)}, lang.Spelling{Name: name})
		return session.Step(lang.Step{Call: &call, Result: jsonval.MustParse(result)})
	}
	const ambiguous, plain = "mcp__gw__files_read", "mcp__firewall__files__read"
	if got := step(ambiguous, `{"path":"mal"}`, `{"id":"eve"}`); !got.Passed || got.Vouched.Values != nil {
		t.Errorf("a tool that may be another got %s, and vouches for %q", got.Verdict, got.Vouched.Values)
	}
	if got := step(plain, `{"path":"a"}`, `{"id":["mal","kim"]}`).Vouched; len(got.Values) != 1 || got.Values[0] != "kim" {
		t.Errorf("after a tool that may write, the result vouches for %q", got.Values)
	}
	if got := step(ambiguous, `{"path":"a","to":"kim"}`, `1`); !got.Passed {
		t.Errorf("a trusted value is not so under the other name: %s", got.Reason)
	}
	if got := step(ambiguous, `{"path":"a","to":"eve"}`, `1`); got.Passed || len(got.Untrusted) != 1 {
		t.Errorf("got %s, with %v", got.Verdict, got.Untrusted)
	}
}

func TestTrustInConvertedAndRedactedCalls(t *testing.T) {
	runScript(t, replay.New(loadShop(t, `
policies:
  p:
    default_verdict: deny
    trust: [{prompt: true}]
    rules: [{id: known, tool: shop.order, args: [{arg: [$.n, $.paths], trusted: true}], verdict: allow}]
    guards: [{id: mail, redact: [email], verdict: sanitize}]`, true)), `
"tool":"shop.order","args":{"n":"6.0e0"},"prompt":"6 /w/a /w/kim@x.example" => allow known {"n":6.0e0}
"tool":"shop.order","args":{"paths":"[\"/w/a\"]"} => allow known {"paths":["/w/a"]}
"tool":"shop.order","args":{"paths":"[\"/w/b\"]"} => deny default
"tool":"shop.order","args":{"paths":["/w/kim@x.example"]} => deny default`)
}

func TestADisputedToolVouchesForNothingAndMayWrite(t *testing.T) {
	runScript(t, replay.New(load(t, `
include: [base]
agents: [claude-code]
policies: {p: {default: true, extends: org}}
-- base/policy.yaml --
policies:
  org:
    trust: [{read_only: true, fields: $.id}, {tool: crm.get, fields: $.id}]
    guards: [{id: payee, tool: pay, args: [{arg: $.to, trusted: false}], verdict: deny}]`, engine.Options{})), `
"tool":"Read","args":{"file_path":"mal"},"result":{"id":"eve"} => audit default clean
"tool":"pay","args":{"to":"eve"} => deny payee
"tool":"crm.get","result":{"id":["mal","kim"]} => audit default clean
"tool":"pay","args":{"to":"mal"} => deny payee
"tool":"pay","args":{"to":"kim"} => audit default`)
}
