package llm

import (
	"errors"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Event is one event of a streamed answer.
type Event struct {
	Name string
	Data *jsonval.Value // nil for the [DONE] that ends OpenAI's streams
}

func (e Event) kind() string {
	if kind := typeOf(e.Data); kind != "" {
		return kind
	}
	return e.Name
}

// named returns the event whose name is its data's type.
func named(data *jsonval.Value) Event { return Event{typeOf(data), data} }

// A Stream lets text through and keeps back tool calls until the answer is
// whole. A call is then written anew from what was judged, so a client cannot
// put its fragments together in another way.
type Stream interface {
	// Take reads the next event, and returns those that may go to the client now.
	Take(Event) ([]Event, error)
	// State says where the stream stands.
	State() *State
	// Calls returns the calls once no more events come, or an error if the answer is not whole.
	Calls() ([]Call, error)
	// Finish returns the rest of the stream, given one ruling for each of Calls.
	Finish([]Ruling) []Event
}

// State is what a stream has told so far.
type State struct {
	ID, Model string
	Usage     *jsonval.Value
	// Counted is set once Usage is final.
	Counted bool
	// Waiting is set from the first event that is kept back.
	Waiting bool
	// Ended is set by the last event.
	Ended bool
	// Failed is set if that was the provider's error, which Take has returned.
	Failed bool
}

// MaxCalls bounds the calls in one answer.
const MaxCalls = 256

// The faults of an answer.
var (
	ErrCut          = errors.New("it ended before it was whole")
	ErrTooManyCalls = errors.New("it has more than 256 tool calls")
	errOrder        = errors.New("it has events that do not fit together")
)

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
