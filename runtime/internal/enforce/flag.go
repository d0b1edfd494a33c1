package enforce

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

// A result that a hook reports may have passed /mcp just before, and may pass the relay just after. This file keeps its
// prompt injection from being counted on each.

// sameResultWithin is how long after one route another may see the same result.
const sameResultWithin = 2 * time.Minute

// A flaggedResult is the latest result of a call in which prompt injection was found.
type flaggedResult struct {
	Routes  []Route      `json:"routes"` // those that have seen it
	Counted []engine.Key `json:"counted"`
}

// A flagCounter counts the flag of one result. A nil one counts all that it is given.
type flagCounter struct {
	note  notes.Note
	route Route
}

func (en *Enforcer) flagCounterOf(e *engine.Engine, o Output, in engine.Inspection) *flagCounter {
	if !in.Injection || o.OnlyFindings {
		return nil
	}
	key, _ := en.approvals.Identify(onEveryRoute(e, o.Request.Call))
	expires := time.Now().Add(sameResultWithin)
	note := notes.Note{Owner: o.Request.owner(), Kind: "flagged", Key: shortHex(key), Expires: expires}
	return &flagCounter{note, o.Request.Route}
}

func (f *flagCounter) lock(scope store.Scope) store.Scope {
	if f != nil {
		scope.Locks = append(scope.Locks, notes.Lock(f.note.Owner, f.note.Kind, f.note.Key))
	}
	return scope
}

// count stores the increments that no other route has stored for the result.
func (f *flagCounter) count(tx *store.Tx, increments []engine.Increment, at time.Time) {
	if f != nil && len(increments) > 0 {
		var last flaggedResult
		stored, _ := tx.Notes.Get(f.note.Owner, f.note.Kind, f.note.Key)
		if json.Unmarshal(stored.Value, &last) != nil || slices.Contains(last.Routes, f.route) ||
			f.route != RouteHook && !slices.Contains(last.Routes, RouteHook) {
			last = flaggedResult{}
		}
		increments = takeUncounted(increments, &last.Counted)
		last.Routes = append(last.Routes, f.route)
		if value, err := json.Marshal(last); err == nil {
			f.note.Value = value
			_ = tx.Notes.Put(f.note) // if the caller's quota is full, each route counts the flag
		}
	}
	tx.Counters.Increment(increments, at)
}

// takeUncounted returns the increments whose keys are not in a list, and adds those keys to it.
func takeUncounted(increments []engine.Increment, counted *[]engine.Key) (uncounted []engine.Increment) {
	for _, inc := range increments {
		if !slices.Contains(*counted, inc.Key) {
			uncounted, *counted = append(uncounted, inc), append(*counted, inc.Key)
		}
	}
	return uncounted
}
