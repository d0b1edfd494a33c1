package store

import (
	"encoding/binary"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
)

// A groupKey names a run or a conversation. Each caller has its own.
type groupKey struct {
	by           Grouping
	caller, name string
}

func (k groupKey) id() int64 {
	lock := lockOf(string(k.by), k.caller, k.name)
	return int64(binary.BigEndian.Uint64(lock[:]) >> 1)
}

// A group is what new events add to one run or conversation.
type group struct {
	Run
	cents big.Rat
	meets map[condition]bool
	calls []*Event // of a run
}

// keptRun is the body of a row in `runs`.
type keptRun struct {
	Run
	Trail trail `json:"trail,omitzero"`
}

func (g *group) add(e *Event, by Grouping) {
	if g.meets == nil {
		g.meets, g.FirstSeen = map[condition]bool{}, e.Time
	}
	g.LastSeen, g.Caller = e.Time, e.Caller
	if by == ByRun {
		g.Run.Run = e.Run
	} else {
		g.Conversation = e.Conversation
	}
	for c := range e.conditions {
		if c.groups() {
			g.meets[c] = true
		}
	}
	if e.spends() {
		g.cents.Add(&g.cents, e.CostCents.Rat())
	}
	g.Models = addName(g.Models, e.Model)
	switch e.Kind {
	case KindCall:
		g.Calls++
		g.Verdicts.count(e.Verdict)
		g.Tools = addName(g.Tools, e.Tool)
		if e.Would != "" && !e.Would.Passes() {
			g.WouldStop++
		}
		if by == ByRun && e.isAttempt() {
			g.calls = append(g.calls, e)
		}
	case KindOutput:
		g.Outputs.count(e.Outcome)
	}
}

// groups reports whether runs can be looked up by the condition.
func (c condition) groups() bool {
	return c.name != "kind" && c.name != "request" && c.name != "approval"
}

// addName keeps a short sorted set.
func addName(names []string, name string) []string {
	const most = 50
	if i, found := slices.BinarySearch(names, name); !found && name != "" && len(names) < most {
		return slices.Insert(names, i, name)
	}
	return names
}

// after returns the roll-up of old and then g.
func (g *group) after(old Run) Run {
	r := g.Run
	if !old.FirstSeen.IsZero() {
		r.FirstSeen = slices.MinFunc([]time.Time{old.FirstSeen, r.FirstSeen}, time.Time.Compare)
		r.LastSeen = slices.MaxFunc([]time.Time{old.LastSeen, r.LastSeen}, time.Time.Compare)
	}
	r.Calls, r.WouldStop = r.Calls+old.Calls, r.WouldStop+old.WouldStop
	r.Verdicts.add(old.Verdicts)
	r.Outputs = Outputs{r.Outputs.Flagged + old.Outputs.Flagged, r.Outputs.Redacted + old.Outputs.Redacted, r.Outputs.Blocked + old.Outputs.Blocked}
	for _, name := range old.Tools {
		r.Tools = addName(r.Tools, name)
	}
	for _, name := range old.Models {
		r.Models = addName(r.Models, name)
	}
	r.CostCents = old.CostCents
	if cents, err := lang.AmountOf(new(big.Rat).Add(&g.cents, old.CostCents.Rat())); err == nil { // else it has over 100 digits
		r.CostCents = cents
	}
	return r
}

func writeGroups(c *session, groups map[groupKey]*group) {
	if len(groups) == 0 {
		return
	}
	kept := map[int64]keptRun{}
	for key := range groups {
		kept[key.id()] = keptRun{}
	}
	var id int64
	var body string
	for range c.query(`SELECT id, body FROM runs WHERE id IN (`+numbers(maps.Keys(kept))+`)`).unprepared().each(&id, &body) {
		kept[id] = decode[keptRun](new(session), body) // a damaged one starts again
	}
	var runs, terms []any
	found := findings{map[stepKey]*Step{}, map[streakKey]Streak{}}
	for key, g := range groups {
		id := key.id()
		run := keptRun{g.after(kept[id].Run), kept[id].Trail}
		for _, e := range g.calls {
			run.Trail.follow(e, found)
		}
		runs = append(runs, id, string(key.by), nanos(run.FirstSeen), nanos(run.LastSeen), encode(run))
		for cond := range g.meets {
			terms = append(terms, cond.term(), id)
		}
	}
	c.insert(`INSERT INTO runs (id, grouped_by, first_at, last_at, body) VALUES %s
		ON CONFLICT (id) DO UPDATE SET first_at = excluded.first_at, last_at = excluded.last_at, body = excluded.body`, 5, runs)
	c.insert(`INSERT INTO run_terms (term, run) VALUES %s ON CONFLICT DO NOTHING`, 2, terms)
	found.write(c)
}
