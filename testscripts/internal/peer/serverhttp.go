package peer

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func (s *Server) listenHTTP(t testing.TB, transport Transport) {
	serverCtx, cancel := context.WithCancel(context.Background())
	statelessConn := s.newConn()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if transport == SSE {
			s.serveSSE(w, r)
		} else {
			s.serveHTTP(serverCtx, statelessConn, w, r)
		}
	}))
	t.Cleanup(func() {
		cancel()
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + map[Transport]string{SSE: "/sse"}[transport]
	s.config = fmt.Sprintf("url: %q", s.URL)
}

// Sessions counts the HTTP sessions that have not ended.
func (s *Server) Sessions() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns) - 1
}

// Expire forgets every HTTP session.
func (s *Server) Expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns = s.conns[:1]
}

func (s *Server) session(id string, end bool) *conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.conns, func(c *conn) bool { return c.id == id })
	if i < 0 {
		return nil
	}
	c := s.conns[i]
	if end {
		s.conns = slices.Delete(s.conns, i, i+1)
	}
	return c
}

func (s *Server) serveHTTP(serverCtx context.Context, statelessConn *conn, w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m, _ := jsonval.Parse(body, jsonval.Limits{})
	out := &response{w: w}
	defer out.end()
	call := &Call{Value: m, Context: serverCtx, Header: r.Header, Writer: w, conn: statelessConn, write: out.write}
	switch id := r.Header.Get("Mcp-Session-Id"); {
	case s.Revision == Stateless && r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	case s.Revision == Stateless:
		call.Context = r.Context() // in the stateless revision, a disconnect cancels the request
	case m.Get("method").Text() == "initialize":
		call.conn = s.newConn()
		w.Header().Set("Mcp-Session-Id", call.conn.id)
	case id == "":
		http.Error(w, "send initialize first", http.StatusBadRequest)
		return
	default:
		call.conn = s.session(id, r.Method == http.MethodDelete)
		if call.conn == nil {
			http.Error(w, "no such session", http.StatusNotFound)
			return
		}
	}
	if r.Method == http.MethodGet {
		s.serveGet(call, out, r)
	} else if work := s.receive(call); work != nil {
		work()
	} else {
		w.WriteHeader(http.StatusAccepted)
	}
}

// Resume is the name of the handler for a GET with Last-Event-ID.
const Resume = "resume"

func (s *Server) serveGet(call *Call, out *response, r *http.Request) {
	s.mu.Lock()
	resume := s.handlers[Resume]
	s.mu.Unlock()
	call.Context = r.Context()
	if resume != nil && r.Header.Get("Last-Event-ID") != "" {
		resume(call)
		return
	}
	out.write("", false) // an empty event, which one real server sends first
	s.addStream(call)
	<-r.Context().Done()
}

// A response is sent as JSON if its first message is the final one, and otherwise as an event stream.
type response struct {
	mu               sync.Mutex
	w                http.ResponseWriter
	streaming, ended bool
}

func (r *response) write(line string, last bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.ended:
	case last && !r.streaming:
		r.w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(r.w, line)
	default:
		r.streaming = true
		r.w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(r.w, "data: %s\n\n", line)
		_ = http.NewResponseController(r.w).Flush()
	}
}

func (r *response) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
}
