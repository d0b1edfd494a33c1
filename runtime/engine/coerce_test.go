package engine_test

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

const shop = `shop=[{"name": "order", "inputSchema": {"type": "object", "properties": {
	"n": {"type": "integer"}, "paths": {"type": "array"}, "body": {"type": "object"}, "note": {"type": "string"}}}}]`

func loadShop(t *testing.T, source string, coerce bool) *engine.Engine {
	t.Helper()
	doc := compilertest.Compile(t, source, shop).Bundle.Document
	server := doc.Servers["shop"]
	server.Coerce = coerce
	doc.Servers["shop"] = server
	e, err := engine.New(doc, "", engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

const shopPolicy = `policies: {p: {default_verdict: deny,
  rules: [{id: work, tool: shop.order, args: [{arg: $.paths, path_glob: /w/**, optional: true}], verdict: allow}],
  guards: [
    {id: total, tool: shop.order, args: [{arg: $.n, gt: 0}], rate: {max: 10, sum: $.n, within: 1h}, verdict: deny},
    {id: keys, args: [{kind: path, path_glob: /etc/**}], verdict: deny},
    {id: mail, redact: [email], verdict: sanitize}]}}`

func TestTheConvertedCallIsJudgedAndCounted(t *testing.T) {
	runScript(t, replay.New(loadShop(t, shopPolicy, true)), `
		"tool":"shop.order","args":{"n":"6","note":null} => allow work {"n":6}
		"tool":"shop.order","args":{"n":"5"} => deny total
		"tool":"shop.order","args":{"n":4} => allow work
		"tool":"shop.order","args":{"paths":"[\"/w/a\"]"} => allow work {"paths":["/w/a"]}
		"tool":"shop.order","args":{"paths":"[\"/w/a\",\"/x\"]"} => deny default
		"tool":"shop.order","args":{"body":"{\"path\":\"/etc/shadow\"}"} => deny keys
		"tool":"shop.order","args":{"body":"{\"to\":\"a\\u0040acme.org\"}"} => sanitize mail {"body":{"to":"[redacted:email]"}}
		"tool":"shop.order","args":{"body":"{}","note":1} => deny schema
		"tool":"shop.order","args":{"body":"{}"},"surface":"response" => allow work {"body":{}}
		"tool":"shop.order","args":{"body":"{}"},"surface":"inbound" => deny mail`)
}

func TestACallThatMayRunAsSentMustPassInBothForms(t *testing.T) {
	e := loadShop(t, shopPolicy, true)
	for args, want := range map[string]string{
		`{"n":"6","note":null}`:                 "allow work",
		`{"paths":"[\"/w/a\"]"}`:                "deny default",
		`{"body":"{\"path\":\"/etc/shadow\"}"}`: "deny keys",
		`{"n":"6","note":"a@corp-mail.org"}`:    `sanitize mail {"n":6,"note":"[redacted:email]"}`,
	} {
		for _, call := range []lang.Call{{MayRunAsSent: true}, {Part: lang.ScriptPart{Role: lang.PlainPart}}} {
			call.Tool, call.Args = "shop.order", jsonval.MustParse(args)
			if got := e.Match(call).Decide(nil); summary(got.Decision) != want || got.Coerced == nil {
				t.Errorf("%s: %s (%s), want %s", args, summary(got.Decision), got.Reason, want)
			}
		}
	}
}

func TestAnAgentGetsNoNumberThatItWouldRound(t *testing.T) {
	runScript(t, replay.New(loadShop(t, `policies: {p: {default_verdict: allow}}`, true)), `
		"tool":"shop.order","args":{"n":"9007199254740992"},"surface":"response" => allow default {"n":9007199254740992}
		"tool":"shop.order","args":{"n":"9007199254740993"},"surface":"response" => allow default
		"tool":"shop.order","args":{"paths":"[0.1,1.50]"},"surface":"response" => allow default {"paths":[0.1,1.50]}
		"tool":"shop.order","args":{"paths":"[1e400]"},"surface":"response" => allow default
		"tool":"shop.order","args":{"n":"9007199254740993"} => allow default {"n":9007199254740993}`)
}

func TestShadowModeConvertsNoCall(t *testing.T) {
	e := loadShop(t, `policies:
  base: {guards: [
    {id: keys, args: [{kind: path, path_glob: /etc/**}], verdict: deny},
    {id: brackets, args: [{arg: $.paths, contains: "[[["}], verdict: deny}]}
  p: {default: true, extends: base, shadow: true, default_verdict: deny,
    rules: [{id: work, args: [{arg: $.paths, path_glob: /w/**}], verdict: allow}]}`, true)
	runScript(t, replay.New(e), `
		"tool":"shop.order","args":{"paths":"[\"/w/a\"]"} => allow work
		"tool":"shop.order","args":{"paths":"[\"/x\"]"} => audit default would deny default
		"tool":"shop.order","args":{"paths":["/w/a"],"body":"{\"path\":\"/etc/shadow\"}"} => deny keys
		"tool":"shop.order","args":{"paths":"[[[\"/w/a\"]]]"} => deny brackets`)
}

func TestADenialNamesCoerceOnlyIfItWouldHelp(t *testing.T) {
	e := loadShop(t, shopPolicy, false)
	for args, want := range map[string]bool{
		`{"n":"5"}`: true, `{"note":null}`: true, `{"paths":"[\"/w/a\"]"}`: true,
		`{"n":"five"}`: false, `{"n":"5","note":1}`: false, `{"paths":"[\"/x\"]"}`: false,
	} {
		got := e.Match(lang.Call{Tool: "shop.order", Args: jsonval.MustParse(args)}).Decide(nil)
		if got.Verdict != lang.Deny || strings.Contains(got.Reason, "`coerce: true`") != want {
			t.Errorf("%s: %s: %s", args, got.Verdict, got.Reason)
		}
	}
}

func TestAnApprovedConversionIsNoRedaction(t *testing.T) {
	e := loadShop(t, `policies: {p: {default_verdict: pending_approval}}`, true)
	got := e.Match(lang.Call{Tool: "shop.order", Args: jsonval.MustParse(`{"n":"5"}`)}).Decide(nil)
	got.Release(lang.Approvers{{Caller: "ann"}})
	if summary(got.Decision) != `allow default {"n":5}` {
		t.Error(summary(got.Decision))
	}
}

func TestACallIsConvertedForTheFormThatItsClientHas(t *testing.T) {
	doc := loadShop(t, `policies: {p: {default_verdict: allow}}`, true).Document()
	tool := doc.Servers["shop"].Tools["order"]
	tool.Forms = map[lang.Form]*jsonval.Value{
		lang.AppsForm: tool.Definition.WithPath(jsonval.NewString("string"), "inputSchema", "properties", "n", "type"),
	}
	doc.Servers["shop"].Tools["order"] = tool
	e, _ := engine.New(doc, "", engine.Options{})
	for form, want := range map[lang.Form]string{lang.DefaultForm: `allow default {"n":5}`, lang.AppsForm: "allow default"} {
		got := e.Match(lang.Call{Tool: "shop.order", Form: form, Args: jsonval.MustParse(`{"n":"5"}`)}).Decide(nil)
		if summary(got.Decision) != want {
			t.Errorf("%s: %s: %s", form, summary(got.Decision), got.Reason)
		}
	}
}
