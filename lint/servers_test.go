package lint_test

import (
	"fmt"
	"strings"
	"testing"
)

const allowAll = "policies: {p: {rules: [{id: all, verdict: allow}]}}\n"

func toolsNamed(server string, names ...string) string {
	for i, name := range names {
		names[i] = fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name)
	}
	return server + "=[" + strings.Join(names, ",") + "]"
}

func TestNamesThatClientsRefuse(t *testing.T) {
	x, other := func(n int) string { return strings.Repeat("x", n) }, toolsNamed("z", "t")
	expect(t, "52", findings(t, allowAll, toolsNamed("db", x(48)), other))
	expect(t, "53", findings(t, allowAll, toolsNamed("db", x(49)), other), `^warning long-tool-name.* 53 characters;`)
	expect(t, "63", findings(t, allowAll, toolsNamed("db", x(59), x(50)), other), `63 characters \(and 1 more`)
	expect(t, "one server", findings(t, allowAll, toolsNamed("db", x(52))))
	expect(t, "one server, 53", findings(t, allowAll, toolsNamed("db", x(53))), `^warning long-tool-name`)
	expect(t, "dots", findings(t, allowAll, toolsNamed("db", "a.b", "c/d", "e-f"), other),
		`^warning invalid-tool-name: clients see db.a.b as db__a.b \(and 1 more`)
	expect(t, "replaced", findings(t, allowAll, toolsNamed("db", "a.b", "a_b"), other),
		`^warning tool-name-collision: clients call both db.a.b and db.a_b db__a_b`, `^warning invalid-tool-name`)

	const denied = "policies: {p: {rules: [{id: no, tool: db.a.b, verdict: deny}, {id: all, verdict: allow}]}}\n"
	expect(t, "denied", findings(t, denied, toolsNamed("db", "a.b", "a_b"), other))
	expect(t, "the first of three denied", findings(t, denied, toolsNamed("db", "a.b", "a/b", "a_b"), other),
		`^warning tool-name-collision: clients call both db.a/b and db.a_b`, `^warning invalid-tool-name`)
	const waived = "policies: {p: {rules: [{id: all, verdict: allow, nolint: {invalid-tool-name: replaced}}]}}\n"
	expect(t, "waived", findings(t, waived, toolsNamed("db", "a.b"), other))
	const forApps = `db=[{"name":"a.b","inputSchema":{},"_meta":{"ui":{"visibility":["app"]}}}]`
	expect(t, "only for apps", findings(t, allowAll, forApps))
}

func TestFloatingVersion(t *testing.T) {
	server := func(fields string) string { return "servers: {db: {" + fields + "}}\n" + allowAll }
	pins := toolsNamed("db", "t")
	expect(t, "latest", findings(t, server("command: [npx, -y, db@latest]"), pins), `^warning floating-version.* db@latest`)
	expect(t, "exact", findings(t, server("command: [npx, -y, db@1.2.3]"), pins))
	expect(t, "not pinned", findings(t, server("command: [npx, db], pinned: false")), `^warning unpinned-server`)
	expect(t, "disabled", findings(t, server("command: [npx, db], enabled: false"), pins))
}
