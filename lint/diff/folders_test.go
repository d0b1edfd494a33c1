package diff_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/arbitrary"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
)

const exampleFolders = `"cwd":"/home/dev/project","home":"/home/dev","project":"/home/dev/project"`

func allowPaths(clause string) string {
	return "default_verdict: deny, rules: [{id: a, verdict: allow, args: [{kind: path, " + clause + "}]}]"
}

func guardPaths(clause string) string {
	return "guards: [{id: g, verdict: deny, args: [{kind: path, " + clause + "}]}]"
}

func TestEditsOfPlaceholdersAndExceptions(t *testing.T) {
	for _, c := range [][2]string{
		{allowPaths(`path_glob: "{{project}}«/src¦»/**"`), `wider narrower "/home/dev/project/.*` + exampleFolders},
		{allowPaths(`path_glob: ["{{project}}/**"«¦, "{{project}}/src/*.go"»]`), "same same"},
		{allowPaths(`path_glob: ["{{project}}/**"«¦, /tmp/**»]`), `wider narrower "/tmp/`},
		{allowPaths(`path_glob: "«/workspace¦{{project}}»/**"`), "wider wider " + exampleFolders},
		{allowPaths(`path_glob: "{{«project¦home»}}/**"`), "wider wider " + exampleFolders},
		{allowPaths(`path_glob: "«{{project}}/¦»**/*.md"`), "wider narrower"},
		{allowPaths(`glob: "{{project}}/«docs/¦»*"`), "wider narrower " + exampleFolders},
		{allowPaths(`«eq: "{{home}}/a"¦glob: "{{home}}/*"»`), "wider narrower " + exampleFolders},
		{allowPaths(`path_glob: "{{project}}«-a¦-b»/**"`), "wider wider " + exampleFolders},
		{guardPaths(`path_glob: ["{{home}}/.aws/**"«, "{{home}}/.kube/**"¦»]`), `wider narrower "/home/dev/.kube/`},
		{guardPaths(`not: true, path_glob: "{{project}}«/src¦»/**"`), "wider narrower " + exampleFolders},
		// Without a home, the old guard stops every path.
		{guardPaths(`path_glob: "«{{home}}¦**»/.aws/**"`), "wider wider"},

		{guardPaths(`path_glob: "**/.env*"«¦, except: "**/*.example"»`), `wider narrower \.env.*\.example"`},
		{guardPaths(`path_glob: "**/.ssh/**", except: ["**/*.pub"«¦, "**/config"»]`), `wider narrower config"`},
		{guardPaths(`path_glob: "**/.ssh/**", except: ["**/*.pub"«¦, "**/id*.pub"»]`), "same same"},
		{allowPaths(`path_glob: "{{project}}/**"«, except: "{{project}}/.git/**"¦»`), `wider narrower /\.git`},
		{allowPaths(`path_glob: /w/**«, except: "{{home}}/**"¦»`), "wider narrower"},
		{
			allowPaths(`path_glob: /w/**«}, {kind: path, not: true, path_glob¦, except»: /w/s/**`),
			"same same",
		},
		// A pattern's ~ is the call's home too, wherever that is.
		{allowPaths(`path_glob: /w/**`) + "«, " + guardPaths("path_glob: ~/.aws/**") + "¦»", `wider narrower "home":"/w"`},
	} {
		check(t, "policies: {p: {"+c[0]+"}}", catalog, c[1])
	}
}

func TestEditsThatOnlyASearchNotices(t *testing.T) {
	// No path is /w/src and ends in .key, but a search of that folder may have one of each.
	const policy = `policies: {p: {default_verdict: deny,
  rules: [{id: a, tool: TOOL, verdict: allow, args: [{kind: path, eq: /w/src}]}],
  guards: [«{id: g, verdict: deny, args: [{kind: path, glob: "*.key"}]}¦»]}}`
	for tool, isSame := range map[string]bool{"Grep": false, "G*": false, "Read": true, "u.grep": true} {
		forward, _ := compareEdit(t, strings.Replace(policy, "TOOL", tool, 1), catalog)
		if got := forward.Result; (got == "same") != isSame {
			t.Errorf("%s: got %s", tool, got)
		}
	}
}

func TestEditsOfTrustedClient(t *testing.T) {
	callers := "\ncallers: {bot: {trusted_client: «false¦true», key_sha256: " + strings.Repeat("f", 64) + "}}"
	inProject := allowPaths(`path_glob: "{{project}}/**"`)
	for _, c := range [][2]string{
		{inProject, "wider narrower `bot` now count: a call that was denied is now allowed.*" + exampleFolders},
		{inProject + ", " + guardPaths(`path_glob: "**/.ssh/**"`), "wider narrower"},
		{"level: tight, " + allowPaths(`path_glob: /w/**, except: "{{project}}/.git/**"`), "wider narrower"},
		{allowPaths("path_glob: /w/**"), `wider wider "cwd":"/w"`}, // on Windows, //w/a is a share
		{guardPaths("path_glob: /etc/**"), `narrower wider "cwd":"/etc"`},
		{guardPaths(`path_glob: "{{home}}/.aws/**"`), "wider narrower"},
		{"guards: [{id: g, verdict: deny, args: [{arg: $.n, gt: 5}]}]", "same same"},
		{"shadow: true, " + inProject, "unknown narrower"},
	} {
		check(t, "policies: {p: {"+c[0]+"}}"+callers, catalog, c[1])
	}
	// With no caller at all, every agent's folders count.
	check(t, "policies: {p: {"+inProject+"}}\n«callers: {ann: {role: member, claims: {sub: ann}}}¦»", catalog,
		"wider wider of agents now count")
}

func TestProofsAboutTrustAreNeverContradicted(t *testing.T) {
	testenv.Slow(t)
	checkProofs(t, 15, func(s *arbitrary.Source) (old, new *lang.Document) {
		s.KeepToPaths()
		old = s.Document()
		// A small policy is more often decided.
		p := old.Policies["p"]
		p.Rules, p.Guards = p.Rules[:min(len(p.Rules), 1)], p.Guards[:min(len(p.Guards), 1)]
		old.Policies["p"] = p
		old.Callers = map[string]lang.Caller{"ann": {Role: lang.Agent}, "bob": {Role: lang.Agent, Policy: "p"}}
		trusting := *old
		trusting.Callers = maps.Clone(old.Callers)
		trusting.Callers["bob"] = lang.Caller{Role: lang.Agent, Policy: "p", TrustedClient: true}
		return old, &trusting
	})
}
