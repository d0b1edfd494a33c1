package engine

import (
	"math/big"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// contribution is what one call adds to one counter.
type contribution struct {
	counter *counter
	keys    []Key // one for each value of the rate's `by` argument
	amount  lang.Amount
	// doubtful says that the amount or the values of `by` could not be read. The rate then counts as exceeded.
	doubtful bool
}

// maxGroups limits how many values of a rate's `by` argument one call may have, since each needs its own increment.
const maxGroups = 256

var one, _ = lang.ParseAmount("1")

func (ev *evaluation) newContribution(c *counter) contribution {
	added := contribution{counter: c, amount: one}
	if c.sum != nil {
		// A missing amount is doubtful, because the tool may take it to mean "everything".
		values, sure := c.sum.Lookup(ev.subject)
		added.amount, added.doubtful = sumAmounts(values)
		added.doubtful = added.doubtful || !sure
	}
	groups := []string{""} // calls in which the `by` argument may be missing share the group ""
	if c.by != nil {
		values, sure := c.by.Lookup(ev.subject)
		if sure {
			groups = groups[:0]
		}
		for _, v := range values {
			added.doubtful = added.doubtful || v.Kind() == jsonval.Object
			groups = append(groups, groupKey(v))
		}
		groups = sortedSet(groups)
	}
	if len(groups) > maxGroups {
		groups, added.doubtful = groups[:maxGroups], true
	}
	added.keys = mapSlice(groups, func(by string) Key { return ev.key(c, by) })
	return added
}

// sumAmounts adds up the values that parse as amounts. The sum is doubtful if any value does not parse.
func sumAmounts(values []*jsonval.Value) (_ lang.Amount, doubtful bool) {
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

// groupKey normalizes a value of a rate's `by` argument, so that spellings which `eq` treats as equal share one count.
func groupKey(v *jsonval.Value) string {
	text := strings.TrimSpace(v.Literal())
	if d, ok := jsonval.ParseDecimal(text); ok {
		return d.String()
	}
	return strings.ToLower(strings.ToUpper(text))
}

func (ev *evaluation) overRate(r *rule, h History) bool {
	// A rate's counter has the conditions of its rule, so a call that matches the rule has a contribution.
	i := slices.IndexFunc(ev.contributions, func(c contribution) bool { return c.counter == r.rate })
	added, rate := &ev.contributions[i], r.source.Rate
	return added.doubtful || slices.ContainsFunc(added.keys, func(key Key) bool {
		return exceeds(h, key, windowStart(&ev.call, rate.Within), added.amount, rate.Max)
	})
}

func (ev *evaluation) overCap(limit *lang.Cap, h History) bool {
	key := ev.policy.key(spendID, limit.Per, &ev.call, "")
	return exceeds(h, key, windowStart(&ev.call, limit.Within), ev.cost, limit.Cents)
}

// increments returns what the call adds to history if it goes through.
func (ev *evaluation) increments(h History) []Increment {
	increments := ev.policy.spendIncrements(&ev.call, ev.cost)
	for _, added := range ev.contributions {
		if c := added.counter; !added.amount.IsZero() && ev.followsSequence(c.after, h) {
			for _, key := range added.keys {
				increments = append(increments, newIncrement(key, c.per, &ev.call, added.amount, c.retention))
			}
		}
	}
	return increments
}
