package transport

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/filter"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// keepAliveInterval is well below the idle limits of clients and load balancers.
const keepAliveInterval = 10 * time.Second

// An httpClient is the [filter.Client] for one HTTP request. It delays the headers until there is something to
// send, so that they can say how the response was inspected.
type httpClient struct {
	*inFlight
	w            http.ResponseWriter
	request      *backend.Request
	newSession   *httpSession // set if the request is the session's initialize
	beforeFinish func()

	mu            sync.Mutex
	events        *wire.EventWriter // set once the headers have been sent
	keepAlive     *time.Timer
	done          bool
	sentSessionID bool
}

// newHTTPClient returns the client for one HTTP request. It also sets r.CanStream.
func newHTTPClient(w http.ResponseWriter, r *backend.Request) *httpClient {
	c, m := &httpClient{w: w, request: r, beforeFinish: func() {}}, r.Message
	acceptsStream := slices.ContainsFunc(r.Header["Accept"], func(accept string) bool {
		return strings.Contains(strings.ToLower(accept), "text/event-stream")
	})
	// An initialize cannot stream, because only its result says whether to send Mcp-Session-Id.
	r.CanStream = m.Value == nil || m.Method() == lang.Listen || acceptsStream && m.Method() != lang.Initialize
	if r.CanStream && (m.IsRequest() || m.Value == nil) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.keepAlive = time.AfterFunc(keepAliveInterval, func() { _ = c.Send(filter.Frame{}) })
	}
	return c
}

func (c *httpClient) Send(f filter.Frame) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done {
		return backend.ErrClientGone
	}
	if !c.request.CanStream {
		return nil
	}
	if c.events == nil {
		c.events = wire.NewEventWriter(c.w)
		setInspectionHeaders(c.w.Header(), "streamed", nil)
	}
	if c.keepAlive != nil {
		c.keepAlive.Reset(keepAliveInterval)
	}
	return c.events.Write(toEvent(f))
}

// toEvent converts a frame to a server-sent event. An empty frame becomes a keep-alive.
func toEvent(f filter.Frame) wire.Event {
	if f.Message.Value == nil && f.ID == "" && f.Retry == "" {
		return wire.Event{Comment: true}
	}
	e := wire.Event{ID: f.ID, HasID: f.ID != "", Retry: f.Retry, HasData: f.ID != ""}
	if f.Message.Value != nil {
		e.Name, e.Message = "message", f.Message
	}
	return e
}

func (c *httpClient) Reject(e *wire.Error) {
	m := c.request.Message
	event := upstream.Event{Message: e.Response(nil), Status: e.Status}
	if m.IsRequest() {
		event.Message = e.Response(m.ID())
		// In a session, a client would take 404 for the session's end, and 400 for a broken transport.
		aboutMessage := e.Code == wire.CodeUnknownMethod || e.Code == wire.CodeInvalidParams && e.Data == nil
		if c.request.HasSessionID && aboutMessage {
			event.Status = http.StatusOK
		}
	} else if e.Status == http.StatusOK {
		event.Status = http.StatusBadRequest // 200 would say that a notification was accepted.
	}
	c.Finish(filter.Frame{Event: event})
}

// Finish ignores errors, since a client that has left needs no response.
func (c *httpClient) Finish(f filter.Frame) {
	c.beforeFinish()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done {
		return
	}
	c.done = true
	if c.events != nil {
		if f.Message.Value != nil {
			_ = c.events.Write(toEvent(f))
		}
		return
	}
	c.setHeaders(f)
	status := cmp.Or(f.Status, http.StatusOK)
	if f.Status == 0 && f.Message.Value != nil && c.request.Revision.Stateless() {
		status = wire.StatusOf(f.Message.Code())
	}
	switch {
	case f.Message.Value == nil:
		if f.Status == 0 {
			wire.NewEventWriter(c.w) // A cancelled request gets a stream that ends without a response.
		}
		c.w.WriteHeader(status)
	case f.Streamed && c.request.CanStream && status == http.StatusOK:
		// The whole stream is this one event, so its length is known.
		wire.NewEventWriter(c.w)
		writeBody(c.w, status, toEvent(f))
	default:
		writeJSON(c.w, status, f.Message)
	}
}

func (c *httpClient) setHeaders(f filter.Frame) {
	if f.Outcome != "" {
		setInspectionHeaders(c.w.Header(), string(f.Outcome), f.Signals)
	}
	if c.newSession != nil && f.Message.Result() != nil && c.newSession.Initialized() {
		c.w.Header()[wire.HeaderSession], c.sentSessionID = []string{c.newSession.id}, true
	}
}

// close stops other goroutines from writing to the ResponseWriter, which is invalid once the handler returns.
func (c *httpClient) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done = true
	if c.keepAlive != nil {
		c.keepAlive.Stop()
	}
	c.request, c.w, c.events = nil, nil, nil // Go may keep the stopped timer, which must not keep the request.
}

func setInspectionHeaders(h http.Header, outcome string, signals []string) {
	h.Set("Mcp-Firewall-Untrusted-Content", "true")
	h.Set("Mcp-Firewall-Output-Inspection", outcome)
	if len(signals) > 0 {
		h.Set("Mcp-Firewall-Output-Signals", strings.Join(signals, ","))
	}
}

func writeJSON(w http.ResponseWriter, status int, m wire.Message) {
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("X-Content-Type-Options", "nosniff")
	if status == http.StatusMethodNotAllowed {
		h.Set("Allow", http.MethodPost)
	}
	reply.SuggestRetry(w, status)
	writeBody(w, status, m)
}

func writeBody(w http.ResponseWriter, status int, body io.WriterTo) {
	length, _ := body.WriteTo(io.Discard)
	w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
	w.WriteHeader(status)
	_, _ = body.WriteTo(w)
}
