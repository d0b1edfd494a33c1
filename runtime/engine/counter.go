package engine

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// counter marks the calls that were let through and fit its conditions,
// whichever rule decided them. Steps and rates of one meaning share one.
type counter struct {
	meaning meaning
	per     lang.Scope
	keep    time.Duration // the longest window that reads it
	when    conditions
	after   *sequence
	sum, by *match.ArgPath
	earlier []*counter // the steps that come just before it in some sequence
}

type sequence struct {
	steps  []step
	within lang.Duration
}

type step struct {
	*counter
	count int
}

func (b builder) newCounter(what counted, within lang.Duration, after *sequence) (*counter, error) {
	if err := checkWindow(within, what.Per); err != nil {
		return nil, err
	}
	id, err := what.meaning(b.lists)
	if err != nil {
		return nil, err
	}
	c, ok := b.shared[id]
	if !ok {
		c = &counter{meaning: id, per: what.Per, after: after}
		var errs [3]error
		c.when, errs[0] = newConditions(what.When, b.lists, what.Permission)
		c.sum, errs[1] = optionalPath(what.Sum)
		c.by, errs[2] = optionalPath(what.By)
		if err := errors.Join(errs[:]...); err != nil {
			return nil, err
		}
		b.shared[id] = c
		if what.Flagged {
			b.flags.add(c, what.When.Tool)
		} else {
			b.counters.add(c, what.When.Tool)
		}
	}
	c.keep = max(c.keep, time.Duration(within))
	return c, nil
}

func checkWindow(within lang.Duration, per lang.Scope) error {
	if within <= 0 || per != lang.PerCaller && per != lang.PerPolicy && per != lang.PerRun {
		return fmt.Errorf("cannot count within %s per %q", within, per)
	}
	return nil
}

func optionalPath(text string) (*match.ArgPath, error) {
	if text == "" {
		return nil, nil
	}
	path, err := match.ParseArgPath(text)
	return &path, err
}

func (b builder) newSequence(source *lang.Sequence, permission bool) (*sequence, error) {
	if source == nil {
		return nil, nil
	}
	s := &sequence{within: source.Within}
	for i, written := range source.After {
		what := counted{When: written.Conditions, Permission: permission, Flagged: written.Flagged, Per: source.Per}
		c, err := b.newCounter(what, source.Within, nil)
		if err != nil {
			return nil, fmt.Errorf("sequence.after[%d]: %w", i, err)
		}
		if i > 0 && s.steps[i-1].counter != c {
			c.earlier = append(c.earlier, s.steps[i-1].counter)
		}
		s.steps = append(s.steps, step{c, max(written.Count, 1)})
	}
	return s, nil
}

func (b builder) newRate(source *lang.Rule, after *sequence) (*counter, error) {
	if source.Rate == nil {
		return nil, nil
	}
	what := counted{When: source.Conditions, Per: source.Rate.Per, Sum: source.Rate.Sum, By: source.Rate.By}
	if after != nil {
		what.After = each(after.steps, func(s step) string { return fmt.Sprintf("%d %x %s", s.count, s.meaning, after.within) })
	}
	c, err := b.newCounter(what, source.Rate.Within, after)
	if err != nil {
		return nil, fmt.Errorf("rate: %w", err)
	}
	return c, nil
}

// follows reports whether earlier calls made up s. Taking the latest calls for
// the last step leaves the most room for those before it, so one pass decides.
func (m *evaluation) follows(s *sequence, h History) bool {
	if s == nil {
		return true
	}
	before, ok := Position(math.MaxInt64), true
	for i := len(s.steps) - 1; i >= 0 && ok; i-- {
		before, ok = h.Latest(m.key(s.steps[i].counter, ""), since(&m.call, s.within), before, s.steps[i].count)
	}
	return ok
}

func (m *evaluation) overtaken(h History, key Key, at Position) bool {
	for _, t := range m.tallies {
		for _, c := range t.counter.earlier {
			if latest, ok := h.Latest(m.key(c, ""), m.call.At.Add(-c.keep), math.MaxInt64, 1); ok && latest > at && slices.Contains(t.keys, key) {
				return true
			}
		}
	}
	return false
}

func (m *evaluation) key(c *counter, by string) Key {
	return m.policy.key(c.meaning, c.per, &m.call, by)
}

func (m *evaluation) willRead(s *sequence) {
	if s != nil {
		for _, step := range s.steps {
			m.keys = append(m.keys, m.key(step.counter, ""))
		}
	}
}
