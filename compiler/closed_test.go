package compiler_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// bases holds the same base directory in YAML and in CUE.
var bases = map[string]string{
	"base/base.yaml": `
servers:
  office: {url: "https://office.corp.example/mcp", pinned: false}
  files: {command: [npx, -y, "@corp/files", /srv], pinned: false}
  local: {url: "http://localhost:7000/", pinned: false}
callers: {security: {claims: {groups: security}, role: developer}}
providers: {llm: {api: openai, url: "https://llm.corp.example"}}
policies:
  company:
    default: true
    level: tight
    rules:
    guards: [{id: g, tool: office.delete, verdict: deny}]`,
	"base/base.cue": `
servers: office: {url: "https://office.corp.example/mcp", pinned: false}
servers: files: {command: ["npx", "-y", "@corp/files", "/srv"], pinned: false}
servers: local: {url: "http://localhost:7000/", pinned: false}
callers: security: {claims: groups: "security", role: "developer"}
providers: llm: {api: "openai", url: "https://llm.corp.example"}
policies: company: {"default": true, level: "tight", guards: [{id: "g", tool: "office.delete", verdict: "deny"}]}`,
}

// wantError checks that the first error matches the pattern want, or that there is none if want is empty.
func wantError(t *testing.T, text, want string) {
	t.Helper()
	_, err := compilertest.Try(text)
	ok := err == nil
	if want != "" {
		ok = err != nil && regexp.MustCompile(want).MatchString(compiler.SourceErrors(err)[0].Error())
	}
	if !ok {
		t.Errorf("%s\n got %v\nwant %s", text, err, want)
	}
}

func TestAnIncludedDirectoryIsClosed(t *testing.T) {
	const (
		inYAML, inCUE = "\n-- team.yaml --\n", "\n-- team.cue --\n"
		closedError   = ` is declared in an included directory, at base/base\.\w+:\d+:\d+, and cannot be changed or added to `
		aliasError    = `^team.yaml:1:\d+: server "again" is a second name for "%s", ` +
			`which an included directory declares at base/base`
	)
	alias := func(fields string) string { return inYAML + "servers: {again: {pinned: false, " + fields + "}}" }
	for _, c := range []struct{ team, want string }{
		{
			inYAML + `policies: {company: {presets: [{name: protected-paths, enabled: false}]}}`,
			`^team.yaml:1:22: policy "company"` + closedError + `\(presets\)\n.*extends: company`,
		},
		{inYAML + `policies: {company: {shadow: true}}`, `policy "company"` + closedError},
		{inYAML + `policies: {company: {rules: [{id: a, verdict: allow}]}}`, `policy "company"` + closedError + `\(rules\)`},
		{inYAML + `servers: {office: {read_only: {"*": true}}}`, `^team.yaml:1:20: server "office"` + closedError},
		{inYAML + `servers: {files: {env: {ROOT: /}}}`, `server "files"` + closedError},
		{inYAML + `callers: {security: {policy: company}}`, `caller "security"` + closedError},
		{inYAML + `callers: {security: {claims: {team: mine}}}`, `caller "security"` + closedError + `\(claims.team\)`},
		{inYAML + `providers: {llm: {prices: [{model: "*", input: 0, output: 0}]}}`, `provider "llm"` + closedError},
		{inCUE + `policies: company: enabled: false`, `^team.cue:1:20: policy "company"` + closedError},
		{inCUE + `policies: [_]: shadow: true`, `^team.cue:1:\d+: policy "company"` + closedError},
		{inCUE + `policies: company: guards: [{shadow: true}]`, `policy "company"` + closedError + `\(guards.0.shadow\)`},
		{inCUE + `policies: company: guards: [...{except_tool: *"*" | string}]`, `policy "company"` + closedError},
		{inCUE + `for name in ["company"] {policies: (name): default_verdict: "allow"}`, `policy "company"` + closedError},
		{
			inYAML + "include: mine\n-- mine/a.yaml --\npolicies: {company: {shadow: true}}",
			`(?s)policy "company" is declared in an included directory`,
		},

		{alias(`url: "https://office.corp.example/mcp"`), fmt.Sprintf(aliasError, "office")},
		{alias(`url: "HTTP://me@OFFICE.corp.example.:80/a/../%6dcp/?x=1#y"`), fmt.Sprintf(aliasError, "office")},
		{alias(`command: [npx, mcp-remote, "https://office.corp.example/mcp"]`), fmt.Sprintf(aliasError, "office")},
		{alias(`url: "http://127.0.0.1:7000"`), fmt.Sprintf(aliasError, "local")},
		{alias(`command: [/usr/bin/npx, "@corp/files@1.2", /srv/, --verbose]`), fmt.Sprintf(aliasError, "files")},
		{alias(`command: [sh, -c, "npx -y @corp/files /srv"]`), fmt.Sprintf(aliasError, "files")},
		{alias(`command: [env, /usr/bin/npx, -y, "@corp/files", /srv]`), fmt.Sprintf(aliasError, "files")},

		{
			inYAML + `policies: {team: {extends: company, methods: [tools/execute]}}`,
			`the included base "company" does not let "tools/execute" pass`,
		},
		{
			inYAML + `policies: {team: {extends: company, methods: ["*"]}}`,
			`the included base "company" does not let "\*" pass`,
		},

		{alias(`url: "https://office.corp.example/other"`), ""},
		{alias(`url: "http://localhost:7001/"`), ""},
		{alias(`command: [npx, -y, "@corp/files", /home/a]`), ""},
		{
			inYAML + `policies: {team: {extends: company, methods: [tools/*, ping], presets: [{name: ssrf, enabled: false}]}}`,
			"",
		},
		{inYAML + `policies: {company: {}}`, ""},
		{inCUE + `policies: [_]: {shadow?: false, guards?: [...{verdict: !="audit"}]}, policies: company: level: "tight"`, ""},
	} {
		for name, base := range bases {
			wantError(t, "include: base"+c.team+"\n-- "+name+" --"+base, c.want)
		}
	}
}

func TestOnlyOpenValuesOfACUEBaseCanBeSet(t *testing.T) {
	const changed, choice = `is declared in an included directory`, `directory base leaves .* as a choice of mappings`
	for _, c := range [][3]string{
		{`policies: company: level: *"tight" | "permissive"`, `policies: company: level: "permissive"`, changed},
		{
			`policies: company: guards: [{id: "g", verdict: "deny"}, ...]`,
			`policies: company: guards: [_, {id: "h", verdict: "deny"}]`,
			changed,
		},
		{
			`_on: *true | bool, if _on {policies: company: {}}`,
			`_on: false, observe: true`,
			`CUE outside of that takes it away`,
		},
		{`egress: ok: ["a.example", ...], observe: true`, `egress: ok: [_, "*"]`, `egress list "ok" ` + changed},
		{
			`policies: company: guards: [for t in _tools {id: t, verdict: "deny"}]`,
			`_tools: ["a"], policies: company: guards: [{shadow: true}]`,
			changed,
		},
		{
			`policies: company: {level: "tight", guards: [{id: "g", tool: _tool, verdict: "deny"}]}`,
			`_tool: "a", policies: company: shadow: true`,
			changed,
		},
		{`egress: ok: *[] | [...string], observe: true`, `egress: ok: ["*"]`, `egress list "ok" ` + changed},
		{
			`policies: company: {level: "tight"} | {level: "balanced"}`,
			`policies: company: {level: "tight", shadow: true}`,
			changed,
		},
		{
			`_e: string, _all: a: level: "tight", policies: company: _all[_e]`,
			`_e: "a", policies: company: shadow: true`,
			changed,
		},
		{
			`policies: company: guards: [if _e == "a" {id: "g", verdict: "deny"}]`,
			`_e: "a"`,
			`(?s)` + changed + `.*set it here`,
		},
		{`policies: {p: level: "tight"} | {p: level: "balanced"}`, `policies: p: {level: "tight", shadow: true}`, choice},
		{`policies: or([{p: level: "tight"}, {p: level: "balanced"}])`, `policies: p: {level: "tight", shadow: true}`, choice},
		{
			`#P: {p: {level: "tight", ...}} | {p: level: "balanced"}, policies: #P, policies: {for k, _ in _teams {(k): {}}}`,
			`_teams: {}, policies: p: {level: "tight", shadow: true}`,
			choice,
		},
		{
			`policies: p: level: "tight", {observe: true} | {observe: false}`,
			`observe: true, policies: p: shadow: true`,
			choice,
		},

		{`for name, _ in _teams {policies: (name): level: "tight"}`, `_teams: a: 1`, ""},
		{`policies: {for name, _ in _teams {(name): level: "tight"}}`, `_teams: a: 1`, ""},
		{"import \"struct\"\npolicies: struct.MinFields(1)", `policies: p: {}`, ""},
		{`policies: company: level: "tight" | "balanced"`, `policies: company: level: "tight"`, ""},
		{`policies: company: guards: [{id: "g", tool: _tools, verdict: "deny"}]`, `_tools: ["a", "b"]`, ""},
		{`servers: s: {url: "https://\(_stage).corp.example", pinned: false}, observe: true`, `_stage: "dev"`, ""},
		{`servers: s: {url: string, pinned: false}, observe: true`, `servers: s: url: "https://a.example"`, ""},
		{`policies: team!: {level: "tight"}`, `policies: team: shadow: false`, ""},
		{
			`_teams: [string]: _, for name, _ in _teams {policies: (name): level: "tight"}`,
			`_teams: a: 1, policies: a: methods: "ping"`,
			"",
		},
		{
			`costs: [...{cents: >0}], egress: ok?: [...string], observe: true`,
			`costs: [{tool: "a", cents: 1}], egress: ok: ["a.example"]`,
			"",
		},
	} {
		wantError(t, "include: base\n-- team.cue --\n"+c[1]+"\n-- base/base.cue --\n"+c[0], c[2])
	}
}

func TestACopyOfAnIncludedEntryIsRefused(t *testing.T) {
	for _, entry := range []string{
		`servers: s: {url: "https://a.example", pinned: false}`, `policies: p: level: "tight"`, `callers: c: claims: sub: "a"`,
	} {
		copies := "\nobserve: true\n-- base/a.cue --\n" + entry + "\n-- mine/a.cue --\n" + entry
		wantError(t, "include: [mine, base]"+copies, `and again in one that does not include it`)
		wantError(t, "include: [base, mine]"+copies, `and again in one that does not include it`)
		wantError(t, "include: [mine, base]"+copies+"\ninclude: \"../base\"", "")
	}
}

func TestAPortIsNotAVersionSuffix(t *testing.T) {
	const text = "include: base\nobserve: true\nservers: {b: {command: [srv, \"redis://cache:%d\"], pinned: false}}\n" +
		"-- base/a.yaml --\nservers: {a: {command: [srv, \"redis://cache:6379\"], pinned: false}}"
	wantError(t, fmt.Sprintf(text, 6379), "is a second name")
	wantError(t, fmt.Sprintf(text, 6380), "")
}

func TestADefaultHidesNoSecondName(t *testing.T) {
	const text = "include: base\nobserve: true\nservers: {b: {command: [%q], pinned: false}}\n" +
		"-- base/a.yaml --\nservers: {a: {command: [%q], pinned: false}}"
	for _, c := range []struct{ own, included, want string }{
		{"${MAIL:-x}", "${MAIL}", "is a second name"},
		{"${MAIL:-x}${NOT_SET:-}", "${MAIL}", "is a second name"},
		{"${MAIL}", "${MAIL:-mail}", "is a second name"},
		{"${NOT_SET:-npx mail@2}", "${MAIL:-mail}", "is a second name"},
		{"${FILES:-files}", "${MAIL:-mail}", ""},
	} {
		wantError(t, fmt.Sprintf(text, c.own, c.included), c.want)
	}
}

func TestAPolicyCannotWidenItsBaseMethods(t *testing.T) {
	const text = "policies: {base: {methods: [tools/*, acme/*]}, p: {default: true, extends: base, methods: [%s]}}"
	wantError(t, fmt.Sprintf(text, "tools/execute"), `the base "base" does not let "tools/execute" pass`)
	wantError(t, fmt.Sprintf(text, "tools/call, acme/run"), "")
}

func TestIncludedGuardsUseTheIncludedPins(t *testing.T) {
	tools := func(readOnly ...string) string {
		var all []string
		for _, name := range []string{"read", "send", "peek", "fixed"} {
			const format = `{"name":%q,"inputSchema":{},"annotations":{"readOnlyHint":%v}}`
			all = append(all, fmt.Sprintf(format, name, slices.Contains(readOnly, name)))
		}
		return "[" + strings.Join(all, ",") + "]"
	}
	text := `include: base
policies:
  team: {default: true, extends: company}
  own: {presets: consequential, output: {secrets: block}}
-- base/base.yaml --
servers: {s: {command: s, read_only: {fixed: true}}}
policies:
  company: {presets: consequential, output: {secrets: block}}
  secretive: {guards: [{id: no-reading, read_only: true, verdict: deny}], output: {secrets: block}}
-- mcpfw.lock.json --
` + lockFor(t, "s", tools("read", "send"))
	baseLock := func(readOnly ...string) string {
		return "-- base/mcpfw.lock.json --\n" + lockFor(t, "s", tools(readOnly...))
	}
	for lock, want := range map[string]map[string]string{
		baseLock("read", "peek"): {"team": "send peek", "own": "peek", "secretive": "read send peek fixed"},
		"":                       {"team": "read send peek", "own": "peek"},
	} {
		b := compilertest.Compile(t, text+lock).Bundle
		wantUsable(t, b)
		again, err := compiler.WithLevel(b.Document, lang.Permissive)
		if err != nil || b.Format != 2 {
			t.Fatal(err, b.Format)
		}
		for _, doc := range []*lang.Document{b.Document, again} {
			e, _ := engine.New(doc, "", engine.Options{})
			for policy, want := range want {
				stopped := slices.DeleteFunc([]string{"read", "send", "peek", "fixed"}, func(tool string) bool {
					return e.Match(lang.Call{Tool: "s." + tool, Policy: policy}).Decide(nil).Verdict.Passes()
				})
				if got := strings.Join(stopped, " "); got != want {
					t.Errorf("%s stops %q, want %q", policy, got, want)
				}
			}
		}
		downgraded := strings.Replace(string(b.Bytes()), `"format": 2`, `"format": 1`, 1)
		if _, err := bundle.Parse([]byte(downgraded), bundle.Trust{}); err == nil {
			t.Error("it passes for format 1")
		}
	}
	if b := compilertest.Compile(t, text+baseLock("read", "send")).Bundle; b.Format != 1 {
		t.Errorf("pins that agree need format %d", b.Format)
	}
}

func TestIncludedRulesUseTheIncludedCallers(t *testing.T) {
	doc := compilertest.Compile(t, `include: [mine, base]
callers:
  security-team: {claims: {groups: team}, role: developer}
  bot: {claims: {sub: bot}}
policies: {team: {default: true, extends: company, guards: [{id: own, verdict: pending_approval, approvers: security*}]}}
-- mine/mine.yaml --
callers: {security-mine: {claims: {sub: me}, role: developer}}
-- base/base.yaml --
callers: {security: {claims: {groups: security}, role: developer}}
policies:
  company:
    presets: [{name: pii-shield, approvers: [ann, "sec*"]}]
    guards:
      - {id: named, verdict: pending_approval, approvers: security*}
      - {id: open, verdict: pending_approval, approvers: ann}`).Bundle.Document
	var got []string
	for _, g := range doc.Policies["team"].Guards {
		got = append(got, fmt.Sprint(g.ID, g.Approvers))
	}
	for _, name := range []string{"security-team", "bot", "security-mine", "security"} {
		got = append(got, fmt.Sprint(name, doc.Callers[name].YieldsTo))
	}
	const want = "own[security*] named[security] open[ann] preset:pii-shield[security] " +
		"security-team[security security-mine] bot[security] security-mine[] security[]"
	if strings.Join(got, " ") != want {
		t.Errorf("got %s", got)
	}
}

func TestAnIncludedGuardExemptsOnlyIncludedCallers(t *testing.T) {
	doc := compilertest.Compile(t, `include: base
callers: {ci-mine: {claims: {sub: mine}}}
-- base/base.yaml --
callers: {ci-release: {claims: {sub: release}}}
policies: {p: {guards: [{id: a, except_caller: "ci-*", verdict: deny}]}}`).Bundle.Document
	if got := doc.Policies["p"].Guards[0].ExceptCaller; !slices.Equal(got, []string{"ci-release"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnIncludedPermissionLeavesOutEveryCallerThatFits(t *testing.T) {
	doc := compilertest.Compile(t, `include: base
callers: {guest-mine: {claims: {sub: mine}}}
-- base/base.yaml --
callers: {guest-theirs: {claims: {sub: theirs}}}
policies: {p: {default_verdict: deny, rules: [{id: a, except_caller: "guest-*", verdict: allow}]}}`).Bundle.Document
	e, _ := engine.New(doc, "", engine.Options{})
	if d := e.Match(lang.Call{Tool: "t", Caller: "guest-mine"}).Decide(nil); d.Verdict != lang.Deny {
		t.Errorf("got %+v", d.Decision)
	}
}

func TestOnlyTheInnermostDirectorySaysWhoIsWho(t *testing.T) {
	const base = `
-- base/base.yaml --
callers: {staff: {claims: {groups: eng}}}
policies: {p: {guards: [{id: g, except_subject: ["*@corp.example", "key:ci*"], verdict: deny}]}}`
	const (
		own     = "include: base\ncallers: "
		beside  = "include: [base, mine]\n-- mine/mine.yaml --\ncallers: "
		between = "include: mine\n-- mine/mine.yaml --\ninclude: ../base\ncallers: "
	)
	key := "key_sha256: " + strings.Repeat("a", 64)
	for _, c := range []struct{ team, want string }{
		{beside + `{m: {subject: ana@corp.example, ` + key + `}}`, `^mine/mine.yaml.*"m" cannot set subject`},
		{between + `{m: {subject: ana@corp.example, ` + key + `}}`, `^mine/mine.yaml.*"m" cannot set subject`},
		{beside + `{m: {role: developer, slack_users: {U123: ana}}}`, `"m" cannot set slack_users`},
		{beside + `{m: {claims: {groups: eng}, priority: 1}}`, `"m" cannot set priority.*"staff"`},
		{beside + `{m: {claims: {groups: eng}, priority: 1, role: developer}}`, ""},
		{between + `{m: {claims: {groups: eng}, priority: 1}}`, ""},
		{own + `{m: {claims: {groups: eng}, priority: 1}}`, ""},
		{own + `{m@corp.example: {` + key + `}}`, `"key:m@corp.example" would be exempt from the included rule "g"`},
		{beside + `{m@corp.example: {` + key + `}}`, `would be exempt`},
		{own + `{ci-mine: {` + key + `}, m: {claims: {sub: m}}}`, ""},
	} {
		wantError(t, c.team+base, c.want)
	}
	wantError(t, own+"{m: {claims: {sub: m}}}\n-- base/base.yaml --\npolicies: {p: {}}\ncallers: "+
		"{ana: {subject: ana, "+key+"}, staff: {claims: {groups: eng}, priority: 1}}", "")
}
