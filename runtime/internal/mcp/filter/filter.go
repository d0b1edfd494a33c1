// Package filter applies the policy to MCP. Each call is decided before the backend sends it, and everything that a
// server sends is inspected before the client gets it. Package enforce makes the decisions.
//
// Start at [Session.Serve] in request.go. The steps of a call are in call.go.
package filter

import (
	"context"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

type Options struct {
	backend.Options
	Enforcer *enforce.Enforcer
	Notes    *notes.Store
	Limits   jsonval.Limits
	Budget   *budget.Budget

	Link         func(id lang.Identity, server string) (string, error)
	LoginCommand func(server string) string
}

// A Filter makes sessions. It is safe for concurrent use.
type Filter struct {
	Pool *session.Pool

	options Options
	tasks   *taskOwners
}

func New(pool *session.Pool, o Options) *Filter {
	tasks := &taskOwners{notes: o.Notes, limits: o.Limits, budget: o.Budget, owners: map[string]*ownerTasks{}}
	return &Filter{Pool: pool, options: o, tasks: tasks}
}

// A Session serves the messages of one client or, if it is shared, of several. It is safe for concurrent use.
type Session struct {
	*session.Session

	filter    *Filter
	backend   backend.Backend
	questions questions
}

// NewSession starts a session, which lasts until it is ended or has been idle for too long.
func (f *Filter) NewSession(key session.Key) *Session {
	s := &Session{Session: f.Pool.New(key), filter: f}
	s.questions = questions{session: s.Session, open: map[string]*question{}}
	s.backend = backend.New(s.Session, f.options.Options)
	context.AfterFunc(s.Ctx, f.tasks.retain(key.Owner))
	s.Start(s.backend.Tick)
	return s
}

// A Client sends the replies to one incoming message. Its methods may be called from any goroutine.
type Client interface {
	// Send sends a message that comes before the response. An empty frame only opens the stream.
	Send(Frame) error
	// Finish sends the response. A frame without a message ends the request with no response.
	Finish(Frame)
	// Reject finishes with an error of the gateway's own.
	Reject(*wire.Error)
	// Cancel stops the request that a notifications/cancelled names, and reports whether it was in flight.
	Cancel(notification wire.Message) bool
}

// A Frame is a message for the client, with the result of its inspection.
type Frame struct {
	upstream.Event
	Outcome lang.OutputOutcome // empty if the gateway wrote the message
	Signals []string
}

// The headers that a client may add to a request.
const (
	HeaderRun          = "Mcp-Firewall-Run"
	HeaderConversation = "Mcp-Firewall-Conversation"
	headerApproval     = "Mcp-Firewall-Approval"
)
