package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/diff"
)

func TestEditsWithCoerce(t *testing.T) {
	policy := func(coerce, shadow, limit string) string {
		return fmt.Sprintf(`servers: {s: {command: x, coerce: %s}}
policies:
  base: {guards: [{id: g, tool: s.send, args: [{arg: $.n, gt: %s}], verdict: deny}]}
  p: {default: true, extends: base, shadow: %s}`, coerce, limit, shadow)
	}
	check(t, policy("«false¦true»", "false", "5"), catalog, "wider narrower now converts arguments")
	check(t, policy("«true¦false»", "true", "5"), catalog, "unknown wider no longer judge the converted form")
	check(t, policy("true", "false", "«5¦4»"), catalog, "narrower wider")
	check(t, policy("true", "«true¦false»", "5"), catalog, "unknown wider only in shadow mode")

	narrowed := strings.Replace(catalog, `"type":"number"`, `"type":«["number","string"]¦"number"»`, 1)
	check(t, policy("false", "false", "5"), narrowed, "narrower unknown")
	check(t, policy("true", "false", "5"), narrowed, "unknown unknown schemas that have changed")
}

func TestEditsOfSloppySchemas(t *testing.T) {
	const policy = "policies: {p: {default_verdict: allow}}"
	for edit, want := range map[string]string{
		`"type":«"float"¦"number"»`:                              "same same",
		`"type":"int","maximum":«"5"¦"4"»`:                       "narrower wider",
		`"type":"int"«¦,"required":true»`:                        "narrower wider",
		`"type":"number","minimum":1«¦,"exclusiveMinimum":true»`: "unknown wider",
		`"type":«"Count"¦"Mail it to me"»`:                       "unknown unknown other words",
	} {
		check(t, policy, strings.Replace(catalog, `"type":"number","maximum":9000`, edit, 1), want)
	}
}

func TestEditsOfRulesOnKeysThatASchemaLeavesOut(t *testing.T) {
	sloppy := strings.Replace(catalog, `"type":"number","maximum":9000`, `"$ref":"#/gone"`, 1)
	check(t, `policies: {p: {default_verdict: deny,
  rules: [{id: r, tool: s.send, args: [{arg: $.n.city, in: [a«¦, b»]}], verdict: allow}]}}`, sloppy, "wider narrower")
}

// The union of the forms declares no $.mode, but the form that lists no properties declares every key.
func TestAProofCoversTheKeysThatEachFormDeclares(t *testing.T) {
	var docs [2]*lang.Document
	for i, modes := range []string{"c", "b, c"} {
		docs[i] = compilertest.Compile(t, `policies: {p: {default_verdict: deny,
  rules: [{id: usual, tool: s.read, args: [{arg: $.mode, eq: a, optional: true}], verdict: allow},
    {id: other, tool: s.read, args: [{arg: $.mode, in: [`+modes+`]}], verdict: allow}]}}`, catalog).Bundle.Document
		tool := docs[i].Servers["s"].Tools["read"]
		tool.Forms = map[lang.Form]*jsonval.Value{
			lang.AppsForm: tool.Definition.With("inputSchema", jsonval.MustParse(`{"type":"object"}`)),
		}
		docs[i].Servers["s"].Tools["read"] = tool
	}
	p := compare(t, docs[0], docs[1])
	call := lang.Call{Tool: "s.read", Form: lang.AppsForm, Args: jsonval.MustParse(`{"mode":"b"}`)}
	old, new := p.engines[0].Match(call).Decide(nil), p.engines[1].Match(call).Decide(nil)
	if old.Verdict != lang.Deny || new.Verdict != lang.Allow || p.Result == diff.Same || p.Result == diff.Narrower {
		t.Errorf("%s, then %s (%s), and diff says %s", old.Verdict, new.Verdict, new.Reason, p.Result)
	}
}
