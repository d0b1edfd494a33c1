package llm

import (
	"cmp"
	"errors"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Event is one event of a streamed response.
type Event struct {
	Name string
	Data *jsonval.Value // nil for the [DONE] that ends OpenAI's streams
}

func (e Event) kind() string { return cmp.Or(typeOf(e.Data), e.Name) }

// namedEvent returns an event that is named after its data's type.
func namedEvent(data *jsonval.Value) Event { return Event{typeOf(data), data} }

// A Stream passes text through, and buffers tool calls until the response is complete. It then writes each call again
// from the value that was decided on, so that a client cannot assemble the fragments into a different call.
type Stream interface {
	// Feed reads the next event, and returns those that may go to the client now.
	Feed(Event) ([]Event, error)
	State() *StreamState
	// Calls returns the calls after the last event, or an error if the response is incomplete.
	Calls() ([]Call, error)
	// Finish returns the rest of the stream, given one edit for each of Calls.
	Finish([]Edit) []Event
}

// StreamState is what is known of a stream so far.
type StreamState struct {
	ID, Model  string
	Usage      *jsonval.Value
	UsageFinal bool // Usage will not change
	Buffering  bool // an event has been buffered
	Ended      bool // the last event has been read
	Failed     bool // the last event was the provider's error, which Feed has returned
}

// State implements [Stream] for the types that embed a StreamState.
func (s *StreamState) State() *StreamState { return s }

// update takes the ID, model and usage from one of OpenAI's chunks or responses.
func (s *StreamState) update(v *jsonval.Value) {
	s.ID, s.Model = cmp.Or(v.Get("id").Text(), s.ID), cmp.Or(v.Get("model").Text(), s.Model)
	if usage := v.Get("usage"); present(usage) {
		s.Usage, s.UsageFinal = usage, true
	}
}

// MaxCalls bounds the calls in one response.
const MaxCalls = 256

// Errors for a response that cannot be used.
var (
	ErrIncomplete   = errors.New("it ended before it was whole")
	ErrTooManyCalls = errors.New("it has more than 256 tool calls")
	errInconsistent = errors.New("it has events that do not fit together")
)
