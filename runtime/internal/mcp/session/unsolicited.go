package session

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// The members of a subscriptions/listen filter that are lists.
const (
	FilterResources = "resourceSubscriptions"
	FilterTasks     = "taskIds"
)

// listChangedKeys maps each list_changed notification to the member of a subscriptions/listen filter that asks for it.
var listChangedKeys = map[string]string{
	lang.ToolsChanged:     "toolsListChanged",
	lang.PromptsChanged:   "promptsListChanged",
	lang.ResourcesChanged: "resourcesListChanged",
}

// AllListChanges is the filter that asks for every list_changed notification.
var AllListChanges = jsonval.MustParse(`{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}`)

// A Listener is a client's acknowledged subscriptions/listen.
type Listener struct {
	*Mailbox
	filter *jsonval.Value
}

// AddListener queues the session's notifications that match a filter, until ctx ends.
func (s *Session) AddListener(ctx context.Context, filter *jsonval.Value) *Listener {
	l := &Listener{s.newMailbox(), filter}
	context.AfterFunc(ctx, s.listeners.Add(l))
	context.AfterFunc(ctx, l.close)
	return l
}

func (l *Listener) wants(m wire.Message) bool {
	if m.Method() == lang.ResourceUpdated {
		// An update may be about a part of the resource that was subscribed to.
		within := func(uri *jsonval.Value) bool { return strings.HasPrefix(m.Params().Get("uri").Text(), uri.Text()) }
		return slices.ContainsFunc(l.filter.Get(FilterResources).Elems(), within)
	}
	key := listChangedKeys[m.Method()]
	return key != "" && l.filter.Get(key).True()
}

// Announce sends the client a notification of the gateway's own.
func (s *Session) Announce(method string) {
	s.publish(ServerMessage{Event: upstream.Event{Message: wire.NewRequest(nil, method, nil)}})
}

// publish queues a message for the session's client, and for each listener that has asked for it.
func (s *Session) publish(m ServerMessage) {
	for _, listener := range s.listeners.all() {
		if !m.Message.IsRequest() && listener.wants(m.Message) {
			listener.Put(m)
		}
	}
	if m.Link == nil && !s.Initialized() {
		return // A stateless client gets the gateway's notifications only if it has subscribed.
	}
	queued := s.Outbox.Put(m)
	if !queued && m.Conn != nil {
		m.Conn.Decline(m.Message)
	}
}

// OnUnsolicited takes a message that the server has sent outside any client's request. It does not block.
func (l *Link) OnUnsolicited(conn *upstream.Conn, m wire.Message) {
	l.NoteListChanged(m)
	if l.answersPings && m.IsRequest() && m.Method() == lang.Ping {
		conn.Decline(m)
		return
	}
	l.session.publish(ServerMessage{upstream.Event{Message: m}, l, conn})
}

// OpenStream keeps a GET stream open to a session-based Streamable HTTP server, for its unsolicited messages. If
// [Role.Tunnel] is set, the client opens that stream itself.
func (l *Link) OpenStream(revision wire.Revision) {
	if l.oneStream || l.Tunnel {
		return
	}
	lastEvent := ""
	read := func() (again bool) {
		x := l.Conn.OpenStream(l.Active, upstream.Request{Revision: revision}, lastEvent)
		defer x.Close()
		e, err := x.Next()
		for ; err == nil; e, err = x.Next() {
			lastEvent = cmp.Or(e.ID, lastEvent)
			if e.Message.Value != nil {
				l.OnUnsolicited(l.Conn, e.Message)
			}
		}
		if catalog.RequestFault(err) == 0 {
			return !refusesSignIn(err)
		}
		// If the server refuses to resume, try a new stream. If it refuses that, it has no stream or no session, so stop.
		wasResuming := lastEvent != ""
		lastEvent = ""
		return wasResuming
	}
	l.openStream.Do(func() { l.session.pool.spawn(func() { wait.Reconnect(l.Active, read) }) })
}

// Listen keeps a subscriptions/listen open to a stateless server until ctx ends, and passes its notifications to
// `publish`. It calls `ready` each time that the server acknowledges the subscription, or an attempt ends. It gives
// up if the server refuses the sign-in.
func (l *Link) Listen(ctx context.Context, filter *jsonval.Value, publish func(ServerMessage), ready func()) {
	revision := l.Handshake.Revision
	wait.Reconnect(ctx, func() bool {
		defer ready()
		m := l.Conn.NewRequest(revision, lang.Listen, jsonval.NewObject(jsonval.Field("notifications", filter)))
		x := l.Conn.Start(ctx, upstream.Request{Message: m, Revision: revision})
		defer x.Close()
		e, err := x.Next()
		for ; err == nil && !e.Message.IsResponse(); e, err = x.Next() {
			switch m := e.Message; m.Method() {
			case lang.Acknowledged:
				ready()
			case lang.ToolsChanged, lang.PromptsChanged, lang.ResourcesChanged, lang.ResourceUpdated, lang.TaskUpdated:
				l.NoteListChanged(m)
				publish(l.Wrap(upstream.Event{Message: m.Set(nil, "params", "_meta", wire.MetaSubscription)}))
			}
		}
		return !refusesSignIn(err)
	})
}

// A ServerMessage is a notification, a server's request, or only an event ID, on its way to a client. It has not been
// inspected yet.
type ServerMessage struct {
	upstream.Event
	Link *Link          // nil for the gateway's own notifications
	Conn *upstream.Conn // the connection that it came on, since Link.Conn is not set during the handshake
}

// Wrap returns an event that came from the link's server as a ServerMessage.
func (l *Link) Wrap(e upstream.Event) ServerMessage { return ServerMessage{e, l, l.Conn} }
