package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"math/big"
	"time"

	"github.com/mcpfw/mcpfw/lang"
)

// Key names one count: what is counted, and for whom. Stores keep it, so its derivation never changes.
type Key [16]byte

// Increment adds to a count. Its time is that of its call.
type Increment struct {
	Key     Key
	Owner   string // the caller; "" for a count that all of a policy's callers share
	Amount  lang.Amount
	Expires time.Time // when no window reaches it any more
}

// Position orders marks. Those stored together share one, and later ones have a greater.
type Position int64

// History holds the marks of earlier calls. One that fails must remember it,
// and its user must then deny the call.
type History interface {
	// Total adds up the marks made after since.
	Total(key Key, since time.Time) *big.Rat
	// Latest finds the nth latest of the marks made after since whose position is less than before.
	Latest(key Key, since time.Time, before Position, n int) (Position, bool)
}

type noHistory struct{}

func (noHistory) Total(Key, time.Time) *big.Rat                         { return new(big.Rat) }
func (noHistory) Latest(Key, time.Time, Position, int) (Position, bool) { return 0, false }

// key gives each caller runs of its own, so that no caller can spend another's.
func (p *policy) key(what meaning, per lang.Scope, call *lang.Call, by string) Key {
	var whose, run string
	switch per {
	case lang.PerPolicy:
		whose = p.name
	case lang.PerRun:
		whose, run = call.Caller, call.Run
	default:
		whose = call.Caller
	}
	text := append(make([]byte, 0, 192), what[:]...)
	for _, part := range [...]string{string(per), whose, run, by} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return Key(sum[:len(Key{})])
}

func newMark(key Key, per lang.Scope, call *lang.Call, amount lang.Amount, keep time.Duration) Increment {
	mark := Increment{Key: key, Amount: amount, Expires: call.At.Add(keep)}
	if per != lang.PerPolicy {
		mark.Owner = call.Caller
	}
	return mark
}

func since(call *lang.Call, within lang.Duration) time.Time {
	return call.At.Add(-time.Duration(within))
}

// exceeds reports whether more would take a count above limit.
func exceeds(h History, key Key, since time.Time, more, limit lang.Amount) bool {
	total := more.Rat()
	return total.Add(total, h.Total(key, since)).Cmp(limit.Rat()) > 0
}

// spending is the meaning of what calls cost.
var spending = meaning(sha256.Sum256([]byte("spend")))

// SpendIncrements returns the marks that add cents to the spend of the call's run, caller and policy.
func (e *Engine) SpendIncrements(call lang.Call, cents lang.Amount) []Increment {
	var f facts
	e.learn(&f, call)
	if p := e.policyOf(&f.call); p != nil {
		return p.spendMarks(&f.call, cents)
	}
	return nil
}

func (p *policy) spendMarks(call *lang.Call, cents lang.Amount) []Increment {
	if cents.IsZero() {
		return nil
	}
	var marks []Increment
	for _, per := range [...]lang.Scope{lang.PerRun, lang.PerCaller, lang.PerPolicy} {
		if keep, ok := p.spend[per]; ok {
			marks = append(marks, newMark(p.key(spending, per, call, ""), per, call, cents, keep))
		}
	}
	return marks
}
