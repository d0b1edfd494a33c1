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
