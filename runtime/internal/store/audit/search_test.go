package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

var epoch = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// traffic has times that are out of order and often equal, and names that JSON escapes.
func traffic(r *rand.Rand, n int) (events []audit.Event) {
	for i := range n {
		e := call(epoch.Add(time.Duration(i/3+r.IntN(40))*time.Second), pick(r, "ann", "bob", `c"y`), pick(r, "a.read", "a.write", "b.send", "<b>\n"), pick(r, lang.Allow, lang.Allow, lang.Audit, lang.Deny))
		e.Run, e.Conversation, e.Reason, e.Surface = fmt.Sprint("run", r.IntN(40)), pick(r, "", "c1", "c2"), fmt.Sprint(i), pick(r, lang.Surfaces()...)
		if r.IntN(4) == 0 {
			e.Kind, e.Verdict, e.Outcome = audit.KindOutput, "", pick(r, lang.Clean, lang.Blocked)
		}
		events = append(events, e)
	}
	return events
}

// appendTo writes to a chain of the test's choice, as replicas do by chance.
func appendTo(t *testing.T, s *Store, chain int, events []audit.Event) {
	dialect := *s.db.Dialect
	dialect.LockFreeChain = fmt.Sprint(`SELECT chain, seq, head FROM chains WHERE chain = `, chain)
	s.db.Dialect = &dialect
	check(t, s.Audit.Append(t.Context(), events...))
}

func fits(f audit.Filter, e audit.Event) bool {
	same := func(want, got string) bool { return want == "" || want == got }
	return (f.Kind == audit.KindAll || f.Kind == e.Kind) && same(string(f.Verdict), string(e.Verdict)) && same(string(f.Surface), string(e.Surface)) &&
		same(f.Tool, e.Tool) && same(f.Run, e.Run) && same(f.Conversation, e.Conversation) && same(f.Request, e.Request) && same(f.Caller, e.Caller) &&
		!e.Time.Before(f.Since) && (f.Until.IsZero() || e.Time.Before(f.Until))
}

func TestPagesAgreeWithAPlainScan(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		s.db.Maintained.Store(true) // so that it digests some rows from memory
		r := rand.New(rand.NewPCG(1, 2))
		events := traffic(r, 2000)
		for i, part := range slices.Collect(slices.Chunk(events, 100)) {
			if appendTo(t, s, 1+i%3/2, part); i%7 == 3 {
				check(t, s.Audit.CatchUp(t.Context())) // some blocks are indexed, some in part, some not
			}
		}
		for range 40 {
			like := pick(r, events...)
			f := audit.Filter{Kind: pick(r, like.Kind, audit.KindAll), Limit: pick(r, 37, 400), Oldest: r.IntN(2) == 0}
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
				page := must(s.Audit.Search(t.Context(), f))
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
			check(t, s.Audit.Append(t.Context(), e))
			f := audit.Filter{Caller: name, Tool: name, Run: name}
			if len(must(s.Audit.Search(t.Context(), f)).Events) != 1 || len(must(s.Analytics.Runs(t.Context(), analytics.ByRun, f)).Runs) != 1 || len(must(s.Analytics.Tools(t.Context(), f))) != 1 {
				t.Errorf("%.20q is not found", name)
			}
		}
	})
}

func TestLongArgumentsComeBackWholeInShortPages(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		e := call(epoch, "a", "t", lang.Allow)
		e.Args = jsonval.NewObject(jsonval.Field("text", jsonval.NewString(strings.Repeat("x", 8<<20))))
		check(t, s.Audit.Append(t.Context(), e, e, e))
		if page := must(s.Audit.Search(t.Context(), audit.Filter{})); len(page.Events) != 2 || page.Next == "" || !page.Events[1].Args.Equal(e.Args) {
			t.Errorf("a page of %d events, and then %q", len(page.Events), page.Next)
		}
		if v := must(s.Audit.Verify(t.Context(), nil)); !v.OK || v.Events != 3 {
			t.Errorf("verification = %+v", v)
		}
	})
}

func TestTailFollowsOtherWritersAndLateEvents(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		writer, reader := open(t, state), open(t, state)
		for i, tool := range []string{"one", "two", "three"} {
			check(t, writer.Audit.Append(t.Context(), call(epoch.Add(time.Duration(i)), "a", tool, lang.Deny)))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var got []string
		for e, err := range reader.Audit.Tail(ctx, audit.Filter{Verdict: lang.Deny}, 2, true) {
			check(t, err)
			if got = append(got, e.Tool); e.Tool == "three" {
				appendTo(t, writer, 2, []audit.Event{call(epoch, "a", "allowed", lang.Allow), call(epoch.Add(-time.Hour), "a", "late", lang.Deny)})
			} else if e.Tool == "late" {
				break
			}
		}
		if want := []string{"two", "three", "late"}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
