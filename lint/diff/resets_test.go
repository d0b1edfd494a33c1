package diff_test

import (
	"fmt"
	"testing"
)

func TestResets(t *testing.T) {
	guards := func(text string) string { return "policies: {p: {guards: [" + text + "]}}" }
	const (
		capped = "verdict: cap_cost, cap_cents: 10, "
		shared = "{guards: [{id: g, verdict: deny, rate: {max: 3, within: 1h, per: policy}}]}"
	)
	for _, c := range []struct{ text, want string }{
		{guards("{id: g, " + capped + "per: «run¦caller»}"), "narrower [p/g]"},
		{guards("{id: «g¦h», " + capped + "per: «run¦policy»}"), "narrower [p/h]"},
		{guards("{id: g, " + capped + "per: «caller¦policy»}"), "narrower [p/g]"},
		{guards("{id: g, verdict: deny, rate: {max: 3, within: 1h, per: «run¦caller»}}"), "narrower [p/g]"},
		{guards("{id: g, verdict: deny, sequence: {after: [{tool: «s.send¦s.*»}], within: 1h}}"), "narrower [p/g]"},
		{"policies: {«p¦q»: {guards: [{id: g, " + capped + "per: policy}]}}", "same [q/g]"},
		{"policies: {«p¦q»: " + shared + "}", "same [q/g]"},
		// The caller's spend was kept, but only for a minute.
		{
			guards("«{id: g, " + capped + "per: run}, {id: burst, " + capped + "per: caller, within: 1m}" +
				"¦{id: h, " + capped + "per: caller}»"),
			"narrower [p/h]",
		},
		// Another policy counts the same calls, but not this caller's.
		{
			"policies: {p: {default: true, guards: [{id: g, verdict: deny, tool: «s.send¦s.*», rate: {max: 3, within: 1h}}]}, " +
				"q: {guards: [{id: g, verdict: deny, tool: s.*, rate: {max: 3, within: 1h}}, " +
				"{id: h, verdict: deny, tool: s.send, rate: {max: 3, within: 1h}}]}}",
			"narrower [p/g]",
		},

		{guards("{id: g, " + capped + "per: «caller¦run»}"), "wider []"},
		{guards("{id: «g¦h», verdict: cap_cost, per: caller, cap_cents: «10¦5», within: «1h¦1d»}"), "narrower []"},
		{guards("{id: «g¦h», verdict: deny, rate: {max: «5¦3», within: 1h}}"), "narrower []"},
		{
			guards("{id: g, " + capped + "per: run}«¦, {id: h, verdict: deny, rate: {max: 3, within: 1h}}»"),
			"narrower []",
		},
		{"policies: {«p¦q»: {guards: [{id: g, " + capped + "per: caller}]}}", "same []"},
	} {
		if p, _ := compareEdit(t, c.text, catalog); fmt.Sprint(p.Result, " ", p.Resets) != c.want {
			t.Errorf("%s\n got %s %s\nwant %s", c.text, p.Result, p.Resets, c.want)
		}
	}
}
