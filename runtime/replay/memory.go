package replay

import (
	"math"
	"math/big"
	"sort"
	"time"

	"github.com/mcpfw/mcpfw/runtime/engine"
)

// memory is a history whose questions take logarithmic time.
type memory struct {
	past   engine.History // may be nil
	counts map[engine.Key][]mark
	added  engine.Position
}

// mark's time, position and total never fall within a count.
type mark struct {
	at       time.Time
	position engine.Position
	total    *big.Rat // of this mark and all before it
}

// afterPast is beyond any position in a store.
const afterPast = engine.Position(math.MaxInt64 - 1<<40)

func (m *memory) add(marks []engine.Increment, at time.Time) {
	if m.counts == nil && len(marks) > 0 {
		m.counts = map[engine.Key][]mark{}
	}
	m.added++
	for _, added := range marks {
		count := m.counts[added.Key]
		next := mark{at, afterPast + m.added, added.Amount.Rat()}
		if len(count) > 0 {
			last := count[len(count)-1]
			next.total.Add(next.total, last.total)
			if at.Before(last.at) {
				next.at = last.at
			}
		}
		m.counts[added.Key] = append(count, next)
	}
}

// takeBack removes marks, each of which is the latest of its count.
func (m *memory) takeBack(marks []engine.Increment) {
	for _, taken := range marks {
		count := m.counts[taken.Key]
		m.counts[taken.Key] = count[:len(count)-1]
	}
}

// window splits a count at since.
func (m *memory) window(key engine.Key, since time.Time) (older, within []mark) {
	count := m.counts[key]
	first := sort.Search(len(count), func(i int) bool { return count[i].at.After(since) })
	return count[:first], count[first:]
}

func (m *memory) Total(key engine.Key, since time.Time) *big.Rat {
	total := new(big.Rat)
	if older, within := m.window(key, since); len(within) > 0 {
		total.Set(within[len(within)-1].total)
		if len(older) > 0 {
			total.Sub(total, older[len(older)-1].total)
		}
	}
	if m.past != nil {
		total.Add(total, m.past.Total(key, since))
	}
	return total
}

func (m *memory) Latest(key engine.Key, since time.Time, before engine.Position, n int) (engine.Position, bool) {
	_, within := m.window(key, since)
	found := sort.Search(len(within), func(i int) bool { return within[i].position >= before })
	switch {
	case found >= n:
		return within[found-n].position, true
	case m.past == nil:
		return 0, false
	}
	return m.past.Latest(key, since, before, n-found)
}
