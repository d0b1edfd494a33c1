package diff_test

import (
	"strings"
	"testing"
)

func sqlClause(operand, more string) string {
	return "tool: s.send, args: [{arg: $.text, sql: {dialect: DIALECT, " + operand + "}" + more + "}]"
}

func allowSQL(operand string) string {
	return "default_verdict: deny, rules: [{id: a, verdict: allow, " + sqlClause(operand, "") + "}]"
}

func denySQL(operand string) string {
	return "guards: [{id: g, verdict: deny, " + sqlClause(operand, "") + "}]"
}

func TestEditsOfSQL(t *testing.T) {
	denyOthers := func(operand string) string {
		return "guards: [{id: g, verdict: deny, " + sqlClause(operand, ", not: true") + "}]"
	}
	beside := func(allowed, denied string) string {
		return allowSQL(allowed) + ", guards: [«{id: g, verdict: deny, " + sqlClause(denied, "") + "}¦»]"
	}
	cases := [][2]string{
		{denySQL(`tables: [«pay, staff¦pay»]`), "wider narrower FROM staff"},
		{denySQL(`tables: [«pay¦hr.pay»]`), `wider narrower FROM \w+\.pay`},
		{denySQL(`tables: [«pay¦PAY»]`), "same same"},
		{beside(`statements: select, tables: '"İl"'`, `tables: il`), "wider narrower"},
		{
			"default_verdict: deny, rules: [{id: a, verdict: allow, " + sqlClause("statements: select", "") +
				"}, {id: b, verdict: allow, " + sqlClause("statements: [update«¦, select»], tables: orders", "") + "}]",
			`wider narrower "text":"SELECT 1 FROM orders; UPDATE orders`,
		},
		{denySQL(`tables: ["«pay*¦pay_*»"]`), "wider narrower"},
		{denySQL(`tables: [pay]«¦, statements: delete»`), "wider narrower SELECT"},
		{denySQL(`statements: [«delete, ddl¦delete»]`), "wider narrower DROP"},
		{denySQL(`statements: [«delete, other¦delete»]`), "same same"},
		{denySQL(`functions: [«f, g¦f»]`), `wider narrower g\(`},
		{denySQL(`tables: [pay]«¦, functions: f»`), "wider narrower"},
		{
			"guards: [«{id: g, verdict: deny, " + sqlClause("tables: [a, b]", "") + "}¦{id: g, verdict: deny, " +
				sqlClause("tables: a", "") + "}, {id: h, verdict: deny, " + sqlClause("tables: b", "") + "}»]",
			"same same",
		},
		{
			"default_verdict: deny, rules: [{id: a, verdict: allow, " +
				sqlClause("tables: [«a, b¦a»], statements: delete", ", not: true") + "}]",
			"wider narrower DELETE FROM b",
		},
		{beside(`statements: select, tables: orders`, `tables: pay`), "same same"},
		{beside(`statements: select`, `statements: [delete, ddl]`), "same same"},
		{beside(`statements: select, tables: "report.*"`, `tables: "hr.*"`), "same same"},
		{beside(`statements: select, tables: "*"`, `tables: "hr.*"`), "wider narrower"}, // a table with no schema
		{beside(`statements: select, tables: "report.*"`, `tables: pay`), "wider narrower report.pay"},
		{beside(`statements: [select, other], tables: orders`, `tables: pay`), "wider narrower"},
		{allowSQL(`statements: select, tables: [orders«¦, pay»]`) + ", " + denySQL(`tables: pay`), "same same"},
		{allowSQL(`statements: [select«¦, delete»]`) + ", " + denySQL(`statements: delete`), "same same"},
	}
	for _, list := range []func(string) string{allowSQL, denyOthers} {
		cases = append(cases, [][2]string{
			{list(`statements: select, tables: [orders«¦, pay»]`), "wider narrower FROM pay"},
			{list(`statements: select, tables: [orders«¦, user»]`), "wider narrower user"},
			{list(`statements: select, tables: [«orders, pay¦pay, orders»]`), "same same"},
			{list(`statements: select, tables: ["report.*"«¦, report.daily»]`), "same same"},
			{list(`statements: select, tables: [«report.daily¦"report.*"»]`), "wider narrower FROM report.example"},
			{list(`statements: select, tables: [«orders¦"*.orders"»]`), `wider narrower \.orders`},
			{list(`statements: select, tables: [«orders¦pay»]`), "wider wider"},
			{list(`statements: select«, tables: orders¦»`), "wider narrower"},
			{list(`statements: [select«¦, insert»], tables: orders`), "wider narrower INSERT INTO orders"},
			{list(`statements: [select«¦, update»], tables: orders`), "wider narrower UPDATE orders"},
			{list(`statements: [select«¦, ddl»], tables: orders`), "wider narrower DROP TABLE orders"},
			{list(`statements: [select«¦, transaction»], tables: orders`), "wider narrower COMMIT"},
			{list(`statements: [select«¦, other»], tables: orders`), "wider narrower"},
			{list(`statements: select, tables: orders«¦, functions: my_rate»`), `wider narrower my_rate\(`},
			{list(`statements: select, functions: [«my_rate¦"my_*"»]`), `wider narrower my_example\(`},
			{list(`statements: select, functions: ["my_*"«¦, my_rate»]`), "same same"},
			{list(`statements: select, tables: orders`) + ", presets: [«ssrf¦»]", "wider narrower ssrf"},
		}...)
	}
	for _, dialect := range []string{"postgres", "mysql", "sqlite"} {
		for _, c := range cases {
			check(t, "policies: {p: {"+strings.ReplaceAll(c[0], "DIALECT", dialect)+"}}", catalog, c[1])
		}
		for _, other := range []string{"postgres", "mysql", "sqlite"} {
			if other == dialect {
				continue
			}
			for _, policy := range []string{allowSQL("statements: select, tables: orders"), denySQL("tables: pay")} {
				policy = strings.ReplaceAll(policy, "DIALECT", "«"+dialect+"¦"+other+"»")
				check(t, "policies: {p: {"+policy+"}}", catalog, "wider wider")
			}
		}
	}
}

func TestEditsOfLinks(t *testing.T) {
	allow := func(egress string) string {
		return "default_verdict: deny, rules: [{id: a, tool: s.send, verdict: allow, egress: {" + egress + "}}]"
	}
	deny := func(egress string) string {
		return "guards: [{id: g, tool: s.send, verdict: deny, egress: {" + egress + "}}]"
	}
	for _, c := range [][2]string{
		{allow(`arg: $.text, links: true, optional: true, to: [a.example«¦, b.example»]`), "wider narrower b.example"},
		{allow(`links: true, optional: true, to: ["*.a.example"«¦, x.a.example»]`), "same same"},
		{allow(`arg: $.text, links: true, to: a.example«¦, optional: true»`), "wider narrower"},
		{allow(`arg: $.text, to: a.example«¦, links: true»`), "wider wider"},
		{deny(`links: true, except: [a.example«¦, b.example»]`), "wider narrower b.example"},
		{deny(`links: true, to: [«"*.a.example"¦x.a.example»]`), "wider narrower"},
		{deny(`arg: $.text, except: a.example«¦, links: true»`), "wider wider"},
		{deny(`arg: $.text, to: a.example«¦, links: true»`), "wider wider"},
		{deny(`except: a.example«¦, links: true»`), "wider wider"},
	} {
		check(t, "policies: {p: {"+c[0]+"}}", catalog, c[1])
	}
}
