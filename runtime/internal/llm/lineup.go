package llm

import "github.com/mcpfw/mcpfw/lang/jsonval"

// A lineup numbers the blocks of an answer in the order in which the client gets
// them. Calls wait; text may overtake them, and other blocks keep their place behind them.
type lineup struct {
	field   string // of an event, that holds a block's number
	blocks  map[int64]*block
	order   []*block // as the client sees them, so far
	waiting []*block
	blocked bool // something other than a call waits
	calls   int
}

type block struct {
	call   bool
	number int // for the client, or -1 while it waits
	events []Event
	item   *jsonval.Value
	closed bool
	input  []byte // the fragments of its arguments
}

// maxBlocks bounds the blocks of one answer.
const maxBlocks = 100_000

func (l *lineup) find(e Event) (index int64, b *block, numbered bool) {
	index, numbered = e.Data.Get(l.field).Int()
	return index, l.blocks[index], numbered
}

func (l *lineup) open(index int64, item *jsonval.Value, call, text bool) (*block, error) {
	if l.blocks[index] != nil || len(l.blocks) == maxBlocks {
		return nil, errOrder
	}
	if l.blocks == nil {
		l.blocks = map[int64]*block{}
	}
	b := &block{call: call, number: -1, item: item}
	l.blocks[index] = b
	if call {
		if l.calls++; l.calls > MaxCalls {
			return nil, ErrTooManyCalls
		}
	}
	if call || l.blocked || len(l.waiting) > 0 && !text {
		l.waiting, l.blocked = append(l.waiting, b), l.blocked || !call
	} else {
		l.admit(b)
	}
	return b, nil
}

func (l *lineup) admit(b *block) { b.number, l.order = len(l.order), append(l.order, b) }

// pass returns an event of a block that is no call, unless the block waits.
func (l *lineup) pass(b *block, e Event) []Event {
	if b.number < 0 {
		b.events = append(b.events, e)
		return nil
	}
	return []Event{{e.Name, set(e.Data, l.field, number(b.number))}}
}

// release returns the events of all that waits, with items in the places of the calls.
func (l *lineup) release(items []*jsonval.Value, write func(item *jsonval.Value) []Event) (out []Event) {
	for _, b := range l.waiting {
		if l.admit(b); b.call {
			b.item, items = items[0], items[1:]
			b.events = write(b.item)
		}
		for _, e := range b.events {
			out = append(out, l.pass(b, e)...)
		}
	}
	return out
}

// wholeCalls reads the calls that wait, unless the stream or one of them has not ended.
func (l *lineup) wholeCalls(ended bool, read func(*block) (Call, bool)) (calls []Call, err error) {
	for _, b := range l.waiting {
		if b.call {
			c, ok := read(b)
			calls, ended = append(calls, c), ended && ok && b.closed
		}
	}
	if !ended {
		return nil, ErrCut
	}
	return calls, nil
}
