package lint_test

import (
	"fmt"
	"testing"
)

const crmCatalog = `crm=[
	{"name":"get_contact","annotations":{"readOnlyHint":true},
		"inputSchema":{"type":"object","required":["id"],"properties":{"id":{"type":"string"}}},
		"outputSchema":{"type":"object","properties":{"contact":{"type":"object",
			"properties":{"email":{"type":"string"},"phone":{"type":"string"},"notes":{"type":"string"}}}}}},
	{"name":"read_file","annotations":{"readOnlyHint":true},
		"inputSchema":{"type":"object","required":["path"],"properties":{"path":{"type":"string"}}},
		"outputSchema":{"type":"object","properties":{"content":{"type":"string"}}}},
	{"name":"search","inputSchema":{"type":"object","required":["query"],"properties":{"query":{"type":"string"}}}},
	{"name":"send","inputSchema":{"type":"object","required":["to"],
		"properties":{"to":{"type":"string"},"body":{"type":"string"}}}}]`

const (
	knownRecipients = `{id: known, tool: crm.send, args: [{arg: $.to, trusted: true}], verdict: allow}`
	unknownGuard    = `{id: unknown, tool: crm.send, args: [{arg: $.to, trusted: true, not: true}], verdict: deny}`
	reading         = `{id: reads, tool: [crm.get_*, crm.read_*, crm.search], verdict: allow}`
	allCalls        = `rules: [{id: all, verdict: allow}]`
)

func TestEntriesOfTrust(t *testing.T) {
	for _, c := range [][]string{
		{`{prompt: true}, {tool: crm.get_contact, fields: [$..email, $.contact.phone]}`},
		{`{read_only: true, fields: $..email}`},
		{`{tool: crm.search, fields: ["$[*]", $.message.to]}`},
		{`{tool: crm.get_contcat, fields: $..email}`, `^error unknown-tool.*did you mean "crm.get_contact"`},
		{`{tool: crm.get_*, except_tool: crm.nothing, fields: $..email}`, `^error unknown-tool`},
		{`{tool: crm.search, fields: $..*}`, `^warning loose-trust.*every text`},
		{`{tool: crm.search, fields: ["$.hits[*].email_body"]}`, `^warning loose-trust.*free text`},
		{`{tool: crm.search, fields: ["$..comments[*]"]}`, `^warning loose-trust.*free text`},
		{`{tool: crm.get_contact, fields: $.contact.*}`, `^warning loose-trust.*"notes"`},
		{`{tool: crm.*, fields: $..email}`, `^warning loose-trust.*results of crm.send, which may write`},
		{`{tool: crm.send, read_only: false, fields: $.id}`},
		{`{tool: crm.send, read_only: true, fields: $.id}`, `^warning idle-trust.*fits no pinned tool`},
		{`{tool: crm.get_contact, fields: $..emial}`, `^warning unknown-field.*did you mean "email"`},
		{`{tool: crm.get_contact, fields: $.email}`, `^warning unknown-field`},
		{`{tool: crm.read_file, fields: $..email}`}, // the file may be JSON
	} {
		text := fmt.Sprintf("policies: {p: {default_verdict: deny, trust: [%s], rules: [%s, %s]}}", c[0], knownRecipients,
			reading)
		expect(t, c[0], findings(t, text, crmCatalog), c[1:]...)
	}
}

func TestTheScopeOfTrust(t *testing.T) {
	const (
		prompt   = "trust: [{prompt: true}]"
		asks     = "default_verdict: deny, rules: [" + knownRecipients + ", " + reading + "]"
		guards   = "guards: [" + unknownGuard + "], " + allCalls
		extends  = "default: true, extends: base"
		ourOwn   = `{id: ours, tool: crm.send, args: [{arg: $.to, email_domain: corp.example}], verdict: allow}`
		orOthers = `{id: others, tool: crm.send, verdict: audit, ` +
			`args: [{arg: $.to, email_domain: corp.example, or_trusted: true}]}`
	)
	for _, c := range [][]string{
		{"p: {" + asks + "}", `^warning missing-trust`},
		{"p: {" + guards + "}", `^warning missing-trust`},
		{"p: {" + prompt + ", " + allCalls + "}", `^warning idle-trust`},
		{"base: {" + asks + "}, p: {" + extends + ", " + prompt + "}"},
		{"base: {" + prompt + "}, p: {" + extends + ", " + asks + "}"},
		{"base: {" + prompt + ", " + guards + "}, p: {" + extends + "}"},
		{
			"base: {" + guards + "}, p: {" + extends + ", " + prompt + "}",
			`^warning missing-trust.*does not go by`, `^warning idle-trust`,
		},
		{"base: {" + asks + "}, p: {default: true, " + allCalls + "}", `^info missing-trust`},
		{
			"p: {default_verdict: deny, trust: [{tool: crm.search, fields: $..email}], rules: [" + knownRecipients +
				", {id: no, verdict: deny}]}",
			`^warning idle-trust.*lets no such call through`,
		},
		{"p: {" + prompt + ", rules: [" + ourOwn + ", " + orOthers + ", " + reading + "]}"},
		{
			"p: {" + prompt + ", rules: [" + orOthers + ", " + ourOwn + ", " + reading + "]}",
			`^error shadowed-rule: rule "ours"`,
		},
		{"base: {rules: [" + ourOwn + ", " + orOthers + ", " + reading + "]}, p: {" + extends + ", " + prompt + "}"},
	} {
		expect(t, c[0], findings(t, "policies: {"+c[0]+"}", crmCatalog), c[1:]...)
	}
}

func TestHiding(t *testing.T) {
	for _, c := range [][]string{
		{`{tool: crm.get_contact, fields: [$..phone], detectors: [email]}`},
		{`{tool: crm.*, fields: [$..dob]}`},
		{`{tool: crm.get_kontact, fields: [$..phone]}`, `^error unknown-tool`},
		{`{tool: crm.get_contact, fields: [$..phone, $..dob]}`, `^warning unknown-field.*\$\.\.dob is not in the outputSchema`},
	} {
		expect(t, c[0], findings(t, "policies: {p: {output: {hide: ["+c[0]+"]}, "+allCalls+"}}", crmCatalog), c[1:]...)
	}
}

func TestSanitizeThatIsMeantForAResult(t *testing.T) {
	const misplaced = `^warning misplaced-sanitize`
	for _, c := range [][]string{
		{`id: g, tool: crm.get_contact, redact: [email]`, misplaced + ".*no free text"},
		{`id: g, tool: crm.search, redact_regex: ['"phone":\s*"[^"]*"']`, misplaced},
		{`id: no-pii-in-results, tool: crm.search, redact: [pii]`, misplaced},
		{`id: hide-cards, tool: crm.search, redact: [pii]`, misplaced},
		{`id: g, tool: crm.send, surface: response, redact: [pii]`, misplaced},
		{
			`id: g, tool: crm.get_contact, args: [{arg: $.contact.phone, exists: true}], redact: [pii]`,
			misplaced + ".*only the result has", `^error unknown-arg`,
		},
		{`id: g, tool: crm.search, redact: [pii]`},
		{`id: hide-cards, tool: crm.send, redact: [pii]`},
		{`id: g, redact: [pii]`},
	} {
		text := "policies: {p: {guards: [{verdict: sanitize, " + c[0] + "}], " + allCalls + "}}"
		expect(t, c[0], findings(t, text, crmCatalog), c[1:]...)
	}
}

func TestHidingAColumn(t *testing.T) {
	const reads = `tool: db.query, args: [{arg: $.sql, sql: {dialect: postgres, statements: select, tables: people}}]`
	for _, c := range [][]string{
		{`tool: db.*, fields: $..phone`, `verdict: allow`, `^info loose-hiding.*rename`},
		{`tool: crm.*, fields: $..phone`, `verdict: allow`},
		{`tool: db.*, fields: $..phone`, `verdict: pending_approval`},
		{`tool: db.*, detectors: email`, `verdict: allow`},
		{`tool: db.*, detectors: email`, `verdict: sanitize, redact: pii`, `^warning misplaced-sanitize.*leave its rows`},
		{`tool: db.*, detectors: email`, `verdict: sanitize, redact: secret`},
	} {
		text := fmt.Sprintf("policies: {p: {default_verdict: deny, output: {hide: [{%s}]}, rules: [{id: r, %s, %s}]}}",
			c[0], reads, c[1])
		expect(t, c[0]+", "+c[1], findings(t, text), c[2:]...)
	}
}
