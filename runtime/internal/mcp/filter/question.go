package filter

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

const (
	maxQuestions = 256 // for each session
	questionTTL  = time.Hour
)

var errCannotAsk = errors.New("it needs input that this client cannot be asked for")

// A question is a request that was sent to the client, such as an elicitation, and that it has not answered yet.
type question struct {
	answer chan wire.Message // It is set if the gateway itself has asked. The other fields are for a server's question.

	link   *session.Link
	conn   *upstream.Conn
	id     *jsonval.Value    // as the server knows it
	calls  []*enforce.Result // The answer may be input to any of these.
	expiry *time.Timer
}

func (q *question) addCall(call *enforce.Result) {
	if !slices.ContainsFunc(q.calls, func(other *enforce.Result) bool { return other.Request.ID == call.Request.ID }) {
		q.calls = append(q.calls, call)
	}
}

// questions has a session's open questions, by the ID that the client knows.
type questions struct {
	mu   sync.Mutex
	open map[string]*question
}

// add fails if too many questions are open.
func (qs *questions) add(id *jsonval.Value, q *question) error {
	key := wire.IDKey(id)
	qs.mu.Lock()
	defer qs.mu.Unlock()
	switch old := qs.open[key]; {
	case old == nil && len(qs.open) >= maxQuestions, old != nil && len(old.calls) >= maxQuestions:
		return errCannotAsk
	case old != nil: // The server has used an ID twice, so the answer may be to either question.
		old.expiry.Stop()
		for _, call := range old.calls {
			q.addCall(call)
		}
	}
	qs.open[key], q.expiry = q, time.AfterFunc(questionTTL, func() { qs.take(key) })
	return nil
}

// take removes a question and returns it, or returns nil.
func (qs *questions) take(key string) *question {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.open[key]
	if q != nil {
		q.expiry.Stop()
		delete(qs.open, key)
	}
	return q
}

// trackQuestion opens a question for a server's request, and closes it when the server cancels the request. toClient
// is the message with the IDs that the client sees.
func (r *request) trackQuestion(m session.ServerMessage, toClient wire.Message) error {
	if toClient.Method() == lang.Cancelled {
		r.session.questions.take(wire.IDKey(toClient.Params().Get("requestId")))
	}
	if !toClient.IsRequest() {
		return nil
	}
	q := &question{link: m.Link, conn: m.Conn, calls: m.Link.OtherCalls(r.DecidedCall)}
	// The ID is parsed again, so that the rest of the message can be freed.
	q.id, _ = jsonval.Parse(m.Message.ID().Bytes(), jsonval.Limits{LoneSurrogates: true})
	if r.DecidedCall != nil {
		q.addCall(r.DecidedCall)
	}
	if task := relatedTask(m.Message.Params()); task != "" {
		if call, err := r.callThatStartedTask(m.Link.Server, task); err == nil {
			q.addCall(call)
		}
	}
	return r.session.questions.add(toClient.ID(), q)
}
