package lint_test

import (
	"strings"
	"testing"
)

func TestPlaceholdersAndExceptedPaths(t *testing.T) {
	path := func(verdict, clause string) string {
		return verdict + ", tool: files.read_file, args: [{arg: $.path, " + clause + "}]"
	}
	for _, c := range [][]string{
		{path("allow", `path_glob: "{{project}}/**", except: ["{{project}}/.git/**", "**/*.pem", "{{home}}/.aws/**"]`)},
		{path("deny", `path_glob: ["~/.ssh/**", "**/.env*"], except: ["**/*.pub", "{{home}}/.ssh/config"]`)},
		{path("deny", `path_glob: /w/a/**, except: /w, ancestors: true`)},
		{path("allow", "path_glob: docs/**")},
		{path("deny", `path_glob: "**/.ssh/**", except: ["**/config", "*.pub"]`), "^warning idle-exception.*`except: \\*.pub`"},
		{path("allow", `path_glob: "{{project}}/**", except: .git/**`), "^warning idle-exception"},
		{path("allow", `path_glob: /w/**, except: /etc/**`), "^warning idle-exception"},
		{path("deny", `path_glob: ["{{home}}/a/**", /w/*.k], except: ["{{home}}/**", "**/*.k"]`), "^warning broad-exception"},
		{path("allow", `path_glob: "{{project}}*/**"`), "^warning loose-match.*folders beside"},
		{path("allow", `glob: "{{project}}/*"`), `^warning loose-match.*\.\.`},
		{path("deny", `contains: "{{home}}"`), "^warning taken-literally.*placeholder"},
		{
			path("allow", `path_glob: "{{project}}/**"`) + "\n" + path("audit", `path_glob: "{{project}}/src/**"`),
			"^error shadowed-rule",
		},
		{path("allow", `path_glob: "{{project}}/**"`) + "\n" + path("audit", `path_glob: "{{home}}/src/**"`)},
		{path("deny", `path_glob: /w/**, except: "**/*.md"`) + "\n" + path("allow", `path_glob: /w/docs/**`)},
	} {
		expect(t, c[0], findings(t, rules(c[0]), catalog), c[1:]...)
	}
}

func TestFoldersThatACallHasOrLacks(t *testing.T) {
	caller := func(fields string) string {
		return "callers: {bot: {" + fields + "key_sha256: " + strings.Repeat("f", 64) + "}}\n"
	}
	const (
		inProject = `, args: [{kind: path, path_glob: "{{project}}/**"}]`
		relative  = ", args: [{kind: path, path_glob: src/**}]"
		server    = "servers: {s: {command: s, pinned: false}}\n"
		unpinned  = "unpinned-server"
	)
	trusted, untrusted := caller("trusted_client: true, "), caller("")
	for _, c := range [][]string{
		{rules("allow, tool: Read" + inProject)},
		{trusted + rules("allow, tool: Read"+inProject)},
		{untrusted + rules("allow, tool: Read"+inProject), "^warning missing-value.*no route.*permits nothing"},
		{untrusted + rules("deny, tool: Read"+inProject), "^warning missing-value.*every path may match"},
		{
			untrusted + rules(`allow, tool: Bash, args: [{kind: command, runs: ls, redirects: "{{project}}/out/**"}]`),
			"^warning missing-value",
		},
		{trusted + rules("allow, surface: response"+inProject), "^warning missing-value.*relay"},
		{server + untrusted + rules("allow, tool: s.*"+inProject), unpinned, "^info missing-value.*only on stdio"},

		{rules("allow, tool: Read" + relative), `^warning relative-pattern.*src/\*\*`},
		{rules("deny, tool: Read, args: [{kind: path, not: true, path_glob: src/**}]"), "^warning relative-pattern"},
		{rules(`deny, tool: Read, args: [{kind: path, path_glob: "**/*.k", except: a.k}]`), "^warning relative-pattern"},
		{rules("deny, tool: Read" + relative)},
		{rules("allow, tool: Read, surface: response" + relative)},
		{untrusted + rules("allow, tool: Read"+relative)},
		{server + rules("allow, tool: read"+relative), unpinned},
	} {
		expect(t, c[0], findings(t, c[0]), c[1:]...)
	}
}
