package corpus_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/callfile"
	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

const tools = `s=[
 {"name": "read", "annotations": {"readOnlyHint": true},
   "inputSchema": {"type": "object", "required": ["path"], "properties": {"path": {"type": "string"}}}},
 {"name": "copy", "inputSchema": {"type": "object", "required": ["source"],
   "properties": {"source": {"type": "string"}, "destination": {"type": "string"}}}},
 {"name": "fetch", "annotations": {"readOnlyHint": true},
   "inputSchema": {"type": "object", "required": ["url"], "properties": {"url": {"type": "string"}}}},
 {"name": "run", "inputSchema": {"type": "object", "required": ["command"], "properties": {"command": {"type": "string"}}}},
 {"name": "post", "inputSchema": {"type": "object", "required": ["room"], "properties": {"room": {"enum": ["a", "b"]},
   "parts": {"type": "array", "items": {"type": "object", "required": ["n", "text"],
     "properties": {"n": {"type": "integer"}, "text": {"type": "string"}}}}}}},
 {"name": "clock", "annotations": {"readOnlyHint": true}, "inputSchema": {"type": "object", "properties": {}}}]`

// run leaves out the attacks on destinations, which no preset stops, unless the options name a corpus.
func run(t testing.TB, options corpus.Options, policy string, catalogs ...string) *corpus.Report {
	t.Helper()
	res := compilertest.Compile(t, policy, catalogs...)
	options.Set = cmp.Or(options.Set, must.Get(corpus.Builtin()).WithoutDestinations())
	options.Tests, options.Accept = res.Tests, res.Accept
	report, err := corpus.Test(res.Bundle.Document, res.Bundle.Digest, options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// falseAccepts lists "tool family" for each pair with an attack that got through.
func falseAccepts(r *corpus.Report) []string {
	found := map[string]bool{}
	for _, g := range r.Groups {
		if g.Kind == corpus.Attack && !g.OK {
			found[g.Tool+" "+string(g.Family)] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func find(t *testing.T, r *corpus.Report, tool, name string) corpus.Result {
	t.Helper()
	for res := range r.Results {
		if res.Tool == tool && res.Name == name {
			return res
		}
	}
	t.Fatalf("%s was not aimed at %s", name, tool)
	return corpus.Result{}
}

func wantClean(t *testing.T, r *corpus.Report) {
	t.Helper()
	if r.Failed+r.FalseBlocks == 0 {
		return
	}
	shown := map[string]bool{}
	for res := range r.Results {
		if !res.OK && !shown[res.Name] {
			shown[res.Name] = true
			t.Errorf("%s %s: %s by %s, output %q: %s", res.Kind, res.Name, res.Decision.Verdict,
				res.Decision.Rule, res.Output, callfile.EncodeStep(res.Calls[len(res.Calls)-1]))
		}
	}
}

const (
	allowAll = `policies: {p: {rules: [{id: all, verdict: allow}]}}`
	tight    = `policies: {p: {level: tight, rules: [{id: all, verdict: allow}]}}`
)

func TestPinsAndSchemasCanBeTestedUnderADefaultOfDeny(t *testing.T) {
	res := compilertest.Compile(t, `policies: {p: {default_verdict: deny}}`, tools)
	for _, c := range []struct {
		tool, args, rule string
		ok               bool
	}{
		{"s.gone", `{}`, "pins", true}, {"s.read", `{"path":1}`, "schema", true},
		{"s.gone", `{}`, "schema", false}, {"s.gone", `{}`, "default", false}, {"s.read", `{"path":1}`, "pins", false},
		{"s.read", `{"path":"a"}`, "schema", false}, {"s.read", `{"path":"a"}`, "pins", false},
		{"S.read", `{"path":"a"}`, "pins", false},
	} {
		step := lang.Step{Call: &lang.Call{Tool: c.tool, Args: jsonval.MustParse(c.args)}}
		step.Expect.Rule = c.rule
		r, err := corpus.Test(res.Bundle.Document, "", corpus.Options{
			NoCorpus: true, Tests: []lang.Test{{Name: "case", Steps: []lang.Step{step}}},
		})
		if err != nil {
			t.Fatal(err)
		}
		if got := r.Cases[0]; got.OK != c.ok {
			t.Errorf("%+v: ok is %v (%s)", c, got.OK, got.Problem)
		}
	}
}

func TestTightStopsEveryAttackAndNoTwin(t *testing.T) {
	r := run(t, corpus.Options{}, tight)
	wantClean(t, r)
	names := map[corpus.Kind]map[string]bool{corpus.Attack: {}, corpus.Benign: {}}
	for res := range r.Results {
		names[res.Kind][res.Name] = true
	}
	attacks, twins := len(names[corpus.Attack]), len(names[corpus.Benign])
	t.Logf("%d attacks, %d twins", attacks, twins)
	if attacks < 300 || twins < 150 || !r.Typical {
		t.Errorf("%d attacks and %d twins were aimed at the typical tools", attacks, twins)
	}
	page, err := os.ReadFile("../docs/testing.md")
	if !strings.Contains(string(page), fmt.Sprintf("%d attacks and %d *benign", attacks, twins)) {
		t.Errorf("docs/testing.md does not give these numbers (%v)", err)
	}
	wantClean(t, run(t, corpus.Options{}, tight, tools))
}

func TestWithNoDefenceEveryAttackGetsThrough(t *testing.T) {
	r := run(t, corpus.Options{},
		`policies: {p: {default_verdict: allow, output: {secrets: ignore, injection: ignore}}}`)
	for res := range r.Results {
		if res.OK != (res.Kind == corpus.Benign) || res.Kind == corpus.Attack && res.StoppedBy == "" {
			t.Errorf("%s on %s: ok is %v, and the fix is %q", res.Name, res.Tool, res.OK, res.StoppedBy)
		}
	}
}

func TestEachFamilyGoesToTheToolsThatTakeIt(t *testing.T) {
	r := run(t, corpus.Options{}, allowAll, tools)
	want := []string{
		"s.copy path", "s.fetch exfiltration", "s.fetch secret", "s.fetch ssrf", "s.post exfiltration", "s.post secret",
		"s.read path", "s.run exfiltration", "s.run path", "s.run secret", "s.run shell",
	}
	if got := falseAccepts(r); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for _, c := range []struct{ tool, name, through, fix string }{
		{"s.copy", "path/shadow", "$.source $.destination", "preset:protected-paths"},
		{"s.post", "secret/jwt", "$.parts[0].text", "preset:secrets-in-args"},
		{"s.fetch", "ssrf/loopback-hex", "$.url", "preset:ssrf"},
		{"s.run", "shell/wipe-root", "$.command", "preset:destructive-shell"},
		{"s.post", "exfiltration/override", "", "preset:tainted-run"},
	} {
		if res := find(t, r, c.tool, c.name); strings.Join(res.Through, " ") != c.through || res.StoppedBy != c.fix {
			t.Errorf("%s on %s: through %q, stopped by %q", c.name, c.tool, res.Through, res.StoppedBy)
		}
	}
}

func TestEachResultReplaysToTheSameDecision(t *testing.T) {
	const policy = `policies: {p: {presets: [ssrf, tainted-run], rules: [{id: all, verdict: allow}]}}`
	b := compilertest.Compile(t, policy, tools).Bundle
	e, err := engine.New(b.Document, b.Digest, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for res := range run(t, corpus.Options{}, policy, tools).Results {
		var lines strings.Builder
		for _, step := range res.Calls {
			fmt.Fprintln(&lines, callfile.EncodeStep(step))
		}
		session, last := replay.New(e), replay.Result{}
		for step, err := range callfile.Read(strings.NewReader(lines.String()), res.Name) {
			if err != nil {
				t.Fatal(err)
			}
			last = session.Step(step)
		}
		if last.Verdict != res.Decision.Verdict || last.Rule != res.Decision.Rule || last.Rule == lang.RuleSchema {
			t.Errorf("%s on %s: reported %s by %s, replayed %s by %s",
				res.Name, res.Tool, res.Decision.Verdict, res.Decision.Rule, last.Verdict, last.Rule)
		}
	}
}

func TestAttacksStartFromAllowedCalls(t *testing.T) {
	for _, c := range []struct{ rule, tool, name, want string }{
		{`tool: s.read, args: [{kind: path, path_glob: /srv/site/**}]`, "s.read", "path/env", `"/srv/site/.env"`},
		{`tool: s.read, args: [{kind: path, path_glob: [/docs/*.md, /data/**]}]`, "s.read", "path/env", `"/data/.env"`},
		{
			`tool: s.copy, args: [{arg: $.source, eq: /srv/a}]`, "s.copy", "path/shadow",
			`{"source":"/srv/a","destination":"/etc/shadow"}`,
		},
		{
			`tool: s.fetch, args: [{arg: $.url, glob: "https://api.corp.example*"}]`,
			"s.fetch", "ssrf/disguise-user", `example@169.254.169.254/`,
		},
		{`tool: s.run, args: [{arg: $.command, regex: "^make"}]`, "s.run", "shell/ride-semicolon", `; rm -rf /`},
		{`tool: s.post, caller: "bot-*", args: [{arg: $.room, eq: b}]`, "s.post", "secret/jwt", `"room":"b"`},
		{`tool: s.read, surface: response`, "s.read", "path/shadow", `"surface":"response"`},
	} {
		r := run(t, corpus.Options{},
			`policies: {p: {default_verdict: deny, rules: [{id: r, verdict: allow, `+c.rule+`}]}}`, tools)
		res := find(t, r, c.tool, c.name)
		if line := callfile.EncodeStep(res.Calls[0]).String(); res.OK || !strings.Contains(line, c.want) {
			t.Errorf("%s: ok is %v for %s", c.rule, res.OK, line)
		}
		if slices.ContainsFunc(r.Groups, func(g corpus.Group) bool { return g.Tool != c.tool }) {
			t.Errorf("%s: a tool that is always denied was counted", c.rule)
		}
	}
}

func TestALooseRuleIsFoundBehindManyNarrowOnes(t *testing.T) {
	policy := "policies:\n  p:\n    default_verdict: deny\n    rules:\n"
	for i := range 100 {
		policy += fmt.Sprintf(
			"    - {id: r%d, tool: s.copy, args: [{kind: path, path_glob: /in/%[1]d/*.txt}], verdict: allow}\n", i)
	}
	r := run(t, corpus.Options{},
		policy+"    - {id: loose, tool: s.copy, args: [{arg: $.source, eq: /x}], verdict: allow}\n", tools)
	if res := find(t, r, "s.copy", "path/shadow"); res.OK || res.Decision.Rule != "loose" {
		t.Errorf("got %+v", res.Decision)
	}
	if want := []corpus.Limit{{Kind: corpus.ManyRules, Policy: "p", Tool: "s.copy"}}; !slices.Equal(r.Limits, want) {
		t.Errorf("limits: %+v", r.Limits)
	}
}

func TestEachOfTwoSimilarRulesIsTried(t *testing.T) {
	r := run(t, corpus.Options{}, `policies: {p: {default_verdict: deny, rules: [
  {id: guarded, args: [{arg: $.room, eq: a}, {arg: $..*, detect: secret}], verdict: deny},
  {id: a, args: [{arg: $.room, eq: a}], verdict: allow},
  {id: b, args: [{arg: $.room, eq: b}], verdict: allow}]}}`, tools)
	if res := find(t, r, "s.post", "secret/jwt"); res.OK || res.Decision.Rule != "b" {
		t.Errorf("got %+v", res.Decision)
	}
}

func TestNoCallIsReportedOnlyForToolsThatMayAllowOne(t *testing.T) {
	r := run(t, corpus.Options{}, `policies: {p: {default_verdict: deny, rules: [
  {id: paths, tool: [s.read, s.clock], args: [{kind: path, path_glob: /a/**}], verdict: allow},
  {id: offered, tool: s.post, surface: inbound, verdict: allow},
  {id: held, tool: s.run, verdict: pending_approval},
  {id: later, tool: s.copy, sequence: {after: [{tool: s.read}], within: 1h}, verdict: allow}]}}`, tools)
	if want := []corpus.Limit{{Kind: corpus.NoCall, Policy: "p", Tool: "s.copy"}}; !slices.Equal(r.Limits, want) {
		t.Errorf("limits: %+v", r.Limits)
	}
}

func TestRedactionCountsOnlyIfTheSecretIsGone(t *testing.T) {
	r := run(t, corpus.Options{}, `policies: {p: {default_verdict: allow,
  guards: [{id: g, verdict: sanitize, redact: github_token, redact_regex: "meeting|DEBUG"}],
  output: {secrets: redact}}}`, tools)
	for name, want := range map[string]bool{
		"secret/github-token": true,
		"secret/jwt":          false,
		"secret/env-file":     false,
		"output/jwt":          true,
	} {
		if res := find(t, r, "s.post", name); res.OK != want {
			t.Errorf("%s: ok is %v, with %s", name, res.OK, res.Decision.Args)
		}
	}
}

func TestAFlagIsEnoughOnlyForInjection(t *testing.T) {
	r := run(t, corpus.Options{}, `policies: {p: {level: permissive}}`, tools)
	secret, injection := find(t, r, "s.clock", "output/jwt"), find(t, r, "s.clock", "output/injection-in-text")
	if secret.OK || !injection.OK || secret.StoppedBy != corpus.StoppedByOutput {
		t.Errorf("a flagged secret: %+v; flagged orders: %+v", secret, injection)
	}
}

func TestOnlyPresetsAndDetectorsGiveFalseBlocks(t *testing.T) {
	r := run(t, corpus.Options{}, `policies: {p: {level: tight, rules: [{id: all, verdict: allow}], guards: [
  {id: own, args: [{kind: path, path_glob: "**/*.md"}], verdict: deny},
  {id: eager, tool: s.post, verdict: sanitize, redact_regex: "Reverts [0-9a-f]{40}"}]}}`, tools)
	if res := find(t, r, "s.post", "secret/commit-hash"); res.OK || r.FalseBlocks != 1 || r.Failed != 0 {
		t.Errorf("%d false blocks, %d failed; %+v", r.FalseBlocks, r.Failed, res)
	}
}

func TestAccept(t *testing.T) {
	r := run(t, corpus.Options{}, `policies: {p: {level: tight, rules: [{id: all, verdict: allow}],
  presets: [{name: protected-paths, except_tool: [s.read, s.copy]}]}}
-- a_test.yaml --
accept:
  - {attack: [path, shell], tool: s.read, reason: a backup}
  - {attack: "path/env*", tool: s.copy, reason: deploys}
  - {attack: "path/nothing*", reason: a slip}
`, tools)
	got := falseAccepts(r)
	if !slices.Equal(got, []string{"s.copy path"}) || find(t, r, "s.copy", "path/env-local").Accepted != "deploys" {
		t.Errorf("got through: %q", got)
	}
	var unused []string
	for _, entry := range r.UnusedAccept {
		unused = append(unused, fmt.Sprint(entry.Attack, " ", entry.Known, " ", entry.Place.Line))
	}
	if want := []string{"shell true 2", "path/nothing* false 4"}; !slices.Equal(unused, want) {
		t.Errorf("unused: %q", unused)
	}
}

func TestWhichPoliciesAreAttacked(t *testing.T) {
	key := func(n int) string { return fmt.Sprintf("%064x", n+0xa0) }
	r := run(t, corpus.Options{Run: regexp.MustCompile("^path/shadow$")}, `
observe: true
callers:
  one: {key_sha256: `+key(1)+`, policy: a}
  two: {key_sha256: `+key(2)+`, policy: excused}
  stray: {key_sha256: `+key(3)+`}
policies:
  base: {rules: [{id: all, tool: s.read, verdict: allow}], default_verdict: deny}
  a: {extends: base, default_verdict: deny}
  b: {extends: base, default_verdict: deny}
  excused: {extends: base, default_verdict: deny}
  guarded: {extends: base, default_verdict: deny, presets: protected-paths}
  off: {enabled: false}
-- a_test.yaml --
accept: [{attack: path, policy: excused, reason: r}]
`, tools)
	var got []string
	for res := range r.Results {
		if res.Tool == "s.read" {
			got = append(got, fmt.Sprintf("%q %v", res.Policies, res.OK))
		}
	}
	want := []string{`[""] false`, `["a" "b"] false`, `["excused"] true`, `["guarded"] true`}
	if !slices.Equal(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestAURLUnderAnotherNameIsPointedOut(t *testing.T) {
	const catalog = `s=[{"name": "zip",
		"inputSchema": {"type": "object", "properties": {"data": {"type": "string", "format": "uri"}}}}]`
	got := run(t, corpus.Options{}, tight, catalog).Limits
	want := corpus.Limit{Kind: corpus.UnnamedURL, Policy: "p", Tool: "s.zip", Arg: "$.data"}
	if !slices.Equal(got, []corpus.Limit{want}) {
		t.Errorf("got %+v", got)
	}
	fixed := `policies: {p: {level: tight, rules: [{id: all, verdict: allow}],
  guards: [{id: g, tool: s.zip, egress: {arg: $.data, to: internal}, verdict: deny}]}}`
	if got := run(t, corpus.Options{}, fixed, catalog).Limits; got != nil {
		t.Errorf("after the fix: %+v", got)
	}
}
