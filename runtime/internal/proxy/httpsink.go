package proxy

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// keepAliveEvery is well below the idle limits of clients and load balancers.
const keepAliveEvery = 10 * time.Second

// An httpSink answers one HTTP request. It holds the headers back until there is something to send,
// so that they can tell how a result was inspected.
type httpSink struct {
	w         http.ResponseWriter
	session   *session // to be named in the headers, if this request begins it
	canStream bool

	mu          sync.Mutex
	events      *wire.EventWriter // set once the headers have left
	keepAlive   *time.Timer
	done        bool
	gaveSession bool
}

func newHTTPSink(w http.ResponseWriter, r *request) *httpSink {
	s := &httpSink{w: w, canStream: r.message.Method() == wire.Listen || r.message.Value == nil}
	for _, accept := range r.header["Accept"] {
		s.canStream = s.canStream || strings.Contains(strings.ToLower(accept), "text/event-stream")
	}
	switch {
	case r.message.Method() == wire.Initialize:
		// Whether there is a session is not known before the result.
		s.session, s.canStream = r.session, false
	case s.canStream && (r.message.IsRequest() || r.message.Value == nil):
		s.mu.Lock()
		defer s.mu.Unlock()
		s.keepAlive = time.AfterFunc(keepAliveEvery, func() { _ = s.write(wire.Event{Comment: true}) })
	}
	return s
}

func (s *httpSink) streams() bool { return s.canStream }

func (s *httpSink) send(f frame) error {
	if !s.canStream {
		return nil
	}
	data := wire.Borrow()
	defer data.Return()
	return s.write(event(f, data))
}

// event returns a frame as an event, whose data is in the buffer.
func event(f frame, data *wire.Buffer) wire.Event {
	e := wire.Event{ID: f.ID, HasID: f.ID != "", Retry: f.Retry, HasData: f.ID != ""}
	if f.Message.Value != nil {
		data.Bytes = f.Message.Line(data.Bytes)
		e.Name, e.Data = "message", data.Bytes
	}
	return e
}

func (s *httpSink) write(e wire.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done {
		return errClientGone
	}
	if s.events == nil {
		s.events = wire.NewEventWriter(s.w)
		label(s.w.Header(), "streamed", nil)
	}
	if s.keepAlive != nil {
		s.keepAlive.Reset(keepAliveEvery)
	}
	return s.events.Write(e)
}

func (s *httpSink) finish(f frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done {
		return
	}
	s.done = true
	data := wire.Borrow()
	defer data.Return()
	if s.events != nil {
		if f.Message.Value != nil {
			_ = s.events.Write(event(f, data)) // a client that has left needs no answer
		}
		return
	}
	h := s.w.Header()
	if f.outcome != "" {
		label(h, string(f.outcome), f.signals)
	}
	if s.session != nil && f.Message.Result() != nil {
		if hello, _ := s.session.greeted(); hello != nil {
			h[wire.HeaderSession], s.gaveSession = []string{s.session.id}, true
		}
	}
	switch {
	case f.Message.Value == nil && f.Status != 0:
		s.w.WriteHeader(f.Status)
	case f.Message.Value == nil: // cancelled: a stream that ends with no response
		wire.NewEventWriter(s.w)
		s.w.WriteHeader(http.StatusOK)
	case f.Streamed && s.canStream && f.Status == http.StatusOK:
		// The whole stream is this one event, so it leaves in one write.
		wire.NewEventWriter(s.w)
		body := wire.Borrow()
		defer body.Return()
		body.Bytes = wire.AppendEvent(body.Bytes, event(f, data))
		writeWhole(s.w, http.StatusOK, body.Bytes)
	default:
		writeJSON(s.w, f.Status, f.Message)
	}
}

// close keeps every other goroutine from the writer once the handler has returned.
func (s *httpSink) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done = true; s.keepAlive != nil {
		s.keepAlive.Stop()
	}
}

var (
	valueTrue    = []string{"true"}
	valueJSON    = []string{"application/json"}
	valueNoSniff = []string{"nosniff"}
)

func label(h http.Header, inspection string, signals []string) {
	h["Mcp-Firewall-Untrusted-Content"] = valueTrue
	h["Mcp-Firewall-Output-Inspection"] = []string{inspection}
	if len(signals) > 0 {
		h["Mcp-Firewall-Output-Signals"] = []string{strings.Join(signals, ",")}
	}
}

func writeJSON(w http.ResponseWriter, status int, m wire.Message) {
	h, body := w.Header(), wire.Borrow()
	defer body.Return()
	h["Content-Type"], h["X-Content-Type-Options"] = valueJSON, valueNoSniff
	if status == http.StatusMethodNotAllowed {
		h["Allow"] = []string{http.MethodPost}
	}
	body.Bytes = m.Append(body.Bytes)
	writeWhole(w, status, body.Bytes)
}

// writeWhole takes bytes, since net/http would write a long string four kilobytes at a time.
func writeWhole(w http.ResponseWriter, status int, body []byte) {
	w.Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has left needs no answer
}
