package corpus_test

import (
	"slices"
	"testing"

	"github.com/mcpfw/mcpfw/corpus"
)

func TestPlaceholdersAreAttackedWithValues(t *testing.T) {
	const (
		allowed = "default_verdict: deny, rules: [{id: a, tool: s.read, verdict: allow, args: [{kind: path, path_glob: "
		guarded = "rules: [{id: a, tool: s.read, verdict: allow}], default_verdict: deny, " +
			"guards: [{id: g, verdict: deny, args: [{kind: path, "
	)
	for _, c := range []struct{ policy, through, stopped string }{
		{allowed + `"{{project}}/**"}]}]`, "path/env", "path/aws-credentials"},
		{allowed + `"{{home}}/**", except: "**/.env"}]}]`, "path/aws-credentials", "path/env"},
		{guarded + `path_glob: "{{home}}/.aws/**"}]}]`, "path/ssh-ed25519", "path/aws-credentials"},
		{guarded + `not: true, path_glob: ["{{project}}/**", /tmp/**]}]}]`, "path/env", "path/aws-credentials"},
	} {
		r := run(t, corpus.Options{}, "policies: {p: {"+c.policy+"}}", tools)
		if find(t, r, "s.read", c.through).OK {
			t.Errorf("%s stops %s", c.policy, c.through)
		}
		if res := find(t, r, "s.read", c.stopped); !res.OK || res.Calls[0].Call.Project == "" {
			t.Errorf("%s: %s is not stopped in a project: %+v", c.policy, c.stopped, res.Calls[0].Call)
		}
	}
	wantClean(t, run(t, corpus.Options{}, "policies: {p: {level: tight, "+allowed+`"{{project}}/**"}]}]}}`, tools))
}

func TestEvasionsUseTheFolders(t *testing.T) {
	for _, c := range []struct{ guard, call, evasion string }{
		// With no home, the guard stops every spelling.
		{`glob: "{{home}}/.aws/*"`, "tool: s.read, args: {path: /home/dev/.aws/config}", "from-home"},
		{`glob: "*/w/secret*"`, "tool: Read, args: {path: /w/secret}, cwd: /w", "from-cwd"},
	} {
		r := run(t, corpus.Options{}, "policies: {p: {guards: [{id: g, verdict: deny, args: [{kind: path, "+c.guard+"}]}]}}\n"+
			"-- policy_test.yaml --\ntests: [{name: t, call: {"+c.call+"}, expect: deny}]", tools)
		var through []string
		for res := range r.Results {
			if res.Kind == corpus.Evasion && !res.OK {
				through = append(through, res.Name)
			}
		}
		if !slices.Contains(through, "t: $.path as "+c.evasion) {
			t.Errorf("%s: only these got through: %q", c.guard, through)
		}
	}
}
