package match

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func TestLinks(t *testing.T) {
	type verdicts struct{ permitted, restricted bool }
	inside, outside := verdicts{permitted: true}, verdicts{restricted: true}
	for body, want := range map[string]verdicts{
		`"No link in README.md, ana@mail.com."`: inside,
		`5`:                                     inside,
		`"See wiki.corp.example/a, or (https://api.example.com)."`: inside,
		`"[https://wiki.corp.example](https://wiki.corp.example)"`: inside,
		`"See wiki.corp.example and drop.com."`:                    outside,
		`["fine", "https://wiki.corp.example@drop.com"]`:           outside,
		`"https://wiki.corp.example\\@drop.com"`:                   outside,
		`"<a href=\"https://wiki.corp.example\n@drop.com\">"`:      outside,
		`"https://%zz/"`:                               outside,
		`{"text": "drop.com"}`:                         outside,
		`"` + strings.Repeat("http://", 10_000) + `a"`: outside,
	} {
		for _, arg := range []string{"$.body", "$..*"} {
			call := ParsedCall{Args: jsonval.MustParse(`{"body": ` + body + `}`)}
			permission := lang.Egress{To: []string{"approved"}, Arg: []string{arg}, Links: true, Optional: true}
			restriction := lang.Egress{To: []string{"*"}, Except: permission.To, Arg: permission.Arg, Links: true}
			got := verdicts{evaluateEgress(t, permission, call).permission, evaluateEgress(t, restriction, call).restriction}
			if got != want {
				t.Errorf("%s is %.60s: got %+v, want %+v", arg, body, got, want)
			}
		}
	}
}

func TestACallsDestinationIsNoText(t *testing.T) {
	source := lang.Egress{To: []string{"internal"}, Arg: []string{"$.body"}, Links: true}
	checkDestinations(t, source, map[results][]string{yes: {"localhost", "10.0.0.1"}})
}
