package transport

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/filter"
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
	if !c.request.CanStream {
		return nil
	}
	data := wire.GetBuffer()
	defer data.Release()
	e := toEvent(f, data)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done {
		return backend.ErrClientGone
	}
	if c.events == nil {
		c.events = wire.NewEventWriter(c.w)
		setInspectionHeaders(c.w.Header(), "streamed", nil)
	}
	if c.keepAlive != nil {
		c.keepAlive.Reset(keepAliveInterval)
	}
	return c.events.Write(e)
}

// toEvent converts a frame to a server-sent event, which points into the buffer. An empty frame becomes a keep-alive.
func toEvent(f filter.Frame, data *wire.Buffer) wire.Event {
	if f.Message.Value == nil && f.ID == "" && f.Retry == "" {
		return wire.Event{Comment: true}
	}
	e := wire.Event{ID: f.ID, HasID: f.ID != "", Retry: f.Retry, HasData: f.ID != ""}
	if f.Message.Value != nil {
		data.Bytes = f.Message.Line(data.Bytes)
		e.Name, e.Data = "message", data.Bytes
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
	data := wire.GetBuffer()
	defer data.Release()
	if c.events != nil {
		if f.Message.Value != nil {
			_ = c.events.Write(toEvent(f, data))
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
		// The whole stream is this one event, so it is sent in one write.
		wire.NewEventWriter(c.w)
		body := wire.GetBuffer()
		defer body.Release()
		body.Bytes = wire.AppendEvent(body.Bytes, toEvent(f, data))
		writeBody(c.w, status, body.Bytes)
	default:
		writeJSON(c.w, status, f.Message)
	}
}

func (c *httpClient) setHeaders(f filter.Frame) {
	if f.Outcome != "" {
		setInspectionHeaders(c.w.Header(), string(f.Outcome), f.Signals)
	}
	if c.newSession != nil && f.Message.Result() != nil {
		if params, _ := c.newSession.Initialized(); params != nil {
			c.w.Header()[wire.HeaderSession], c.sentSessionID = []string{c.newSession.id}, true
		}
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
}

func setInspectionHeaders(h http.Header, outcome string, signals []string) {
	h.Set("Mcp-Firewall-Untrusted-Content", "true")
	h.Set("Mcp-Firewall-Output-Inspection", outcome)
	if len(signals) > 0 {
		h.Set("Mcp-Firewall-Output-Signals", strings.Join(signals, ","))
	}
}

func writeJSON(w http.ResponseWriter, status int, m wire.Message) {
	h, body := w.Header(), wire.GetBuffer()
	defer body.Release()
	h.Set("Content-Type", "application/json")
	h.Set("X-Content-Type-Options", "nosniff")
	if status == http.StatusMethodNotAllowed {
		h.Set("Allow", http.MethodPost)
	}
	body.Bytes = m.Append(body.Bytes)
	writeBody(w, status, body.Bytes)
}

// writeBody takes bytes, since net/http would write a long string four kilobytes at a time.
func writeBody(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
