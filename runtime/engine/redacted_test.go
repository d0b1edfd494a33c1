package engine_test

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

func TestAMarkerIsNotWrittenBack(t *testing.T) {
	expand := strings.NewReplacer(
		"READ", `"tool": "Read", "result": {"text": "card number: CARD"}`,
		"WRITE", `"tool": "Write", "args": {"file_path": "a", "content": "[redacted:credit_card]"}`,
	).Replace
	runScenarios(t, []scenario{
		{"for a day after a redacted result, and for that caller", `
policies: {p: {level: tight, rules: [{id: all, verdict: allow}]}}`, expand(`
WRITE => allow all
READ => allow all redacted
WRITE => deny output:redacted
WRITE, "run": "another" => deny output:redacted
WRITE, "caller": "bob" => allow all
"tool": "Write", "args": {"file_path": "a", "content": "a"} => allow all
"tool": "files.read", "args": {"path": "a", "new": "[redacted:credit_card]"} => allow all
WRITE, "wait": "23h59m" => deny output:redacted
WRITE, "wait": "1m" => allow all`)},

		{"no approval releases it", `
policies: {p: {output: {pii: redact}, rules: [{id: ask, tool: Write, verdict: pending_approval}]}}`, expand(`
READ => audit default redacted
WRITE, "approve": true => deny output:redacted`)},

		{"a blocked result has no markers", `
policies: {p: {output: {pii: block}}}`, expand(`
READ => audit default blocked
WRITE => audit default`)},

		{"shadow mode only records it", `
policies: {base: {}, p: {default: true, extends: base, shadow: true, output: {pii: redact}}}`, expand(`
READ => audit default clean
WRITE => audit output:redacted would deny output:redacted`)},

		{"what a base redacts is enforced in shadow mode", `
policies: {base: {output: {pii: redact}}, p: {default: true, extends: base, shadow: true}}`, expand(`
READ => audit default redacted
WRITE => deny output:redacted`)},
	})
}

func TestOnlyTheWriteOfAMarkerReadsHistory(t *testing.T) {
	e := load(t, "policies: {p: {output: {pii: redact}}}", engine.Options{})
	for args, want := range map[string]bool{
		`{"file_path": "a", "old_string": "a", "new_string": "b"}`:               false,
		`{"file_path": "a", "old_string": "[redacted:iban]", "new_string": "b"}`: false,
		`{"file_path": "a", "old_string": "a", "new_string": "[redacted:iban]"}`: true,
	} {
		if keys := e.Match(lang.Call{Tool: "Edit", Args: jsonval.MustParse(args)}).Keys(); len(keys) > 0 != want {
			t.Errorf("%s has %d keys", args, len(keys))
		}
	}
}
