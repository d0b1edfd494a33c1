package match

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/links"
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

func TestOrdinaryMessagesLinkOnlyToOurHosts(t *testing.T) {
	ours := lang.Egress{To: []string{"corp.example", "*.corp.example"}, Arg: []string{"$.body"}, Links: true, Optional: true}
	for _, body := range []string{
		"<@U024BE7LH> see <https://wiki.corp.example/a?b=c|the plan> in <#C024BE7LR|general>, or <mailto:a@corp.example|Ana>",
		"Ana <ana.li@partner.com> wrote:\r\n> See https://corp.example/a.\r\n> -- \r\n> www.corp.example | +1.555.0100",
		`<p><a href="https://corp.example/?a=1&amp;b=2">corp.example</a>&nbsp;<img src="cid:logo.png"></p>`,
		`<a href="mailto:ana@corp.example?subject=Hi%20there">ana@corp.example</a> <a href="#top">Top</a>`,
		`**https://corp.example/a**, _https://corp.example_, ~~https://corp.example~~ and ` + "`https://corp.example`.",
		`[![CI](https://ci.corp.example/b.svg)](https://ci.corp.example/r "Runs") [x](https://corp.example/a_(b))`,
		"|https://corp.example|www.corp.example|\n[1]: https://corp.example/a 'Title'",
		"https://git.corp.example:8443/a/b/blob/main/src/test_x.py#L10-L20 https://git.corp.example/a/compare/v1.0...v1.1",
		"https://maps.corp.example/@37.77,-122.41,15z https://corp.example/~ana/notes.md HTTPS://WWW.CORP.EXAMPLE/A",
		"“https://corp.example/a”… «www.corp.example» https://corp.example。 https://corp.example—soon",
		"Is it https://corp.example? Or https://corp.example/a; or (https://corp.example:8443).",
		"nit: `resp.data` is nil in pkg/api/handler.go:42:7 and tests/test_api.py::test_get; see CHANGELOG.md, v2.1.0.",
		"Q3 rose 4.5%, i.e. $1.2M vs. plan. Dr. Li, Ph.D., at Acme Inc. is in the U.S. until 3 p.m. Wait...what?",
		`{"url":"https://corp.example/a","next":"https://corp.example/b"}`,
	} {
		call := ParsedCall{Args: jsonval.NewObject(jsonval.Field("body", jsonval.NewString(body)))}
		if !evaluateEgress(t, ours, call).permission {
			found, _ := links.Find(body)
			t.Errorf("%q has the links %q", body, found)
		}
	}
}

func TestACallsDestinationIsNoText(t *testing.T) {
	source := lang.Egress{To: []string{"internal"}, Arg: []string{"$.body"}, Links: true}
	checkDestinations(t, source, map[results][]string{yes: {"localhost", "10.0.0.1"}})
}
