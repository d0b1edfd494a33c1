package anomaly

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

func on(days int, hour float64) time.Time {
	return monday.AddDate(0, 0, days).Add(time.Duration(hour * float64(time.Hour)))
}

type traffic struct {
	*rand.Rand
	events []audit.Event
	runs   int
}

// run adds one run that calls tools in turn, each time with new arguments, and returns its events.
func (g *traffic) run(at time.Time, caller string, pause time.Duration, tools ...string) []audit.Event {
	g.runs++
	for i, tool := range tools {
		g.events = append(g.events, audit.Event{
			Kind: audit.KindCall, Time: at.Add(time.Duration(i) * pause), Caller: caller, Run: fmt.Sprint("run", g.runs),
			Tool: tool, Verdict: lang.Allow, ArgsHash: fmt.Sprint(g.Uint64()),
		})
	}
	return g.events[len(g.events)-len(tools):]
}

func (g *traffic) spend(at time.Time, caller string, cents int) {
	cost := must.Get(lang.ParseAmount(fmt.Sprint(cents)))
	g.events = append(g.events, audit.Event{Kind: audit.KindSpend, Time: at, Caller: caller, CostCents: cost})
}

func repeat(n int, tools ...string) []string { return slices.Repeat(tools, n) }

func makeIdentical(events []audit.Event, verdict lang.Verdict) {
	for i := range events {
		events[i].ArgsHash, events[i].Verdict = "same", verdict
	}
}

// addTwoWeeks adds ordinary traffic: office hours that vary by day, quiet nights
// and weekends, a nightly poll, and a weekly report that is large, expensive and sometimes late.
func (g *traffic) addTwoWeeks() {
	tasks := [][]string{
		{"files.list", "files.read", "files.read"},
		{"files.read", "files.write", "git.commit"},
		{"web.search", "web.fetch", "files.read"},
	}
	for days := range 14 {
		busy := 0.7 + 0.6*g.Float64()
		for hour := range 24 {
			chance := 0.01
			if days%7 < 5 && hour >= 9 && hour < 18 {
				chance = 0.25 * busy
			}
			for minute := range 60 {
				if at := on(days, float64(hour)+float64(minute)/60); g.Float64() < chance {
					g.run(at, "coder", 5*time.Second, tasks[g.IntN(len(tasks))]...)
					g.spend(at, "coder", 2+g.IntN(10))
				}
			}
		}
		makeIdentical(g.run(on(days, 1), "reports", 30*time.Second, repeat(40, "jobs.status")...), lang.Allow)
		if days%7 == 6 {
			at := on(days, 2+float64(days/7)) // an hour late in the second week
			g.run(at, "reports", time.Second, repeat(300+g.IntN(100), "db.query")...)
			g.spend(at, "reports", 900+g.IntN(300))
		}
	}
}

func (g *traffic) record(t *testing.T, state string) *store.Store {
	st := must.Get(store.Open(t.Context(), state, store.Options{}))
	t.Cleanup(func() { st.Close() })
	slices.SortStableFunc(g.events, func(a, b audit.Event) int { return a.Time.Compare(b.Time) })
	if err := st.Audit.Append(t.Context(), g.events...); err != nil {
		t.Fatal(err)
	}
	return st
}

func summary(r Report) (lines []string) {
	for _, a := range slices.Backward(r.Anomalies) {
		lines = append(lines, fmt.Sprint(a.Time.Format("Jan 2 15h "), a.Kind, " ", a.Caller, " ", a.From, ">", a.Tool))
	}
	return lines
}

func TestAWeeklyPatternIsNotReported(t *testing.T) {
	for seed := range uint64(3) {
		g := traffic{Rand: rand.New(rand.NewPCG(seed, 0))}
		g.addTwoWeeks()
		st := g.record(t, t.TempDir())
		for days, learning := range map[int]int{6: 2, 14: 0} {
			if r := must.Get(Find(t.Context(), st, on(days, 0), week)); len(r.Anomalies) > 0 || len(r.Learning) != learning {
				t.Errorf("seed %d, day %d: %+v", seed, days, r)
			}
		}
	}
}

func TestPlantedAnomaliesAreReported(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		g := traffic{Rand: rand.New(rand.NewPCG(9, 0))}
		g.addTwoWeeks()
		// While the caller is learning, only a loop is reported.
		g.run(on(2, 4), "coder", time.Second, repeat(200, "files.read")...)
		makeIdentical(g.run(on(3, 4), "coder", 20*time.Second, repeat(12, "git.commit")...), lang.Deny)

		g.run(on(8, 11), "coder", time.Second, repeat(400, "files.read")...)
		g.spend(on(9, 14.5), "coder", 2500)
		makeIdentical(g.run(on(10, 10), "coder", time.Second, repeat(20, "files.read")...), lang.Allow)
		g.run(on(10, 15), "coder", time.Second, "files.read", "mail.send")
		g.run(on(11, 2), "reports", time.Second, repeat(350, "db.query")...) // usual, but not on a Friday
		for range 20 {                                                       // a spike in the total, but in no single tool
			g.run(on(12, 12), "coder", time.Second, "web.search", "web.fetch", "files.read", "files.write", "git.commit")
		}
		g.run(on(13, 9), "newcomer", time.Second, repeat(100, "a.x", "a.y")...)
		st := g.record(t, state)

		find := func(now time.Time, window time.Duration, want ...string) Report {
			t.Helper()
			r := must.Get(Find(t.Context(), st, now, window))
			if got := summary(r); !slices.Equal(got, want) {
				t.Errorf("got  %q\nwant %q", got, want)
			}
			return r
		}
		find(on(7, 0), week, "Mar 5 04h retry_loop coder >git.commit")
		planted := []string{
			"Mar 10 11h rate_spike coder >files.read",
			"Mar 11 14h burn_spike coder >",
			"Mar 12 10h retry_loop coder >files.read",
			"Mar 12 15h novel_path coder files.read>mail.send",
			"Mar 13 02h rate_spike reports >db.query",
			"Mar 14 12h rate_spike coder >",
		}
		if r := find(on(14, 0), week, planted...); !slices.Equal(r.Learning, []string{"newcomer"}) {
			t.Errorf("learning = %v", r.Learning)
		}
		find(on(8, 11.5), must.Get(ParseWindow("")), planted[0])
		find(on(8, 13.5), must.Get(ParseWindow("")))

		mute := SnoozeRule{Kind: RateSpike, Caller: "coder", For: lang.Duration(time.Hour)}
		must.Get(Snooze(t.Context(), st, mute, time.Now()))
		if r := find(on(14, 0), week, planted[1:5]...); r.Snoozed != 2 {
			t.Errorf("snoozed = %d", r.Snoozed)
		}
		must.Get(Snooze(t.Context(), st, mute, time.Now().Add(-time.Hour)))
		find(on(14, 0), week, planted...)
	})
}

func TestBadWindowsAndSnoozes(t *testing.T) {
	for _, window := range []string{"0s", "8d", "soon", "-1h"} {
		if _, err := ParseWindow(window); err == nil {
			t.Errorf("window %q is accepted", window)
		}
	}
	for _, m := range []SnoozeRule{{Kind: "rate-spike", For: 1}, {For: lang.Duration(week + 1)}} {
		if _, err := Snooze(t.Context(), nil, m, monday); err == nil {
			t.Errorf("%+v is accepted", m)
		}
	}
}
