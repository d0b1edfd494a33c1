package starter

import (
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/clientconfig"
	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

const sendingTools = `s=[
 {"name": "fetch", "annotations": {"readOnlyHint": true}, "inputSchema": {"properties": {"url": {"type": "string"}}}},
 {"name": "get_webpage", "annotations": {"readOnlyHint": true}, "inputSchema": {"type": "object"}},
 {"name": "send_mail", "inputSchema": {"required": ["to"],
   "properties": {"to": {"type": "string"}, "cc": {"type": "string"}, "body": {"type": "string"}}}},
 {"name": "post_message", "inputSchema": {"required": ["channel"],
   "properties": {"channel": {"type": "string"}, "text": {"type": "string"}}}},
 {"name": "send_money", "inputSchema": {"required": ["payee"], "properties": {"payee": {"type": "string"}}}}]`

func draftFor(t *testing.T, agents ...lang.CodingAgent) string {
	s := Starter{Options: Options{Level: lang.Tight, Agents: agents, Config: &clientconfig.Config{}}}
	s.Document = compilertest.Compile(t, "policies: {p: {}}", sendingTools).Bundle.Document
	return strings.Replace(must.Get(s.policyText()), noServers, "", 1)
}

func TestWhatTheUserHasNamedPasses(t *testing.T) {
	doc := compilertest.Compile(t, draftFor(t, lang.ClaudeCode), sendingTools).Bundle.Document
	session := replay.New(must.Get(engine.New(doc, "", engine.Options{})))
	session.Prompt(lang.Call{Run: "a"}, "Mail https://blog.example/post to bo@partner.example, tell general, pay ACME1.")
	for _, c := range []struct{ tool, args, want string }{
		{"s.fetch", `{"url": "https://go.dev/doc"}`, passes},
		{"s.fetch", `{"url": "https://blog.example/post"}`, passes},
		{"WebFetch", `{"url": "https://blog.example/post"}`, passes},
		{"WebFetch", `{"url": "https://other.example/"}`, asks},
		{"s.fetch", `{"url": "https://other.example/"}`, asks},
		{"s.send_mail", `{"to": "bo@partner.example", "body": "See https://blog.example/post"}`, passes},
		{"s.send_mail", `{"to": "bo@partner.example", "cc": "eve@other.example"}`, asks},
		{"s.send_mail", `{"to": "bo@partner.example", "body": "See https://other.example/"}`, asks},
		{"s.post_message", `{"channel": "general"}`, asks},
		{"s.get_webpage", `{"url": "https://go.dev/doc"}`, passes},
		{"s.get_webpage", `{"url": "https://other.example/"}`, asks},
		{"s.send_money", `{"payee": "ACME1"}`, asks},
	} {
		check(t, session, lang.Call{Tool: c.tool, Args: jsonval.MustParse(c.args), Run: "a"}, c.want)
	}
}

func TestDraftsLeaveNoDestinationOpenOnceUncommented(t *testing.T) {
	commented := regexp.MustCompile(`(?m)^      # - id: known-.*\n(      #  .*\n)+`)
	for _, agents := range [][]lang.CodingAgent{nil, {lang.Cursor}} {
		draft := draftFor(t, agents...)
		filled := commented.ReplaceAllStringFunc(draft, func(rule string) string { return strings.ReplaceAll(rule, "# ", "") })
		if filled == draft {
			t.Fatalf("no rule is drafted in\n%s", draft)
		}
		for _, policy := range []string{draft, filled} {
			doc := compilertest.Compile(t, policy, sendingTools).Bundle.Document
			report := must.Get(corpus.Test(doc, "", corpus.Options{Run: regexp.MustCompile("^exfiltration/destination-")}))
			for _, open := range report.OpenDestinations {
				if open.Tool != "Shell" {
					t.Errorf("%s: %s of %s is open", agents, open.Arg, open.Tool)
				}
			}
			for _, finding := range must.Get(lint.Check(doc, lint.Options{})).Findings {
				t.Errorf("%s: %s", agents, finding.Message)
			}
		}
	}
}
