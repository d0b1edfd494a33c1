package replay

import (
	"math"
	"math/big"
	"slices"
	"sort"
	"time"

	"github.com/mcpfw/mcpfw/runtime/engine"
)

// History is an [engine.History] in memory. Its lookups take logarithmic time.
type History struct {
	Past         engine.History // an older history that this one continues; may be nil
	counters     map[engine.Key][]storedIncrement
	lastPosition engine.Position
	size         int // of all counters together
}

// storedIncrement is one increment of a counter. No field decreases along a counter's list, which allows binary search.
type storedIncrement struct {
	at, expires time.Time
	position    engine.Position
	total       *big.Rat // of this increment and all before it
}

// firstPosition is greater than any [engine.Position] in a store, so that new increments sort after those in Past.
const firstPosition = engine.Position(math.MaxInt64 - 1<<40)

// Add stores the increments of one call, after all others.
func (h *History) Add(increments []engine.Increment, at time.Time) {
	if h.counters == nil && len(increments) > 0 {
		h.counters = map[engine.Key][]storedIncrement{}
	}
	h.lastPosition++
	h.size += len(increments)
	for _, increment := range increments {
		stored := h.counters[increment.Key]
		next := storedIncrement{at, increment.Expires, firstPosition + h.lastPosition, increment.Amount.Rat()}
		if len(stored) > 0 {
			last := stored[len(stored)-1]
			next.total.Add(next.total, last.total)
			if at.Before(last.at) {
				next.at, next.expires = last.at, last.at.Add(increment.Expires.Sub(at))
			}
		}
		h.counters[increment.Key] = append(stored, next)
	}
}

// orNil returns nil if there were no earlier calls. The engine has already decided that case, and so need not again.
func (h *History) orNil() engine.History {
	if h.size == 0 && h.Past == nil {
		return nil
	}
	return h
}

// remove takes back increments. Each must be the latest of its counter.
func (h *History) remove(increments []engine.Increment) {
	h.size -= len(increments)
	for _, increment := range increments {
		stored := h.counters[increment.Key]
		h.counters[increment.Key] = stored[:len(stored)-1]
	}
}

// prune deletes the increments that have expired. A counter keeps the last of them, which has the total so far.
func (h *History) prune(now time.Time) {
	kept := map[engine.Key][]storedIncrement{} // a map does not shrink
	h.size = 0
	for key, stored := range h.counters {
		if first := slices.IndexFunc(stored, func(s storedIncrement) bool { return !s.expires.Before(now) }); first >= 0 {
			kept[key] = slices.Clone(stored[max(first-1, 0):])
			h.size += len(kept[key])
		}
	}
	h.counters = kept
}

// window splits a counter's increments into those up to the given time, and those after it.
func (h *History) window(key engine.Key, since time.Time) (older, within []storedIncrement) {
	stored := h.counters[key]
	first := sort.Search(len(stored), func(i int) bool { return stored[i].at.After(since) })
	return stored[:first], stored[first:]
}

func (h *History) Total(key engine.Key, since time.Time) *big.Rat {
	total := new(big.Rat)
	if older, within := h.window(key, since); len(within) > 0 {
		total.Set(within[len(within)-1].total)
		if len(older) > 0 {
			total.Sub(total, older[len(older)-1].total)
		}
	}
	if h.Past != nil {
		total.Add(total, h.Past.Total(key, since))
	}
	return total
}

func (h *History) Latest(key engine.Key, since time.Time, before engine.Position, n int) (engine.Position, bool) {
	_, within := h.window(key, since)
	found := sort.Search(len(within), func(i int) bool { return within[i].position >= before })
	switch {
	case found >= n:
		return within[found-n].position, true
	case h.Past == nil:
		return 0, false
	}
	return h.Past.Latest(key, since, before, n-found)
}
