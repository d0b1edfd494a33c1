package analytics

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// Grouping says what events are grouped by.
type Grouping string

const (
	ByRun          Grouping = "run"
	ByConversation Grouping = "conversation"
)

// Run is the totals of one caller's run or conversation, over its whole life.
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

type RunPage struct {
	Runs []Run  `json:"runs"`
	Next string `json:"next,omitempty"`
}

// Runs returns a page of runs or conversations, the most recently active first.
// A run is listed if it overlaps the filter's times, and each other field of the filter matches one of its events.
func (s *Store) Runs(ctx context.Context, by Grouping, f audit.Filter) (page RunPage, err error) {
	page.Runs = []Run{}
	where := ` AND last_at >= $2 AND first_at < $3`
	if f.Request != "" || f.Approval != "" {
		// Runs are not indexed by these, so find the run through one of their events.
		event := audit.Filter{Kind: audit.KindAll, Request: f.Request, Approval: f.Approval, Limit: 1}
		found, err := s.log.Search(ctx, event)
		if err != nil || len(found.Events) == 0 {
			return page, err
		}
		key := runKey{by, found.Events[0].Caller, found.Events[0].Run}
		if by == ByConversation {
			key.name = found.Events[0].Conversation
		}
		where += fmt.Sprintf(` AND id = %d`, key.id())
	}
	after, order := audit.Cursor{At: math.MaxInt64, ID: math.MaxInt64}, `< ($4, $5) ORDER BY last_at DESC, id DESC`
	if f.Oldest {
		after, order = audit.Cursor{}, `> ($4, $5) ORDER BY last_at, id`
	}
	if f.Cursor != "" {
		after, err = audit.ParseCursor(f.Cursor)
		if err != nil {
			return page, err
		}
	}
	err = s.read(ctx, func(c *database.Conn) {
		matching := matchingRuns(c, slices.DeleteFunc(f.Conditions(), notIndexed))
		rows := c.Query(`SELECT last_at, id, body FROM runs WHERE `+matching+where+` AND (last_at, id) `+order+` LIMIT $6`,
			string(by), database.Nanos(f.Since), database.Until(f.Until), after.At, after.ID, f.PageSize()+1)
		var current, last audit.Cursor
		var body string
		for range rows.Each(&current.At, &current.ID, &body) {
			if len(page.Runs) == f.PageSize() {
				page.Next = last.String()
				break
			}
			page.Runs, last = append(page.Runs, database.Decode[storedRun](c, body).Run), current
		}
	})
	return page, err
}

// matchingRuns returns SQL that selects the runs of grouping $1 that meet the conditions. If few runs match, it lists
// their ids. If many do, scanning the runs in order fills a page sooner than sorting all matches would.
func matchingRuns(c *database.Conn, conditions []audit.Condition) string {
	const many = 2000
	if len(conditions) == 0 {
		return `grouped_by = $1`
	}
	meets := func(run string, conditions []audit.Condition) (where string) {
		const clause = ` AND EXISTS (SELECT 1 FROM run_terms t WHERE t.term = %d AND t.run = %s)`
		for _, cond := range slices.Backward(conditions) { // the most selective first
			where += fmt.Sprintf(clause, cond.Term(), run)
		}
		return where
	}
	last := len(conditions) - 1
	query := `SELECT run FROM run_terms r WHERE term = $1` + meets("r.run", conditions[:last]) + ` LIMIT $2`
	ids := []int64{-1} // SQL has no empty list
	var id int64
	for range c.Query(query, conditions[last].Term(), many).Each(&id) {
		ids = append(ids, id)
	}
	if len(ids) > many {
		return `grouped_by = $1` + meets("runs.id", conditions)
	}
	// Appending the empty text stops the query planner from choosing the index by time.
	return `grouped_by || '' = $1 AND id IN ` + database.List(ids)
}

// Trace is what happened in a run.
type Trace struct {
	Runs []Run `json:"runs"` // several if different callers chose the same id
	audit.Page
}

// Trace returns a run's totals and a page of its events, oldest first. The default is every kind of event.
func (s *Store) Trace(ctx context.Context, run string, f audit.Filter) (Trace, error) {
	runs, err := s.Runs(ctx, ByRun, audit.Filter{Run: run, Caller: f.Caller})
	if err != nil {
		return Trace{}, err
	}
	if run == "" || len(runs.Runs) == 0 {
		return Trace{}, fmt.Errorf("run %q: %w", database.CleanName(run), database.ErrNotFound)
	}
	f.Run, f.Oldest = run, true
	if f.Kind == "" || f.Kind == audit.KindAudit {
		f.Kind = audit.KindAll
	}
	events, err := s.log.Search(ctx, f)
	return Trace{runs.Runs, events}, err
}
