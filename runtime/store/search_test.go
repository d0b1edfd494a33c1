package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

var epoch = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// traffic has times that are out of order and often equal, and names that JSON escapes.
func traffic(r *rand.Rand, n int) (events []Event) {
	for i := range n {
		e := call(epoch.Add(time.Duration(i/3+r.IntN(40))*time.Second), pick(r, "ann", "bob", `c"y`), pick(r, "a.read", "a.write", "b.send", "<b>\n"), pick(r, lang.Allow, lang.Allow, lang.Audit, lang.Deny))
		e.Run, e.Conversation, e.Reason, e.Surface = fmt.Sprint("run", r.IntN(40)), pick(r, "", "c1", "c2"), fmt.Sprint(i), pick(r, lang.Surfaces()...)
		if r.IntN(4) == 0 {
			e.Kind, e.Verdict, e.Outcome = KindOutput, "", pick(r, lang.Clean, lang.Blocked)
		}
		events = append(events, e)
	}
	return events
}

// appendTo writes to a chain of the test's choice, as replicas do by chance.
func appendTo(t *testing.T, s *Store, chain int, events []Event) {
	d := *s.dialect
	d.freeChain = fmt.Sprint(`SELECT chain, seq, head FROM chains WHERE chain = `, chain)
	check(t, s.Update(t.Context(), Scope{}, func(tx *Tx) error {
		own := &Tx{session: tx.session, store: &Store{dialect: &d}}
		for _, e := range events {
			own.Append(e.Entry())
		}
		own.appendEntries()
		tx.appended = own.appended
		return nil
	}))
}

func fits(f Filter, e Event) bool {
	same := func(want, got string) bool { return want == "" || want == got }
	return (f.Kind == KindAll || f.Kind == e.Kind) && same(string(f.Verdict), string(e.Verdict)) && same(string(f.Surface), string(e.Surface)) &&
		same(f.Tool, e.Tool) && same(f.Run, e.Run) && same(f.Conversation, e.Conversation) && same(f.Request, e.Request) && same(f.Caller, e.Caller) &&
		!e.Time.Before(f.Since) && (f.Until.IsZero() || e.Time.Before(f.Until))
}

func TestPagesAgreeWithAPlainScan(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		s.maintained.Store(true) // so that it digests some rows from memory
		r := rand.New(rand.NewPCG(1, 2))
		events := traffic(r, 2000)
		for i, part := range slices.Collect(slices.Chunk(events, 100)) {
			if appendTo(t, s, 1+i%3/2, part); i%7 == 3 {
				check(t, s.catchUp(t.Context())) // some blocks are indexed, some in part, some not
			}
		}
		for range 40 {
			like := pick(r, events...)
			f := Filter{Kind: pick(r, like.Kind, KindAll), Limit: pick(r, 37, 400), Oldest: r.IntN(2) == 0}
			for range r.IntN(4) {
				pick(r, func() { f.Verdict = like.Verdict }, func() { f.Surface = like.Surface }, func() { f.Tool = like.Tool }, func() { f.Run = like.Run },
					func() { f.Conversation = like.Conversation }, func() { f.Request = like.Request }, func() { f.Caller = like.Caller },
					func() { f.Since = like.Time }, func() { f.Until = like.Time.Add(time.Second) })()
			}
			var want, got []string
			for _, e := range events {
				if fits(f, e) {
					want = append(want, e.Reason)
				}
			}
			var times []time.Time
			for more := true; more; {
				page := must(s.Events(t.Context(), f))
				for _, e := range page.Events {
					got, times = append(got, e.Reason), append(times, e.Time)
				}
				f.Cursor, more = page.Next, page.Next != ""
			}
			if !f.Oldest {
				slices.Reverse(times)
			}
			slices.Sort(want)
			if slices.Sort(got); !slices.Equal(got, want) || !slices.IsSortedFunc(times, time.Time.Compare) {
				t.Fatalf("%+v: got %d events, want %d, in order", f, len(got), len(want))
			}
		}
	})
}

func TestNamesThatADatabaseWouldRefuseAreRecordedAndFound(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		for _, name := range []string{"nul\x00", "bad\xff", "'; DROP TABLE events; --", "%s $1", fmt.Sprint(rand.Perm(5000))} {
			e := call(epoch, name, name, lang.Deny)
			e.Conversation, e.Would, e.WouldRule = name, lang.Deny, name
			check(t, s.Append(t.Context(), e))
			f := Filter{Caller: name, Tool: name, Run: name}
			if len(must(s.Events(t.Context(), f)).Events) != 1 || len(must(s.Runs(t.Context(), ByRun, f)).Runs) != 1 || len(must(s.Tools(t.Context(), f))) != 1 {
				t.Errorf("%.20q is not found", name)
			}
		}
	})
}

func TestLongArgumentsComeBackWholeInShortPages(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		e := call(epoch, "a", "t", lang.Allow)
		e.Args = jsonval.NewObject(jsonval.Field("text", jsonval.NewString(strings.Repeat("x", maxPageArgs/2))))
		check(t, s.Append(t.Context(), e, e, e))
		if page := must(s.Events(t.Context(), Filter{})); len(page.Events) != 2 || page.Next == "" || !page.Events[1].Args.Equal(e.Args) {
			t.Errorf("a page of %d events, and then %q", len(page.Events), page.Next)
		}
		if v := must(s.Verify(t.Context(), nil)); !v.OK || v.Events != 3 {
			t.Errorf("verification = %+v", v)
		}
	})
}

func TestTailFollowsOtherWritersAndLateEvents(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		writer, reader := open(t, state), open(t, state)
		for i, tool := range []string{"one", "two", "three"} {
			check(t, writer.Append(t.Context(), call(epoch.Add(time.Duration(i)), "a", tool, lang.Deny)))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var got []string
		for e, err := range reader.Tail(ctx, Filter{Verdict: lang.Deny}, 2, true) {
			check(t, err)
			if got = append(got, e.Tool); e.Tool == "three" {
				appendTo(t, writer, 2, []Event{call(epoch, "a", "allowed", lang.Allow), call(epoch.Add(-time.Hour), "a", "late", lang.Deny)})
			} else if e.Tool == "late" {
				break
			}
		}
		if want := []string{"two", "three", "late"}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestParseFilter(t *testing.T) {
	parse := func(query string) (Filter, error) { return ParseFilter(must(url.ParseQuery(query)), epoch) }
	got := must(parse("verdict=DENY&tool=a.B&since=2h&until=2026-03-03&limit=5&order=oldest&request_id=r&run="))
	want := Filter{Kind: KindAudit, Verdict: lang.Deny, Tool: "a.B", Since: epoch.Add(-2 * time.Hour), Until: epoch.AddDate(0, 0, 1), Limit: 5, Oldest: true, Request: "r"}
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
