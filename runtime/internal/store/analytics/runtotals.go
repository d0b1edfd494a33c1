package analytics

import (
	"encoding/binary"
	"math/big"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// A runKey names one caller's run or conversation.
type runKey struct {
	by           Grouping
	caller, name string
}

func (k runKey) id() int64 {
	hash := database.LockOf(string(k.by), k.caller, k.name)
	return int64(binary.BigEndian.Uint64(hash[:]) >> 1)
}

// A runSum is what one batch of events adds to a run or a conversation.
type runSum struct {
	Run
	cents      big.Rat
	conditions map[audit.Condition]bool // that some event meets
	calls      []*audit.Event           // only for a run
}

// storedRun is the JSON in the body of a row of `runs`.
type storedRun struct {
	Run
	Recent recentCalls `json:"trail,omitzero"`
}

func (r *runSum) add(e *audit.Event, by Grouping) {
	if r.conditions == nil {
		r.conditions, r.FirstSeen = map[audit.Condition]bool{}, e.Time
	}
	r.LastSeen, r.Caller, r.Models = e.Time, e.Caller, addNames(r.Models, e.Model)
	if by == ByRun {
		r.Run.Run = e.Run
	} else {
		r.Conversation = e.Conversation
	}
	for c := range e.Conditions {
		if !notIndexed(c) {
			r.conditions[c] = true
		}
	}
	if isSpend(e) {
		r.cents.Add(&r.cents, e.CostCents.Rat())
	}
	switch {
	case e.Kind == audit.KindCall:
		r.Calls++
		r.Verdicts.count(e.Verdict)
		r.Tools = addNames(r.Tools, e.Tool)
		if e.Would != "" && !e.Would.Passes() {
			r.WouldStop++
		}
		if by == ByRun && isNewCall(e) {
			r.calls = append(r.calls, e)
		}
	case e.Outcome == lang.Flagged:
		r.Outputs.Flagged++
	case e.Outcome == lang.Redacted:
		r.Outputs.Redacted++
	case e.Outcome == lang.Blocked:
		r.Outputs.Blocked++
	}
}

// notIndexed reports whether the table `run_terms` leaves the condition out.
func notIndexed(c audit.Condition) bool {
	return c.Field == "kind" || c.Field == "request" || c.Field == "approval"
}

// plus returns the totals of this batch and of the run so far.
func (r *runSum) plus(old Run) Run {
	sum := r.Run
	if !old.FirstSeen.IsZero() {
		sum.FirstSeen, sum.LastSeen = earliest(old.FirstSeen, sum.FirstSeen), latest(old.LastSeen, sum.LastSeen)
	}
	sum.Calls += old.Calls
	sum.WouldStop += old.WouldStop
	sum.Verdicts.add(old.Verdicts)
	sum.Outputs.Flagged += old.Outputs.Flagged
	sum.Outputs.Redacted += old.Outputs.Redacted
	sum.Outputs.Blocked += old.Outputs.Blocked
	sum.Tools, sum.Models = addNames(sum.Tools, old.Tools...), addNames(sum.Models, old.Models...)
	sum.CostCents = old.CostCents // kept if the new total has too many digits to be an amount
	if cents, err := lang.AmountOf(new(big.Rat).Add(&r.cents, old.CostCents.Rat())); err == nil {
		sum.CostCents = cents
	}
	return sum
}

func writeRuns(c *database.Conn, sums map[runKey]*runSum) {
	if len(sums) == 0 {
		return
	}
	var ids []int64
	for key := range sums {
		ids = append(ids, key.id())
	}
	stored := map[int64]storedRun{}
	var id int64
	var body string
	query := c.Query(`SELECT id, body FROM runs WHERE id IN ` + database.List(ids))
	query.Unprepared = true
	for range query.Each(&id, &body) {
		// A damaged row must not fail the batch, so its error goes to a spare Conn, and the run starts again.
		stored[id] = database.Decode[storedRun](new(database.Conn), body)
	}
	var runs, terms []any
	found := patterns{map[transitionKey]*Transition{}, map[streakKey]Streak{}}
	for key, sum := range sums {
		id := key.id()
		run := storedRun{sum.plus(stored[id].Run), stored[id].Recent}
		for _, e := range sum.calls {
			run.Recent.add(e, found)
		}
		runs = append(runs,
			id, string(key.by), database.Nanos(run.FirstSeen), database.Nanos(run.LastSeen), database.Encode(run))
		for condition := range sum.conditions {
			terms = append(terms, condition.Term(), id)
		}
	}
	c.Insert(`INSERT INTO runs (id, grouped_by, first_at, last_at, body) VALUES %s ON CONFLICT (id)
		DO UPDATE SET first_at = excluded.first_at, last_at = excluded.last_at, body = excluded.body`, 5, runs)
	c.Insert(`INSERT INTO run_terms (term, run) VALUES %s ON CONFLICT DO NOTHING`, 2, terms)
	found.write(c)
}
