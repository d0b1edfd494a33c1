package llm

import "github.com/mcpfw/mcpfw/lang/jsonval"

// Threaded is an [API] whose provider can hold a conversation's history. That
// history has the calls that the agent never saw, and the provider wants a result for each.
type Threaded interface {
	// Thread names the answer that a request follows, and gives the name by
	// which a later request will follow its own. Either is "" if there is none.
	Thread(request *jsonval.Value, answerID string) (follows, next string)
	// Resume returns the request with a result for each refused call of the answer that it follows.
	Resume(request *jsonval.Value, refused []Refused) *jsonval.Value
}

// Refused is a call that was replaced by Text.
type Refused struct{ CallID, Kind, Text string }
