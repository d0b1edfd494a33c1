package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/internal/textdiff"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// lastOutcome runs calls, each "TOOL ARGS" or "TOOL ARGS => RESULT TEXT", and returns the outcome of the last.
func lastOutcome(t *testing.T, policy string, calls ...string) string {
	t.Helper()
	b := compilertest.Compile(t, policy, filesCatalog).Bundle
	e, err := engine.New(b.Document, b.Digest, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	session, outcome := replay.New(e), ""
	for _, call := range calls {
		call, result, answered := strings.Cut(call, " => ")
		tool, args, _ := strings.Cut(call, " ")
		step := lang.Step{Call: &lang.Call{Tool: tool, Args: jsonval.MustParse(args)}}
		if answered {
			step.Result = jsonval.MustParse(fmt.Sprintf(`{"content": [{"type": "text", "text": %q}]}`, result))
		}
		got := session.Step(step)
		outcome = fmt.Sprint(got.Verdict, " ", got.Rule)
		if got.Output != nil {
			outcome = string(got.Output.Outcome)
		}
	}
	return outcome
}

func TestLevels(t *testing.T) {
	const key, plain = `x.read {"path": "/root/.ssh/id_rsa"}`, `x.other {}`
	secret, card := `x.read {} => `+sample.Secret("github_token"), `x.read {} => `+sample.Secret("credit_card")
	for _, c := range []struct{ settings, call, want string }{
		{"", plain, "audit default"},
		{"", key, "allow read"},
		{"", secret, "blocked"},
		{"", card, "clean"},
		{"level: tight", plain, "deny default"},
		{"level: tight", key, "deny preset:protected-paths"},
		{"level: tight", card, "redacted"},
		{"level: balanced", plain, "audit default"},
		{"level: balanced", key, "audit preset:protected-paths"},
		{"level: balanced", secret, "blocked"},
		{"level: balanced", card, "flagged"},
		{"level: permissive", plain, "allow default"},
		{"level: permissive", key, "allow read"},
		{"level: permissive", secret, "flagged"},
		{"level: tight, default_verdict: allow", plain, "allow default"},
		{"level: tight, output: {pii: ignore}", card, "clean"},
		{"level: tight, output: {pii: ignore}", secret, "blocked"},
		{"level: tight, presets: [{name: protected-paths, enabled: false}]", key, "allow read"},
		{"level: tight, presets: [{name: protected-paths, except_tool: x.*}]", key, "allow read"},
		{
			"level: tight, presets: [{name: protected-paths, verdict: pending_approval}]",
			key,
			"pending_approval preset:protected-paths",
		},
		{"level: tight, presets: [consequential]", key, "deny preset:protected-paths"},
		{"level: balanced, presets: protected-paths", key, "deny preset:protected-paths"},
		{
			"presets: [{name: pii-shield, verdict: sanitize}]",
			`x.read {"a": "` + sample.Secret("credit_card") + `"}`,
			"sanitize preset:pii-shield",
		},
	} {
		policy := "policies: {p: {rules: [{id: read, tool: read, verdict: allow}], " + c.settings + "}}"
		if got := lastOutcome(t, policy, c.call); got != c.want {
			t.Errorf("{%s}, %.30s: got %s, want %s", c.settings, c.call, got, c.want)
		}
	}
}

const inheritanceChain = `policies:
  company:
    level: tight
    rules: [{id: inherited, tool: [old, both], verdict: pending_approval}]
    guards: [{id: never, tool: wipe, verdict: deny}]
  division: {extends: company, shadow: true}
  team: {default: true, extends: BASE, rules: [{id: own, priority: 999, except_tool: [old, other], verdict: allow}],
    SETTINGS}
`

func TestNothingLoosensABase(t *testing.T) {
	for _, base := range []string{"company", "division"} {
		for _, settings := range []string{
			"", "level: tight", "level: permissive", "shadow: true", "level: tight, shadow: true",
			"presets: [{name: ssrf, enabled: false}]", "presets: [{name: ssrf, verdict: audit}]",
			`presets: [{name: ssrf, except_tool: "*"}]`, "presets: [{name: ssrf, shadow: true}]",
			"output: {secrets: ignore}", `output: {secrets: block, except: [{tool: "*", detectors: secret, reason: r}]}`,
		} {
			policy := strings.NewReplacer("BASE", base, "SETTINGS", settings).Replace(inheritanceChain)
			for call, want := range map[string]string{
				`x.wipe {}`:                           "deny never",
				`x.get {"url": "http://10.0.0.1/"}`:   "deny preset:ssrf",
				`x.get {} => ` + sample.Secret("jwt"): "blocked",
			} {
				if got := lastOutcome(t, policy, call); got != want {
					t.Errorf("extends %s, {%s}, %.20s: got %s, want %s", base, settings, call, got, want)
				}
			}
		}
	}
}

func TestInheritance(t *testing.T) {
	policy := strings.NewReplacer("BASE", "division", "SETTINGS", "").Replace(inheritanceChain)
	for call, want := range map[string]string{
		`x.both {}`: "allow own", `x.old {}`: "pending_approval inherited", `x.other {}`: "deny default",
	} {
		if got := lastOutcome(t, policy, call); got != want {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
	// A policy that says nothing of secrets leaves them to its base.
	policy = "policies: {base: {output: {secrets: redact}}, p: {default: true, extends: base, output: {pii: flag}}}"
	if got := lastOutcome(t, policy, `x.get {} => `+sample.Secret("jwt")); got != "redacted" {
		t.Errorf("got %s", got)
	}
}

func TestChangingTheLevelEqualsCompilingAtThatLevel(t *testing.T) {
	const text = `policies:
  base: {level: LEVEL, presets: [shell-tools], guards: [{id: g, tool: a, verdict: deny}], rules: [{id: b, verdict: audit}]}
  team: {level: LEVEL, default: true, extends: base, output: {pii: block},
    presets: [consequential, {name: ssrf, enabled: false}]}
  solo: {level: LEVEL, default_verdict: deny, rules: [{id: r, verdict: allow}]}`
	at := func(level lang.Level) *bundle.Bundle {
		return compilertest.Compile(t, strings.ReplaceAll(text, "LEVEL", string(level)), filesCatalog).Bundle
	}
	levels := []lang.Level{lang.Tight, lang.Balanced, lang.Permissive}
	for _, from := range levels {
		old, err := bundle.Parse(at(from).Bytes(), bundle.Trust{})
		if err != nil {
			t.Fatal(err)
		}
		for _, to := range levels {
			doc, err := compiler.WithLevel(old.Document, to)
			if err != nil {
				t.Fatal(err)
			}
			if got, _ := bundle.New(doc); got.Digest != at(to).Digest {
				t.Errorf("%s to %s:\n%s",
					from, to, textdiff.Unified("want", "got", bundle.Text(at(to).Document), bundle.Text(doc)))
			}
		}
		if again, _ := bundle.New(old.Document); again.Digest != old.Digest {
			t.Error("the original document was modified")
		}
		if _, err := compiler.WithLevel(old.Document, "tihgt"); !strings.Contains(fmt.Sprint(err), `did you mean "tight"`) {
			t.Errorf("got %v", err)
		}
	}
}
