package diff_test

import "testing"

func TestShadowHidesNoChange(t *testing.T) {
	const (
		refund = "default_verdict: deny, rules: [{id: a, tool: s.send, verdict: allow, args: [{arg: $.n, lte: «50¦5000»}]"
		large  = "{id: g, verdict: deny, shadow: true, args: [{arg: $.n, gt: «50¦5000»}]}"
		wider  = `wider narrower ^wider [^\n]*, once enforced \d+ calls[^\n]*\n$`
	)
	for _, c := range []struct{ policy, want string }{
		{"shadow: true, " + refund + "}]", wider},
		{refund + ", shadow: true}]", wider},
		{"guards: [" + large + "]", wider},
		{"guards: [«{id: g, verdict: deny, shadow: true}¦»]", wider},
		{"presets: [«{name: ssrf, shadow: true}¦»]", wider},
		{"shadow: true, output: {secrets: «block¦flag»}", wider},
		{"shadow: true, methods: [tools/*«¦, logging/*»]", wider},
		{"shadow: true, guards: [{id: g, verdict: deny, rate: {max: «3¦5», within: 1h}}]", wider},
		{"shadow: true, guards: [{id: g, verdict: pending_approval, approvers: [ann«¦, bob»]}]", wider},

		{"shadow: true, rules: [{id: «a¦b», verdict: deny}]", "same same"},
		{"shadow: «true¦false», level: tight", "narrower wider"},
		// A change that is visible in spite of shadow mode is listed only once.
		{
			refund + "}], guards: [{id: g, tool: s.read, verdict: deny, shadow: true}]",
			`wider narrower ^[^\n]*now allowed 1 calls[^\n]*\n$`,
		},
	} {
		text := "policies: {p: {" + c.policy + "}}"
		check(t, text, catalog, c.want)
		p, _ := compareEdit(t, text, catalog)
		p.enforced(t).checkExamples(t, true)
	}
	// The unedited rule may stay in shadow mode forever, so it must not hide the widening.
	check(t, "policies: {p: {guards: ["+large+", {id: all, verdict: deny, shadow: true}]}}", catalog, wider)
	check(t, "policies: {p: {shadow: «true¦false», "+refund+"}]}}", catalog, "wider wider once enforced")
}
