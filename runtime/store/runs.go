package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
)

// Grouping says what events are rolled up by.
type Grouping string

// The groupings.
const (
	ByRun          Grouping = "run"
	ByConversation Grouping = "conversation"
)

// Run rolls up one caller's run or conversation, over its whole life.
type Run struct {
	Run          string      `json:"run,omitempty"`
	Conversation string      `json:"conversation,omitempty"`
	Caller       string      `json:"caller"`
	FirstSeen    time.Time   `json:"first_seen"`
	LastSeen     time.Time   `json:"last_seen"`
	Calls        int64       `json:"calls"`
	Verdicts     Verdicts    `json:"verdicts"`
	WouldStop    int64       `json:"would_stop"` // calls that shadow mode would have denied or held
	Outputs      Outputs     `json:"outputs"`
	CostCents    lang.Amount `json:"cost_cents"`
	Tools        []string    `json:"tools"` // 50 at most
	Models       []string    `json:"models,omitempty"`
}

// Outputs counts the outputs that were not clean.
type Outputs struct {
	Flagged  int64 `json:"flagged"`
	Redacted int64 `json:"redacted"`
	Blocked  int64 `json:"blocked"`
}

func (o *Outputs) count(outcome lang.OutputOutcome) {
	switch outcome {
	case lang.Flagged:
		o.Flagged++
	case lang.Redacted:
		o.Redacted++
	case lang.Blocked:
		o.Blocked++
	}
}

// RunPage is a page of runs or conversations.
type RunPage struct {
	Runs []Run  `json:"runs"`
	Next string `json:"next,omitempty"`
}

// Runs returns a page of runs or conversations, the last active first. One is
// listed if it overlaps the filter's times and has, for each other field, an event that matches it.
func (s *Store) Runs(ctx context.Context, by Grouping, f Filter) (RunPage, error) {
	page := RunPage{Runs: []Run{}}
	s.fresh(ctx)
	conditions := slices.DeleteFunc(f.conditions(), func(c condition) bool { return !c.groups() })
	where := ""
	if f.Request != "" || f.Approval != "" {
		found, err := s.Events(ctx, Filter{Kind: KindAll, Request: f.Request, Approval: f.Approval, Limit: 1})
		if err != nil || len(found.Events) == 0 {
			return page, err
		}
		key := groupKey{by, found.Events[0].Caller, found.Events[0].Run}
		if by == ByConversation {
			key.name = found.Events[0].Conversation
		}
		where = fmt.Sprintf(` AND id = %d`, key.id())
	}
	after, compare, order, until := place{math.MaxInt64, math.MaxInt64}, "<", "DESC", int64(math.MaxInt64)
	if f.Oldest {
		after, compare, order = place{}, ">", "ASC"
	}
	if !f.Until.IsZero() {
		until = nanos(f.Until)
	}
	var err error
	if f.Cursor != "" {
		if after, err = parsePlace(f.Cursor); err != nil {
			return page, err
		}
	}
	err = s.read(ctx, func(c *session) {
		var p, last place
		var body string
		for range c.query(`SELECT last_at, id, body FROM runs WHERE `+runsMeeting(c, conditions)+` AND last_at >= $2 AND first_at < $3 AND (last_at, id) `+compare+` ($4, $5)`+
			where+` ORDER BY last_at `+order+`, id `+order+` LIMIT $6`,
			string(by), nanos(f.Since), until, after.at, after.id, f.limit()+1).each(&p.at, &p.id, &body) {
			if len(page.Runs) == f.limit() {
				page.Next = last.String()
				break
			}
			page.Runs, last = append(page.Runs, decode[keptRun](c, body).Run), p
		}
	})
	return page, err
}

// runsMeeting returns a condition on `runs`. Few matches are named, and then sorted; many are met soon enough by going through the runs in order.
func runsMeeting(c *session, conditions []condition) string {
	const few = 2000
	if len(conditions) == 0 {
		return `grouped_by = $1`
	}
	meeting := func(run string, conditions []condition) (where string) {
		for _, cond := range slices.Backward(conditions) { // the rare ones stand last
			where += fmt.Sprintf(` AND EXISTS (SELECT 1 FROM run_terms t WHERE t.term = %d AND t.run = %s)`, cond.term(), run)
		}
		return where
	}
	last := len(conditions) - 1
	ids := column[int64](c.query(`SELECT run FROM run_terms r WHERE term = $1`+meeting("r.run", conditions[:last])+` LIMIT $2`, conditions[last].term(), few))
	if len(ids) == few {
		return `grouped_by = $1` + meeting("runs.id", conditions)
	}
	// Joining the empty text keeps the planner off the index by time.
	return `grouped_by || '' = $1 AND id IN (` + numbers(slices.Values(append(ids, -1))) + `)`
}

// Trace is what happened in a run.
type Trace struct {
	Runs []Run `json:"runs"` // several if callers chose the same id
	EventPage
}

// Trace returns a run's roll-up and a page of its events, oldest first and of every kind unless the filter names one.
func (s *Store) Trace(ctx context.Context, run string, f Filter) (Trace, error) {
	runs, err := s.Runs(ctx, ByRun, Filter{Run: run, Caller: f.Caller})
	if err != nil {
		return Trace{}, err
	}
	if run == "" || len(runs.Runs) == 0 {
		return Trace{}, fmt.Errorf("run %q: %w", clean(run, maxName), ErrNotFound)
	}
	if f.Run, f.Oldest = run, true; f.Kind == "" || f.Kind == KindAudit {
		f.Kind = KindAll
	}
	events, err := s.Events(ctx, f)
	return Trace{runs.Runs, events}, err
}
