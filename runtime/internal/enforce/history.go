package enforce

import (
	"math/big"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// A storedIncrement is an increment with the time and position that it has in the history.
type storedIncrement struct {
	Key      engine.Key      `json:"key"`
	Amount   lang.Amount     `json:"amount"`
	At       time.Time       `json:"at"`
	Position engine.Position `json:"position"`
}

func total(list []storedIncrement, key engine.Key, since time.Time) *big.Rat {
	sum := new(big.Rat)
	for _, inc := range list {
		if inc.Key == key && inc.At.After(since) {
			sum.Add(sum, inc.Amount.Rat())
		}
	}
	return sum
}

func latestPosition(list []storedIncrement, key engine.Key) (latest engine.Position) {
	for _, inc := range list {
		if inc.Key == key {
			latest = max(latest, inc.Position)
		}
	}
	return latest
}

// historyWithout is a history that leaves some of its increments out.
type historyWithout struct {
	base    engine.History
	removed []storedIncrement
}

func (h historyWithout) Total(key engine.Key, since time.Time) *big.Rat {
	rest := new(big.Rat).Sub(h.base.Total(key, since), total(h.removed, key, since))
	if rest.Sign() < 0 {
		return new(big.Rat)
	}
	return rest
}

func (h historyWithout) Latest(key engine.Key, since time.Time, before engine.Position, n int) (engine.Position, bool) {
	// The base history still has the removed increments, so raise n by those in range, until no more come into range.
	for skipped := 0; ; {
		position, found := h.base.Latest(key, since, before, n+skipped)
		onTheWay := 0
		for _, inc := range h.removed {
			if inc.Key == key && position <= inc.Position && inc.Position < before {
				onTheWay++
			}
		}
		if !found || onTheWay == skipped {
			return position, found
		}
		skipped = onTheWay
	}
}
