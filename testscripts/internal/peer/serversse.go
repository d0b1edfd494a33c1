package peer

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// serveSSE serves the HTTP+SSE transport. Like some real servers, it answers a POST only when its request is done.
func (s *Server) serveSSE(w http.ResponseWriter, r *http.Request) {
	switch r.Method + " " + r.URL.Path {
	case "GET /sse":
		s.serveSSEStream(w, r)
	case "POST /messages":
		body, _ := io.ReadAll(r.Body)
		m, _ := jsonval.Parse(body, jsonval.Limits{})
		conn := s.session(r.URL.Query().Get("session"), false)
		if conn == nil {
			http.Error(w, "no such session", http.StatusNotFound)
			return
		}
		stream := conn.sse
		work := s.receive(&Call{Value: m, Context: stream.Context, Header: r.Header, conn: conn, write: stream.write})
		if work != nil {
			work()
		} else if m.Get("method").Text() == "notifications/initialized" {
			s.addStream(stream)
		}
		w.WriteHeader(http.StatusAccepted)
	default:
		http.NotFound(w, r)
	}
}

func (s *Server) serveSSEStream(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	out, conn := &response{w: w}, s.newConn()
	defer out.end()
	defer s.session(conn.id, true)
	s.mu.Lock()
	conn.sse = &Call{Context: ctx, conn: conn, write: func(line string, _ bool) { out.write(line, false) }}
	conn.dropStream = cancel
	s.mu.Unlock()
	out.mu.Lock()
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(w, ": welcome\r\n\r\nevent: endpoint\r\ndata: messages?session=%s\r\n\r\n", conn.id)
	_ = http.NewResponseController(w).Flush()
	out.mu.Unlock()
	<-ctx.Done()
}

// DropStreams ends each HTTP+SSE stream, and its session with it.
func (s *Server) DropStreams() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.conns {
		if c.dropStream != nil {
			c.dropStream()
		}
	}
}
