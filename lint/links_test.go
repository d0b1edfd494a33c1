package lint_test

import "testing"

func TestLinksInAMessage(t *testing.T) {
	for _, c := range [][]string{
		{`verdict: allow, egress: {arg: $.body, to: corp.example, links: true, optional: true}`},
		{`verdict: allow, egress: {arg: $.body, to: corp.example, links: true}`, `^warning faulty-links.*has no link`},
		{`verdict: allow, egress: {arg: $.body, to: corp.example}`, `^warning faulty-links.*as one URL`},
		{`verdict: deny, egress: {arg: $.body, except: corp.example}`, `^warning faulty-links.*as one URL`},
		{`verdict: deny, egress: {arg: $.body, except: corp.example, links: true}`},
		{`verdict: allow, egress: {arg: [$.body.target, $.url_text], to: corp.example}`},
	} {
		text := "policies: {p: {default_verdict: pending_approval, rules: [{id: r, tool: chat.post, " + c[0] + "}]}}"
		expect(t, c[0], findings(t, text), c[1:]...)
	}
}
