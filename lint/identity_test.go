package lint_test

import (
	"fmt"
	"strings"
	"testing"
)

// callers declares a caller for each "name: fields". One with no claims gets a key.
func callers(entries ...string) string {
	text := "callers:\n"
	for i, entry := range entries {
		name, fields, _ := strings.Cut(entry, ":")
		if !strings.Contains(fields, "claims") {
			fields = fmt.Sprintf("key_sha256: %s%02d,%s", strings.Repeat("f", 62), i, fields)
		}
		text += "  " + name + ": {" + fields + "}\n"
	}
	return text
}

func TestSubjectsAndClaims(t *testing.T) {
	const (
		read    = ", tool: files.read_file"
		ownTeam = read + `, args: [{arg: $.path, path_glob: "/teams/{{claims.team}}/**"}]`
		pay     = ", tool: files.pay, args: [{arg: "
	)
	keys, tokens := callers("bot:"), callers("staff: claims: {groups: staff}")
	both := callers("bot:", "staff: claims: {groups: staff}")
	for _, c := range [][]string{
		{tokens + rules("allow, claims: {groups: ops}"+ownTeam)},
		{both + rules("allow, claims: {groups: ops}"+ownTeam)},
		{keys + rules("allow, claims: {groups: ops}"+read), `^warning missing-claim.*\(bot\).*permits nothing`},
		{keys + rules("allow"+ownTeam), `^warning missing-claim.*\{\{claims.team\}\}`},
		{keys + rules("deny, except_claims: {groups: ops}"+read+"\nallow"+read), `^warning missing-claim.*in doubt`},
		{both + rules("allow, caller: bot"+ownTeam), `^warning missing-claim`},
		{both + rules("allow, except_caller: staff"+ownTeam), `^warning missing-claim`},
		{both + rules("deny, claims: {groups: temp}"+read+"\nallow"+read), `^info missing-claim.*every call of bot`},
		{both + rules("deny, except_caller: bot, claims: {groups: temp}"+read+"\nallow"+read)},
		{tokens + rules("allow, subject: ana, except_subject: a*"+read), "never-matches.*`subject` and `except_subject`"},
		{
			rules("allow, expires: 2030-01-01, during: {from: 2030-01-02, zone: UTC}" + read),
			"^error never-matches.*`during` and `expires`",
		},
		{
			tokens + rules("allow, tool: [read_file, pay, move_file]\ndeny, tool: files.*, claims: {groups: temp}"),
			"^warning masked-rule",
		},
		{rules("allow" + ownTeam), `^info missing-claim.*no agent is declared`},

		{keys + rules(`allow`+read+`, args: [{arg: $.path, path_glob: "/home/{{subject}}/**"}]`)},
		{keys + rules(`allow, subject: ["key:bot", ana@laptop]`+read)},
		{keys + rules("allow, subject: bot"+read), `^warning unknown-name.*did you mean "key:bot"`},
		{tokens + rules("allow, subject: bot"+read)},
		{keys + rules("allow, except_caller: bott"+read), `^warning unknown-name.*did you mean "bot"`},

		{tokens + rules(`allow, subject: "*@corp.example"`+read)},
		{tokens + rules(`allow, subject: "*corp.example"`+read), `^warning loose-match.*other domains`},
		{tokens + rules(`deny, except_subject: "*@corp*"`+read+"\nallow"+read), `^warning loose-match`},
		{tokens + rules(`deny, subject: "*corp.example"`+read+"\nallow"+read)},
		{tokens + rules(`allow, claims: {email: "*@corp.example"}`+read), `^warning taken-literally.*email`},
		{tokens + rules(`allow, claims: {email: "{{subject}}"}`+read), `^warning taken-literally`},
		{tokens + rules(`deny`+read+`, args: [{arg: $.path, contains: "{{subject}}"}]`), `^warning taken-literally`},
		{tokens + rules(`allow`+read+`, args: [{arg: $.path, glob: "/home/{{subject}}/*"}]`), `^warning loose-match.*\.\.`},
		{tokens + rules(`allow`+pay+`$.branch, glob: "{{subject}}*"}]`), `^warning loose-match.*start alike`},
		{tokens + rules(`allow`+pay+`$.branch, glob: "{{subject}}/*"}]`)},
		{tokens + rules(`allow`+pay+`$.mode, eq: "{{claims.mode}}"}, {arg: $.amount, eq: "{{claims.fee}}"}]`)},
	} {
		expect(t, c[0], findings(t, c[0], catalog), c[1:]...)
	}
}

func TestHeadersNeedAToken(t *testing.T) {
	server := `servers: {s: {url: "https://s.example", pinned: false, headers: {X-Team: "{{claims.team}}"}}}` +
		"\nobserve: true\n"
	expect(t, "keys", findings(t, server+callers("bot:")), "unpinned-server", "^warning missing-claim.*X-Team")
	expect(t, "tokens", findings(t, server+callers("bot: claims: {sub: bot}")), "unpinned-server")
}

func TestCallersThatShareTokens(t *testing.T) {
	const staff, ops = "a: claims: {groups: staff}", "b: claims: {groups: ops}"
	for _, c := range [][]string{
		{callers(staff, ops, "c: claims: {groups: hr}"), "^info ambiguous-caller: the callers a, b and c"},
		{callers(staff, ops+", priority: 1")},
		{callers(staff, ops+", role: member")},
		{callers(staff, ops+", role: developer"), `^warning agent-approver: an agent of caller "a"`},
		{callers(staff, "b: claims: {groups: ops, azp: console}, role: developer")},
		{callers("a: claims: {azp: app}", "b: claims: {groups: ops, azp: app}, role: developer"), "^warning agent-approver"},
		{callers("a: claims: {sub: bot}", ops+", role: developer")},
		{callers("a: claims: {client_id: a}", "b: claims: {client_id: b}")},
		{callers(staff, "b: claims: {groups: staff, site: x}"), `^warning ambiguous-caller: no token identifies caller "b"`},
		{callers(staff, "b: claims: {groups: staff, site: x}, priority: 200"), `^warning ambiguous-caller.*caller "b"`},
		{callers(staff, "b: claims: {groups: staff, site: x}, priority: 1")},
		{callers("a: claims: {groups: [staff, ops]}", ops), `^warning ambiguous-caller.*caller "b"`},
		{callers(`a: claims: {email: "*@corp.example"}`), "^warning taken-literally"},
	} {
		expect(t, c[0], findings(t, c[0]+"observe: true"), c[1:]...)
	}
}

func TestOnlyArgs(t *testing.T) {
	const move = "allow, tool: files.move_file, args: [{arg: $.source, path_glob: /w/**}]"
	const copyTool = `s=[{"name":"get","inputSchema":{"type":"object","required":["namespace"],"properties":{
		"namespace":{"type":"string"},"allNamespaces":{"type":"boolean"},"path":{"type":"string"},"file":{"type":"string"}}}}]`
	const get = "allow, tool: s.get, args: [{arg: $.namespace, eq: a}, {arg: $.path, path_glob: /w/**}]"
	for _, c := range [][]string{
		{"allow, tool: files.read_file, only_args: [path]"},
		{"allow, tool: files.read_file, only_args: [path, haed]", `^error unknown-arg.*did you mean "head"`},
		{"allow, tool: files.read_file, only_args: [path, encoding]", `^warning unknown-arg`},
		{"allow, tool: files.read_file, only_args: path, args: [{arg: $.head, lt: 9}]", "never-matches.*`\\$.head lt 9`"},
		{"allow, tool: files.read_file, only_args: path, args: [{arg: $.head, lt: 9, optional: true}]"},
		{"allow, tool: files.read_file, only_args: path, args: [{arg: $.head, exists: false}]"},
		{move + ", only_args: [source]", `^error unlisted-arg.*destination of files.move_file`},
		{"allow, tool: [files.read_file, files.pay], only_args: [path]", `^warning unlisted-arg.*amount of files.pay`},
		{"allow, tool: files.*, only_args: [path]"},
		{get, `unchecked-arg.*\$.file`, `unchecked-arg.*allNamespaces`},
		{get + ", only_args: [namespace, path]"},
		{get + ", only_args: [namespace, path, allNamespaces]", `unchecked-arg.*allNamespaces`},
		{"deny, tool: s.get, args: [{arg: $.allNamespaces, eq: true}]\n" + get, `unchecked-arg.*\$.file`},
		{
			"deny, tool: s.get, during: {days: sun, zone: UTC}, args: [{arg: $.allNamespaces, eq: true}]\n" +
				get + ", only_args: [namespace, path, allNamespaces]",
			`unchecked-arg.*allNamespaces`,
		},
	} {
		expect(t, c[0], findings(t, rules(c[0]), catalog, copyTool), c[1:]...)
	}
}
