package proxy

import (
	"slices"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

const (
	maxQuestions = 256 // for each session
	questionLife = time.Hour
)

// A question is a request that the client has been sent, and has not answered.
type question struct {
	answered chan wire.Message // only for the gateway's own

	link   *link
	conn   *upstream.Conn
	id     *jsonval.Value   // as the server has it
	calls  []enforce.Result // that it may be for
	expiry *time.Timer
}

// questions are a session's, by the id that the client knows. A response to none of them goes nowhere.
type questions struct {
	mu   sync.Mutex
	open map[string]*question
}

// put reports false if too many are open.
func (qs *questions) put(id *jsonval.Value, q *question) bool {
	key := wire.Key(id)
	qs.mu.Lock()
	defer qs.mu.Unlock()
	switch old := qs.open[key]; {
	case old == nil && len(qs.open) >= maxQuestions, old != nil && len(old.calls) >= maxQuestions:
		return false
	case old != nil: // the answer may be to either
		old.expiry.Stop()
		for _, call := range old.calls {
			q.addCall(call)
		}
	}
	if qs.open == nil {
		qs.open = map[string]*question{}
	}
	qs.open[key], q.expiry = q, time.AfterFunc(questionLife, func() { qs.take(key) })
	return true
}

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

func (q *question) addCall(call enforce.Result) {
	if !slices.ContainsFunc(q.calls, func(other enforce.Result) bool { return other.Request.ID == call.Request.ID }) {
		q.calls = append(q.calls, call)
	}
}

// noteQuestion keeps track of a server's requests, and of their cancellations, on their way to the
// client as m. It reports false for a request that cannot be kept.
func (r *request) noteQuestion(l letter, m wire.Message) bool {
	if m.Method() == wire.Cancelled {
		r.session.questions.take(wire.Key(m.Params().Get("requestId")))
	}
	if !m.IsRequest() {
		return true
	}
	q := &question{link: l.from, conn: l.conn, calls: r.otherCalls(l.from)}
	// Parsed anew, so that the rest of the message can be freed.
	q.id, _ = jsonval.Parse(l.message.ID().Bytes(), jsonval.Limits{LoneSurrogates: true})
	if r.isCall() {
		q.addCall(r.subject)
	}
	if task := relatedTask(l.message.Params()); task != "" {
		if call, err := r.taskCall(l.from.server, task); err == nil {
			q.addCall(call)
		}
	}
	return r.session.questions.put(m.ID(), q)
}

// answerQuestion handles a client's response.
func (r *request) answerQuestion() {
	switch q := r.session.questions.take(wire.Key(r.message.ID())); {
	case q == nil:
	case q.answered != nil:
		q.answered <- r.message
	default:
		l, m, revision := q.link, r.message, r.revision
		if l.opened() { // a server may ask while it is still being greeted
			revision = l.speak(revision)
		}
		if !m.ID().Equal(q.id) {
			m = m.Set(q.id, "id")
		}
		if own, ok := r.ownTaskID(l.server, relatedTask(m.Result())); ok && r.session.merged() {
			m = m.Set(jsonval.NewString(own), "result", "_meta", wire.MetaRelatedTask, "taskId")
		}
		err := q.conn.Notify(r.ctx, upstream.Request{Message: r.judgeAnswer(l.server, q.calls, m), Revision: revision})
		// A client may give up its session over a failed response, and with it the other servers.
		if err != nil && !r.session.merged() {
			r.fail(l.server, err)
			return
		}
	}
	r.accept()
}
