package diff_test

import (
	"slices"
	"strings"
	"testing"
)

const mailCatalog = `s=[
	{"name":"contact","annotations":{"readOnlyHint":true},
		"inputSchema":{"type":"object","required":["id"],"properties":{"id":{"type":"string"}}}},
	{"name":"inbox","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object"}},
	{"name":"note","annotations":{"readOnlyHint":false},
		"inputSchema":{"type":"object","required":["text"],"properties":{"text":{"type":"string"}}}},
	{"name":"wipe","inputSchema":{"type":"object"}},
	{"name":"send","inputSchema":{"type":"object","required":["to"],"additionalProperties":false,
		"properties":{"to":{"type":"array","items":{"type":"string"}},"body":{"type":"string"},"url":{"type":"string"},
			"n":{"type":"integer"}}}}]`

const (
	contacts   = `{tool: s.contact, fields: $..email}`
	otherTools = `{id: others, tool: [s.contact, s.inbox, s.note], verdict: allow}`
	ourDomain  = `args: [{arg: $.to, email_domain: corp.example, or_trusted: true}]`
)

func allowMail(trust, conditions string) string {
	return "default_verdict: deny, trust: [" + trust + "], rules: [" + otherTools + ", " +
		"{id: mail, tool: s.send, verdict: allow, " + conditions + "}]"
}

func guardMail(trust, verdict, conditions string) string {
	return "default_verdict: deny, trust: [" + trust + "], rules: [" + otherTools +
		", {id: all, tool: s.send, verdict: allow}], " +
		"guards: [{id: mail, tool: s.send, verdict: " + verdict + ", " + conditions + "}]"
}

// stricterWithTrust holds mail to an untrusted address, and leaves the rest to be denied by default.
func stricterWithTrust(trust string) string {
	return "default_verdict: deny, trust: [" + trust + "], rules: [" + otherTools + ", " +
		"{id: mail, tool: s.send, verdict: pending_approval, args: [{arg: $.to, trusted: false}]}]"
}

func TestEditsOfTrust(t *testing.T) {
	const changed = "the `trust` that rule \"mail\" goes by has changed.*"
	for _, policy := range []func(trust string) string{
		func(trust string) string { return allowMail(trust, ourDomain) },
		func(trust string) string { return allowMail(trust, `args: [{arg: $.n, trusted: true}]`) },
		func(trust string) string {
			return guardMail(trust, "pending_approval",
				`args: [{arg: $.to, email_domain: corp.example, or_trusted: true, not: true}]`)
		},
		func(trust string) string {
			return guardMail(trust, "deny", `egress: {links: true, except: corp.example, or_trusted: true}`)
		},
	} {
		for _, c := range [][2]string{
			{`«¦{prompt: true}»`, "wider narrower " + changed + `1 calls.*"prompt"`},
			{`«¦` + contacts + `»`, "wider narrower " + changed + "2 calls"},
			{contacts + `«¦, {prompt: true}»`, "wider narrower prompt"},
			{`«` + contacts + `¦{prompt: true}»`, "wider wider"},
			{`«{prompt: true}, ` + contacts + `¦` + contacts + `, {prompt: true}»`, "same same"},
			{`{prompt: true, within: «1h¦2h»}`, `wider narrower 2 calls.*"wait":"1h"`},
			{`{tool: s.contact, fields: $..email, within: «1h¦2h»}`, `wider narrower 2 calls.*"wait":"1h"`},
			{`{tool: s.contact, fields: $..email«¦, within: 8h»}`, "same same"},
			{`{tool: [s.contact«¦, s.inbox»], fields: $..email}`, "wider narrower"},
			{`{tool: [s.contact«¦, s.wipe»], fields: $..email}`, "same same"}, // no call of it passes
			{`{«tool: [s.contact, s.inbox]¦read_only: true», fields: $..email}`, "same same"},
			{`{tool: s.*«, read_only: true¦», fields: $..email}`, "wider narrower"},
			{`{tool: s.*«, except_tool: s.inbox¦», fields: $..email}`, "wider narrower"},
			{`{tool: s.contact, fields: [$..email«¦, $..website»]}`, "wider narrower"},
			{`{tool: s.contact, fields: [$..email«¦, "$.rows[*].email"»]}`, "same same"},
			{`{tool: s.contact, fields: «$.email¦$..email»}`, "wider narrower"},
			{`{tool: s.contact, fields: "«$.rows[0].email¦$.rows[*].email»"}`, "wider narrower"},
			{`{tool: s.contact, fields: «$..email¦$..*»}`, "wider narrower"},
			{`«{tool: [s.contact, s.inbox], fields: $..email}¦` + contacts + `, {tool: s.inbox, fields: $..email}»`, "same same"},
		} {
			check(t, "policies: {p: {"+policy(c[0])+"}}", mailCatalog, c[1])
		}
	}
}

func TestEditsOfRulesOnTrust(t *testing.T) {
	allow := func(conditions string) string { return allowMail(contacts, conditions) }
	guard := func(verdict, conditions string) string { return guardMail(contacts, verdict, conditions) }
	for _, c := range [][2]string{
		{allow(`args: [{arg: $.to, email_domain: corp.example«¦, or_trusted: true»}]`), "wider narrower 2 calls"},
		{allowMail("", `args: [{arg: $.to, email_domain: corp.example«¦, or_trusted: true»}]`), "same same"},
		{
			allow(`args: [{arg: $.to, email_domain: [corp.example«¦, b.example»], or_trusted: true}]`),
			"wider narrower 1 calls.*@b.example",
		},
		{allow(`args: [{arg: $.to, email_domain: ["*.corp.example"«¦, a.corp.example»], or_trusted: true}]`), "same same"},
		{allow(`args: [{arg: $.body, «trusted: true¦in: [a, b], or_trusted: true»}]`), "wider narrower"},
		{allow(`args: [{arg: $.body, path_glob: «/w/a/**¦/w/**», or_trusted: true}]`), "wider narrower"},
		{allow(`args: [{arg: $.n, lte: «5¦50», or_trusted: true}]`), "wider narrower"},
		{allow(`args: [{arg: $.n, lte: 5«¦, or_trusted: true»}]`), "wider narrower"},
		{allow(`args: [«{arg: $.to, trusted: true}, ¦»{arg: $.n, lte: 5}]`), "wider narrower"},
		{allow(`args: [{arg: $.to, trusted: true}, {arg: $.n, lte: «5¦50»}]`), "wider narrower 2 calls"},
		{
			allow(`args: [{arg: [$.to, $.body], trusted: true}]`) +
				`, guards: [{id: r, tool: s.send, verdict: deny, rate: {max: «2¦3», within: 1h}}]`,
			"wider narrower 4 calls",
		},
		{allow(`args: [{arg: $.to, trusted: true}]`) + ", presets: [«ssrf¦»]", "wider narrower ssrf"},
		{guard("deny", `args: [{arg: $.to, «trusted: false¦trusted: true, not: true»}]`), "same same"},
		{allow(`egress: {to: a.example«¦, or_trusted: true»}`), "wider narrower 2 calls"},
		{allow(`egress: {to: [a.example«¦, b.example»], or_trusted: true}`), "wider narrower b.example"},
		{allow(`egress: {arg: $.body, links: true, optional: true, to: a.example«¦, or_trusted: true»}`), "wider narrower"},
		{
			allow(ourDomain + `«, egress: {arg: $.body, links: true, optional: true, to: a.example, or_trusted: true}¦»`),
			"wider narrower",
		},
		{guard("deny", `egress: {except: a.example«¦, or_trusted: true»}`), "wider narrower 2 calls"},
		{guard("pending_approval", `egress: {except: [a.example«¦, b.example»], or_trusted: true}`), "wider narrower"},
		{
			guard("pending_approval", `args: [{arg: $.to, not: true, email_domain: a.example«¦, or_trusted: true»}]`),
			"wider narrower",
		},
		{guard("«deny¦pending_approval»", `args: [{arg: $.to, trusted: false}]`), "wider narrower"},
		{allow(ourDomain) + `, output: {hide: [«{tool: s.contact, fields: $..email}¦»]}`, "wider narrower"},
		{allow(ourDomain) + `, output: {pii: «redact¦ignore»}`, "wider narrower"},
		{stricterWithTrust(contacts) + `, output: {pii: «redact¦ignore»}`, "wider unknown"},
		{strings.Replace(allow(ourDomain), "s.note]", "s.note«¦, s.wipe»]", 1), "wider narrower"},
	} {
		check(t, "policies: {p: {"+c[0]+"}}", mailCatalog, c[1])
	}
}

func TestABasesGuardsGoByItsTrust(t *testing.T) {
	const untrusted = `args: [{arg: $.to, trusted: false}]`
	for _, c := range [][3]string{
		{guardMail(contacts, "deny", untrusted), `trust: [«¦{prompt: true}»]`, "same same"},
		{guardMail(contacts+"«¦, {prompt: true}»", "deny", untrusted), `trust: [{prompt: true}]`, "wider narrower"},
		{allowMail(contacts, ourDomain), `trust: [«¦{prompt: true}»]`, "wider narrower"},
	} {
		check(t, "policies: {base: {"+c[0]+"}, p: {default: true, extends: base, "+c[1]+"}}", mailCatalog, c[2])
	}
}

func TestHintsThatTrustReads(t *testing.T) {
	flip := func(tool, edit string) string {
		before, after, _ := strings.Cut(mailCatalog, `"name":"`+tool+`","annotations":{"readOnlyHint":`)
		_, after, _ = strings.Cut(after, "}")
		return before + `"name":"` + tool + `","annotations":{"readOnlyHint":` + edit + "}" + after
	}
	policy := func(trust string) string { return "policies: {p: {" + allowMail(trust, ourDomain) + "}}" }
	check(t, policy(`{read_only: true, fields: $..email}`), flip("inbox", "«false¦true»"),
		`wider narrower "s.inbox" now has readOnlyHint true.*2 calls`)
	// What is sent to a read-only tool is no echo later.
	check(t, policy(contacts), flip("note", "«false¦true»"), `wider narrower "s.note" now has readOnlyHint true.*3 calls`)
	// That holds for a call under any policy.
	readsOnly := strings.Replace(allowMail(contacts, ourDomain), ", s.note]", "]", 1)
	check(t, "policies: {p: {default: true, "+readsOnly+"}, q: {default_verdict: allow}}",
		flip("note", "«false¦true»"), "unknown unknown changes the values that rule")
}

func TestAnEditOfTrustResetsIt(t *testing.T) {
	const edit = `{prompt: true, within: «2h¦1h»}`
	for _, c := range []struct {
		policy string
		notes  int
		resets []string
	}{
		{allowMail(edit, ourDomain), 1, nil},
		{allowMail(contacts, `args: [{arg: $.to, email_domain: «a¦b».example, or_trusted: true}]`), 0, nil},
		{stricterWithTrust(edit), 1, []string{"p/mail"}},
	} {
		p, _ := compareEdit(t, "policies: {p: {"+c.policy+"}}", mailCatalog)
		if strings.Count(strings.Join(p.Notes, "\n"), "forget trusted values") != c.notes || !slices.Equal(p.Resets, c.resets) {
			t.Errorf("%s: notes %q, resets %q", c.policy, p.Notes, p.Resets)
		}
	}
}

func TestEditsOfHiding(t *testing.T) {
	for _, c := range [][2]string{
		{`«{tool: s.contact, fields: $..dob}¦»`, `wider narrower \$\.\.dob that was hidden.*"result":{"dob"`},
		{`{tool: s.contact, fields: [$..dob«, $..phone¦»]}`, `wider narrower \$\.\.phone`},
		{`{tool: [s.contact«, s.inbox¦»], fields: $..dob}`, "wider narrower s.inbox"},
		{`{tool: [s.contact«, s.wipe¦»], fields: $..dob}`, "wider narrower no call that both"},
		{`{tool: «s.*¦s.contact», fields: $..dob}`, "wider narrower"},
		{`{tool: s.contact, fields: «$..dob¦$.dob»}`, "wider narrower"},
		{`{tool: s.contact, fields: «$..dob¦$..DOB»}`, "same same"},
		{`{tool: s.contact, fields: [$..dob«, "$.rows[*].dob"¦»]}`, "same same"},
		{`{tool: s.contact, fields: «$.person.dob¦$.person»}`, "wider wider cannot save"}, // prose is searched for the last key
		{`{tool: s.contact, fields: [$.person.dob«¦, $.person»]}`, "narrower wider"},
		{`{tool: s.contact, fields: "«$.person¦$.person[*]»"}`, "wider narrower"},
		{`{tool: s.contact, fields: "«$.rows[*].dob¦$.rows[0].dob»"}`, "wider narrower"},
		{`{tool: s.contact, fields: «$.person¦$..*»}`, "wider wider"}, // $..* leaves the keys
		{`{tool: s.contact, detectors: [email«, iban¦»]}`, "wider narrower iban"},
		{`{tool: s.contact, detectors: «pii¦email»}`, "wider narrower"},
		{`{tool: s.contact, detectors: [email«, github_token¦»]}`, "same same"}, // it is blocked anyway
		{`{tool: s.contact, detectors: [email«, destructive_shell¦»]}`, "wider narrower"},
	} {
		check(t, "policies: {p: {"+allowMail("", "")+", output: {hide: ["+c[0]+"]}}}", mailCatalog, c[1])
	}
	check(t, "policies: {p: {shadow: true, output: {hide: [«{tool: s.contact, fields: $..dob}¦»]}}}", mailCatalog,
		"wider narrower once enforced")
}
