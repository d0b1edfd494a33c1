package audit

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// randomEvents returns events with times that are out of order and often equal, and names that JSON escapes.
func randomEvents(r *rand.Rand, n int) (events []Event) {
	for i := range n {
		at := epoch.Add(time.Duration(i/3+r.IntN(40)) * time.Second)
		caller, tool := pick(r, "ann", "bob", `c"y`), pick(r, "a.read", "a.write", "b.send", "<b>\n")
		e := call(at, caller, tool, pick(r, lang.Allow, lang.Allow, lang.Audit, lang.Deny))
		e.Run, e.Conversation = fmt.Sprint("run", r.IntN(40)), pick(r, "", "c1", "c2")
		e.Reason, e.Surface = fmt.Sprint(i), pick(r, lang.Surfaces()...)
		if r.IntN(4) == 0 {
			e.Kind, e.Verdict, e.Outcome = KindOutput, "", pick(r, lang.Clean, lang.Blocked)
		}
		if r.IntN(50) == 0 {
			e.Destination = strings.Repeat("x", maxReason) // too large for a segment
		}
		events = append(events, e)
	}
	return events
}

// appendTo writes to a chain of the test's choice, as replicas do by chance.
func appendTo(t *testing.T, l *Log, chain int, events []Event) {
	dialect := *l.db.Dialect
	dialect.LockIdleChain = fmt.Sprint(`SELECT chain, seq, head, tail FROM chains WHERE chain = `, chain)
	l.db.Dialect = &dialect
	must.Succeed(t, l.Append(t.Context(), events...))
}

func matches(f Filter, e Event) bool {
	same := func(want, got string) bool { return want == "" || want == got }
	return (f.Kind == KindAll || f.Kind == e.Kind) &&
		same(string(f.Verdict), string(e.Verdict)) && same(string(f.Surface), string(e.Surface)) &&
		same(f.Tool, e.Tool) && same(f.Run, e.Run) && same(f.Conversation, e.Conversation) &&
		same(f.Request, e.Request) && same(f.Caller, e.Caller) &&
		!e.Time.Before(f.Since) && (f.Until.IsZero() || e.Time.Before(f.Until))
}

// randomFilter returns a filter that matches the event.
func randomFilter(r *rand.Rand, e Event) Filter {
	f := Filter{Kind: pick(r, e.Kind, KindAll), Limit: pick(r, 37, 400), Oldest: r.IntN(2) == 0}
	for range r.IntN(4) {
		narrow := pick(r,
			func() { f.Verdict = e.Verdict },
			func() { f.Surface = e.Surface },
			func() { f.Tool = e.Tool },
			func() { f.Run = e.Run },
			func() { f.Conversation = e.Conversation },
			func() { f.Request = e.Request },
			func() { f.Caller = e.Caller },
			func() { f.Since = e.Time },
			func() { f.Until = e.Time.Add(time.Second) },
		)
		narrow()
	}
	return f
}

func TestPagesAgreeWithAPlainScan(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, l *Log) {
		r := rand.New(rand.NewPCG(1, 2+testenv.Seed()))
		events := randomEvents(r, 2000)
		for i, part := range slices.Collect(slices.Chunk(events, 100)) {
			appendTo(t, l, 1+i%3/2, part)
			if i%7 == 3 {
				must.Succeed(t, l.CatchUp(t.Context())) // some blocks are indexed, some in part, some not
			}
		}
		for range 40 {
			f := randomFilter(r, pick(r, events...))
			var want, got []string
			for _, e := range events {
				if matches(f, e) {
					want = append(want, e.Reason)
				}
			}
			var times []time.Time
			for more := true; more; {
				page := must.Get(l.Search(t.Context(), f))
				for _, e := range page.Events {
					got, times = append(got, e.Reason), append(times, e.Time)
				}
				f.Cursor, more = page.Next, page.Next != ""
			}
			if !f.Oldest {
				slices.Reverse(times)
			}
			slices.Sort(want)
			slices.Sort(got)
			if !slices.Equal(got, want) || !slices.IsSortedFunc(times, time.Time.Compare) {
				t.Fatalf("%+v: got %d events, want %d, in order", f, len(got), len(want))
			}
		}
	})
}

func TestLongArgumentsComeBackWholeInShortPages(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, l *Log) {
		e := call(epoch, "a", "t", lang.Allow)
		e.Args = jsonval.NewObject(jsonval.Field("text", jsonval.NewString(strings.Repeat("x", maxPageArgs/2))))
		must.Succeed(t, l.Append(t.Context(), e, e, e))
		page := must.Get(l.Search(t.Context(), Filter{}))
		if len(page.Events) != 2 || page.Next == "" || !page.Events[1].Args.Equal(e.Args) {
			t.Errorf("a page of %d events, and then %q", len(page.Events), page.Next)
		}
		if v := must.Get(l.Verify(t.Context(), nil)); !v.OK || v.Events != 3 {
			t.Errorf("verification = %+v", v)
		}
	})
}

func TestTailFollowsOtherWritersAndLateEvents(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		writer, reader := open(t, state), open(t, state)
		for i, tool := range []string{"one", "two", "three"} {
			must.Succeed(t, writer.Append(t.Context(), call(epoch.Add(time.Duration(i)), "a", tool, lang.Deny)))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var got []string
		for e, err := range reader.Tail(ctx, Filter{Verdict: lang.Deny}, 2, true) {
			must.Succeed(t, err)
			got = append(got, e.Tool)
			if e.Tool == "three" {
				late := call(epoch.Add(-time.Hour), "a", "late", lang.Deny)
				appendTo(t, writer, 2, []Event{call(epoch, "a", "allowed", lang.Allow), late})
			} else if e.Tool == "late" {
				break
			}
		}
		if want := []string{"two", "three", "late"}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
