package engine

import (
	"math/big"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// tally is what one call adds to one counter.
type tally struct {
	counter *counter
	keys    []Key // one for each value of `by`
	amount  lang.Amount
	// doubtful says that the amount or the values of `by` could not be read, so the rate matches.
	doubtful bool
}

// maxGroups bounds the values of `by` in one call, and so the marks that it can make.
const maxGroups = 256

var one, _ = lang.ParseAmount("1")

func (m *evaluation) newTally(c *counter) tally {
	t := tally{counter: c, amount: one}
	if c.sum != nil {
		// A missing amount may mean "all of it" to the tool.
		values, sure := c.sum.Lookup(&m.subject)
		t.amount, t.doubtful = total(values)
		t.doubtful = t.doubtful || !sure
	}
	groups := []string{""} // calls in which a server may see no value of `by` share a count
	if c.by != nil {
		values, sure := c.by.Lookup(&m.subject)
		if sure {
			groups = groups[:0]
		}
		for _, v := range values {
			t.doubtful = t.doubtful || v.Kind() == jsonval.Object
			groups = append(groups, group(v))
		}
		groups = set(groups)
	}
	if len(groups) > maxGroups {
		groups, t.doubtful = groups[:maxGroups], true
	}
	t.keys = each(groups, func(by string) Key { return m.key(c, by) })
	return t
}

// total adds up the amounts that it can read.
func total(values []*jsonval.Value) (_ lang.Amount, doubtful bool) {
	sum := new(big.Rat)
	for _, v := range values {
		amount, err := lang.ParseAmount(v.Literal())
		doubtful = doubtful || err != nil
		sum.Add(sum, amount.Rat())
	}
	digits, _ := sum.FloatPrec() // a sum of decimals is a decimal
	amount, err := lang.ParseAmount(sum.FloatString(digits))
	return amount, doubtful || err != nil
}

// group gives all the spellings that `eq` reads as one value one count.
func group(v *jsonval.Value) string {
	text := strings.TrimSpace(v.Literal())
	if d, ok := jsonval.ParseDecimal(text); ok {
		return d.String()
	}
	return strings.ToLower(strings.ToUpper(text))
}

func (m *evaluation) tallyOf(c *counter) *tally {
	for i := range m.tallies {
		if m.tallies[i].counter == c {
			return &m.tallies[i]
		}
	}
	panic("a rate matched a call that its counter did not")
}

func (m *evaluation) overRate(r *rule, h History) bool {
	t, rate := m.tallyOf(r.rate), r.source.Rate
	over := t.doubtful
	for _, key := range t.keys {
		over = over || exceeds(h, key, since(&m.call, rate.Within), t.amount, rate.Max)
	}
	return over
}

func (m *evaluation) overCap(limit *lang.Cap, h History) bool {
	return exceeds(h, m.policy.key(spending, limit.Per, &m.call, ""), since(&m.call, limit.Within), m.cost, limit.Cents)
}

// marks is what the call adds to history if it goes through.
func (m *evaluation) marks(h History) []Increment {
	marks := m.policy.spendMarks(&m.call, m.cost)
	for _, t := range m.tallies {
		if c := t.counter; !t.amount.IsZero() && m.follows(c.after, h) {
			for _, key := range t.keys {
				marks = append(marks, newMark(key, c.per, &m.call, t.amount, c.keep))
			}
		}
	}
	return marks
}

func (m *evaluation) flagMarks() []Increment {
	if m.policy == nil {
		return nil
	}
	var marks []Increment
	for c := range m.policy.flags.fitting(m.call.Tool) {
		if c.when.hold(&m.facts) {
			marks = append(marks, newMark(m.key(c, ""), c.per, &m.call, one, c.keep))
		}
	}
	return marks
}
