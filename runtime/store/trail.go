package store

import (
	"context"
	"slices"
	"time"
)

const (
	// streakGap is the pause after which the same call is a fresh one.
	streakGap = 5 * time.Minute
	// streakLeast is the shortest streak that is stored.
	streakLeast = 5
	// trailLength is how many different calls a loop may cycle through and be seen.
	trailLength = 4
)

// Streak is the same call again and again in one run, with few others between.
type Streak struct {
	Caller, Run, Tool string
	First, Last       time.Time
	Calls             int64
	Refused           int64 // of Calls: denied or held
}

// Step is a call to Tool that followed one to From in the same run.
type Step struct {
	Caller, From, Tool string
	Run                string    // in which it was first seen
	First, Last        time.Time // within what the record retains
}

// A trail is a run's last few different calls, the latest last.
type trail struct {
	Calls []trailCall `json:"calls"`
}

type trailCall struct {
	Tool    string `json:"tool"`
	Args    string `json:"args"` // their hash
	First   int64  `json:"first"`
	Last    int64  `json:"last"`
	Calls   int64  `json:"calls"`
	Refused int64  `json:"refused,omitzero"`
}

type stepKey struct{ caller, from, tool string }

type streakKey struct {
	first             int64
	caller, run, tool string
}

type findings struct {
	steps   map[stepKey]*Step
	streaks map[streakKey]Streak
}

func (t *trail) follow(e *Event, found findings) {
	const pause = 30 * time.Minute // a run that is the caller's name never ends
	at := nanos(e.Time)
	if n := len(t.Calls); n > 0 && t.Calls[n-1].Tool != e.Tool && at-t.Calls[n-1].Last < int64(pause) {
		step := entry(found.steps, stepKey{e.Caller, t.Calls[n-1].Tool, e.Tool})
		if step.Last = e.Time; step.First.IsZero() || e.Time.Before(step.First) {
			step.First, step.Run = e.Time, e.Run
		}
	}
	call := trailCall{Tool: e.Tool, Args: e.ArgsHash, First: at}
	if i := slices.IndexFunc(t.Calls, func(c trailCall) bool { return c.Tool == e.Tool && c.Args == e.ArgsHash }); i >= 0 {
		if at-t.Calls[i].Last < int64(streakGap) {
			call = t.Calls[i]
		}
		t.Calls = slices.Delete(t.Calls, i, i+1)
	} else if len(t.Calls) == trailLength {
		t.Calls = slices.Delete(t.Calls, 0, 1)
	}
	if call.Last, call.Calls = at, call.Calls+1; !e.Passed() {
		call.Refused++
	}
	if t.Calls = append(t.Calls, call); call.Calls >= streakLeast {
		found.streaks[streakKey{call.First, e.Caller, e.Run, e.Tool}] = Streak{Last: e.Time, Calls: call.Calls, Refused: call.Refused}
	}
}

func (found findings) write(c *session) {
	var steps, streaks []any
	for key, s := range found.steps {
		steps = append(steps, key.caller, key.from, key.tool, s.Run, nanos(s.First), nanos(s.Last))
	}
	c.insert(`INSERT INTO steps (caller, from_tool, tool, run, first_at, last_at) VALUES %s
		ON CONFLICT (caller, from_tool, tool) DO UPDATE SET last_at = `+greater("steps.last_at", "excluded.last_at"), 6, steps)
	for key, s := range found.streaks {
		streaks = append(streaks, key.first, key.caller, key.run, key.tool, s.Calls, s.Refused, nanos(s.Last))
	}
	c.insert(`INSERT INTO streaks (first_at, caller, run, tool, calls, refused, last_at) VALUES %s
		ON CONFLICT (first_at, caller, run, tool) DO UPDATE SET calls = excluded.calls, refused = excluded.refused, last_at = excluded.last_at`, 7, streaks)
}

// Hour is what a caller did with a tool in one hour. A model's spend has no tool.
type Hour struct {
	Time         time.Time
	Caller, Tool string
	Calls        int64
	Cents        float64
}

// Activity is what anomalies are found in.
type Activity struct {
	Hours     []Hour
	Streaks   []Streak
	NewSteps  []Step
	FirstSeen map[string]time.Time // by caller
}

// Activity returns the streaks and new steps from since to until, and the hours that start in the given spans, which must not overlap.
func (s *Store) Activity(ctx context.Context, since, until time.Time, spans [][2]time.Time) (a Activity, err error) {
	const most = 10_000
	s.fresh(ctx)
	a.FirstSeen = map[string]time.Time{}
	err = s.read(ctx, func(c *session) {
		var first, last int64
		var h Hour
		for _, span := range spans {
			for range c.query(`SELECT at, caller, tool, calls, cents FROM hours WHERE at >= $1 AND at < $2`, nanos(span[0]), nanos(span[1])).each(&first, &h.Caller, &h.Tool, &h.Calls, &h.Cents) {
				h.Time = timeOf(first)
				a.Hours = append(a.Hours, h)
			}
		}
		var k Streak
		for range c.query(`SELECT caller, run, tool, calls, refused, first_at, last_at FROM streaks WHERE last_at >= $1 AND first_at <= $2 ORDER BY calls DESC LIMIT $3`,
			nanos(since), nanos(until), most).each(&k.Caller, &k.Run, &k.Tool, &k.Calls, &k.Refused, &first, &last) {
			k.First, k.Last = timeOf(first), timeOf(last)
			a.Streaks = append(a.Streaks, k)
		}
		var p Step
		for range c.query(`SELECT caller, from_tool, tool, run, first_at, last_at FROM steps WHERE first_at BETWEEN $1 AND $2 ORDER BY first_at DESC LIMIT $3`,
			nanos(since), nanos(until), most).each(&p.Caller, &p.From, &p.Tool, &p.Run, &first, &last) {
			p.First, p.Last = timeOf(first), timeOf(last)
			a.NewSteps = append(a.NewSteps, p)
		}
		var caller string
		for range c.query(`SELECT caller, min(first_at) FROM tools GROUP BY caller`).each(&caller, &first) {
			a.FirstSeen[caller] = timeOf(first)
		}
	})
	return a, err
}
