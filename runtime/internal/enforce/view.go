package enforce

import (
	"math/big"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// A stamp is a mark with its time and position.
type stamp struct {
	Key      engine.Key      `json:"key"`
	Amount   lang.Amount     `json:"amount"`
	At       time.Time       `json:"at"`
	Position engine.Position `json:"position"`
}

func stamps(marks []engine.Increment, at time.Time, position engine.Position) (list []stamp) {
	for _, m := range marks {
		list = append(list, stamp{m.Key, m.Amount, at, position})
	}
	return list
}

func (s stamp) within(key engine.Key, since time.Time) bool { return s.Key == key && s.At.After(since) }

func total(list []stamp, key engine.Key, since time.Time) *big.Rat {
	sum := new(big.Rat)
	for _, s := range list {
		if s.within(key, since) {
			sum.Add(sum, s.Amount.Rat())
		}
	}
	return sum
}

// A view is the stored history with some marks added, which are later than all in it, and some left out.
type view struct {
	past        engine.History // nil for none
	plus, minus []stamp
}

func (v *view) Total(key engine.Key, since time.Time) *big.Rat {
	sum := total(v.plus, key, since)
	if v.past != nil {
		stored := v.past.Total(key, since)
		if stored.Sub(stored, total(v.minus, key, since)); stored.Sign() > 0 {
			sum.Add(sum, stored)
		}
	}
	return sum
}

func (v *view) Latest(key engine.Key, since time.Time, before engine.Position, n int) (engine.Position, bool) {
	for _, s := range slices.Backward(v.plus) {
		if s.within(key, since) && s.Position < before {
			if n--; n == 0 {
				return s.Position, true
			}
		}
	}
	if v.past == nil {
		return 0, false
	}
	// Go back one further for each mark that is left out on the way, until no more turn up.
	for skipped := 0; ; {
		position, found := v.past.Latest(key, since, before, n+skipped)
		onTheWay := 0
		for _, s := range v.minus {
			if s.Key == key && position <= s.Position && s.Position < before {
				onTheWay++
			}
		}
		if !found || onTheWay == skipped {
			return position, found
		}
		skipped = onTheWay
	}
}
