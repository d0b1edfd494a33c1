package witness_test

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/callfile"
	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

const catalog = `s=[{"name":"t","inputSchema":{"type":"object","required":["path","n"],
	"additionalProperties":false,"properties":{
	"path":{"type":"string"},"n":{"type":"integer","maximum":500},"url":{"type":"string"},
	"command":{"type":"string"},"note":{"type":"string"},
	"to":{"type":"array","items":{"type":"string"}},"mode":{"enum":["read","write"]}}}}]`

func finder(t *testing.T, rules string) *witness.Finder {
	t.Helper()
	b := compilertest.Compile(t, "policies: {p: {level: tight, rules: ["+rules+"]}}", catalog).Bundle
	e, err := engine.New(b.Document, b.Digest, engine.Options{Enforce: true})
	if err != nil {
		t.Fatal(err)
	}
	return witness.NewFinder(e)
}

// show formats a call for comparison: path and n come first, and the tool and the policy are left out.
func show(call lang.Call) string {
	call.Policy = ""
	path, n := call.Args.Get("path"), call.Args.Get("n")
	rest := call.Args.With("path", nil).With("n", nil).MemberList()
	first := []jsonval.Member{jsonval.Field("path", path), jsonval.Field("n", n)}
	call.Args = jsonval.NewObject(append(first, rest...)...)
	return strings.TrimPrefix(callfile.EncodeStep(lang.Step{Call: &call}).String(), `{"tool":"s.t","args":`)
}

func TestAllowedCall(t *testing.T) {
	const plain = `{"path":"/workspace/notes.txt","n":1`
	for conditions, want := range map[string]string{
		`tool: s.t`: plain + `}}`,
		`args: [{kind: path, path_glob: /srv/**}]`:                   `{"path":"/srv/example","n":1}}`,
		`args: [{arg: $.n, gt: 7.5}, {arg: $.n, lt: 9}]`:             `{"path":"/workspace/notes.txt","n":8}}`,
		`args: [{arg: $.to, email_domain: corp.example}]`:            plain + `,"to":["someone@corp.example"]}}`,
		`args: [{arg: $.mode, eq: read, not: true}]`:                 plain + `,"mode":"write"}}`,
		`args: [{kind: command, runs: git status}]`:                  plain + `,"command":"git status"}}`,
		`args: [{arg: $.note, regex: "^T-\\d+$"}]`:                   plain + `,"note":"T-1"}}`,
		`args: [{arg: $.note, glob: a*}, {arg: $.note, glob: "*z"}]`: plain + `,"note":"az"}}`,
		`args: [{arg: $.n, gt: 500}]`:                                ``,
		`args: [{kind: path, path_glob: "**/.ssh/id_rsa"}]`:          ``,
		`sequence: {after: [{tool: s.t}], within: 1m}`:               ``,
		`egress: {to: "*.corp.example", except: example.corp.example}`: plain +
			`,"url":"https://other.corp.example/"}}`,
		`caller: bot-*, surface: response`: plain + `},"surface":"response","caller":"bot-example"}`,
	} {
		call, ok := finder(t, "{id: r, verdict: allow, "+conditions+"}").AllowedCall("p", "s.t")
		if ok != (want != "") || ok && show(call) != want {
			t.Errorf("%s:\n got %s (%v)\nwant %s", conditions, show(call), ok, want)
		}
	}
}

func TestAnAllowedCallAvoidsEarlierRules(t *testing.T) {
	f := finder(t, `{id: a, verdict: deny, args: [{kind: path, path_glob: [/workspace/**, /srv/example]}]},
		{id: b, verdict: allow, args: [{kind: path, path_glob: /srv/*}], egress: {to: a.example, optional: true}}`)
	call, ok := f.AllowedCallWith("p", "s.t", schema.Keys("url"))
	if want := `{"path":"/srv/other","n":1,"url":"https://a.example/"}}`; !ok || show(call) != want {
		t.Errorf("got %s (%v), want %s", show(call), ok, want)
	}
}
