package audit

import (
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang"
)

func TestParseFilter(t *testing.T) {
	parse := func(query string) (Filter, error) { return ParseFilter(must.Get(url.ParseQuery(query)), epoch) }
	got := must.Get(parse("verdict=DENY&tool=a.B&since=2h&until=2026-03-03&limit=5&order=oldest&request_id=r&run="))
	want := Filter{
		Kind: KindAudit, Verdict: lang.Deny, Tool: "a.B", Request: "r",
		Since: epoch.Add(-2 * time.Hour), Until: epoch.AddDate(0, 0, 1), Limit: 5, Oldest: true,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for query, want := range map[string]string{
		"verdcit=deny":        `did you mean "verdict"`,
		"verdict=denied":      "is not one of allow, audit",
		"tool=a&tool=b":       "given twice",
		"since=yesterday":     "is not a time",
		"since=1h&until=2h":   "is not before",
		"limit=0":             "from 1 to 1000",
		"limit=1001":          "from 1 to 1000",
		"cursor=1.2+OR+1%3D1": "is not the `next`",
	} {
		_, err := parse(query)
		wantError(t, err, want)
	}
}

func FuzzParseFilter(f *testing.F) {
	f.Add("verdict=deny&since=2h&cursor=1f.2a")
	f.Add("until=9999-12-31T23:59:59Z&kind=all")
	f.Fuzz(func(t *testing.T, text string) {
		query, _ := url.ParseQuery(text)
		if filter, err := ParseFilter(query, epoch); err == nil {
			if _, err := newSearch(filter); err != nil {
				t.Errorf("%q parses, and cannot be searched: %v", text, err)
			}
		}
	})
}

func FuzzParseHead(f *testing.F) {
	f.Add("1-2048:" + strings.Repeat("aB", 32))
	f.Add("-1--1:")
	f.Fuzz(func(t *testing.T, text string) {
		if h, err := ParseHead(text); err == nil && must.Get(ParseHead(h.String())) != h {
			t.Errorf("%q does not come back as %v", text, h)
		}
	})
}
