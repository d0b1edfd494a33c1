package engine_test

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

func TestEachActionOnSecrets(t *testing.T) {
	password := sample.Core("sensitive_key")
	settings := `{"Db": {"Password": "` + password + `"}}`
	results := []*jsonval.Value{
		fileResult("environment:\n  - POSTGRES_PASSWORD=" + password),
		fileResult("postgres://app:" + password + "@db/app"),
		fileResult(settings),
		// The text comes first, so the scan has found sensitive_key before it reaches the member.
		fileResult(settings).With("structuredContent", jsonval.MustParse(settings)),
		fileResult("DB_PASSWORD=" + password + "\nTOKEN=" + sample.Secret("github_token")),
	}
	const (
		auto       = "redacted redacted redacted blocked blocked"
		blocked    = "blocked blocked blocked blocked blocked"
		exceptKeys = "except: [{tool: t, detectors: sensitive_key, reason: r}]"
	)
	withBase := func(base, own string) string {
		return "{base: {output: {" + base + "}}, p: {default: true, extends: base, output: {" + own + "}}}"
	}
	for policies, want := range map[string]string{
		"{p: {}}":                                    auto,
		"{p: {level: tight}}":                        auto,
		"{p: {level: balanced}}":                     auto,
		"{p: {output: {secrets: block}}}":            blocked,
		"{p: {output: {secrets: redact}}}":           "redacted redacted redacted redacted redacted",
		"{p: {output: {" + exceptKeys + "}}}":        "clean redacted clean clean blocked",
		withBase("secrets: block", "secrets: auto"):  blocked,
		withBase("secrets: auto", "secrets: block"):  blocked,
		withBase("secrets: auto", "secrets: redact"): auto,
		withBase("secrets: redact", "secrets: auto"): auto,
	} {
		e := load(t, "policies: "+policies, engine.Options{})
		var got []string
		for _, result := range results {
			in := e.Inspect(lang.Call{Tool: "t"}, result)
			got = append(got, string(in.Outcome))
			if in.Outcome == lang.Redacted && strings.Contains(in.Value.String(), password) {
				t.Errorf("%s delivers %s", policies, in.Value)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\n got %s\nwant %s", policies, got, want)
		}
	}
}

// The first release blocked by default, and its bundles may leave that unsaid.
func TestAnOmittedActionOnSecretsStillBlocks(t *testing.T) {
	for _, output := range [][]lang.Output{nil, {{PII: lang.Flag}}} {
		doc := *load(t, "policies: {p: {}}", engine.Options{}).Document()
		p := doc.Policies["p"]
		p.Output = output
		doc.Policies = map[string]lang.Policy{"p": p}
		e, err := engine.New(&doc, "", engine.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if in := e.Inspect(lang.Call{Tool: "t"}, fileResult(sample.Secret("url_password"))); in.Outcome != lang.Blocked {
			t.Errorf("with %v, the result is %s", output, in.Outcome)
		}
	}
}
