package upstream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// asResponseTo returns m, and reports whether it is the response to the request. An error response with no ID counts,
// and is given the request's ID so that the client can match it.
func asResponseTo(request, m wire.Message) (wire.Message, bool) {
	switch id := m.ID(); {
	case !m.IsResponse() || !request.IsRequest():
		return m, false
	case id.Kind() == request.ID().Kind() && id.Literal() == request.ID().Literal(), id.Equal(request.ID()):
		return m, true
	// The Python SDK writes "server-error" if it has not read the ID.
	case m.Result() == nil && (id.NonNull() == nil || id.Text() == "server-error"):
		return m.Set(request.ID(), "id"), true
	}
	return m, false
}

type jsonResponse Event

func (r jsonResponse) next() (Event, error)      { return Event(r), nil }
func (jsonResponse) close(_ bool, cancel func()) { cancel() }

// A stream is a response that comes as server-sent events.
type stream struct {
	conn       *remoteConn
	ctx        context.Context
	request    Request
	body       io.ReadCloser
	limited    io.LimitedReader // bounds what is read between two messages
	events     *wire.EventReader
	lastID     string
	retry      time.Duration
	justOpened bool // [stream.next] must first return an empty event, to say that the stream is open

	onlyEndpoint *time.Timer // set from an endpoint event until a message; it ends the stream
}

func (c *remoteConn) newStream(ctx context.Context, r Request, res *http.Response, lastID string) *stream {
	s := &stream{conn: c, ctx: ctx, request: r, lastID: lastID, retry: time.Second}
	s.attach(res)
	return s
}

func (s *stream) attach(res *http.Response) {
	s.body, s.limited.R = res.Body, res.Body
	s.events = s.conn.input.Events(s.ctx, &s.limited)
	s.resetLimit()
}

func (s *stream) resetLimit() { s.limited.N = 2*int64(s.conn.server.options.MaxBytes) + 1<<20 }

func (s *stream) next() (Event, error) {
	if s.justOpened {
		s.justOpened = false
		return Event{Streamed: true}, nil
	}
	for {
		raw, err := s.events.Next()
		switch {
		case errors.Is(err, wire.ErrTooLarge), err != nil && s.limited.N <= 0:
			return Event{}, s.conn.server.unreadable(wire.ErrTooLarge, s.conn.input.MaxBytes)
		case wire.IsOverLimit(err):
			return Event{}, s.conn.server.unreadable(err, 0)
		case err != nil:
			if err := s.resume(); err != nil {
				return Event{}, err
			}
			continue
		}
		e, err := s.event(raw)
		if err != nil || e.Message.Value != nil || e.ID != "" || e.Retry != "" {
			return e, err
		}
	}
}

func (s *stream) event(raw wire.Event) (Event, error) {
	e := Event{ID: s.conn.server.hideEchoes(raw.ID), Retry: raw.Retry, Streamed: true, Status: http.StatusOK}
	if raw.HasID {
		s.lastID = raw.ID
	}
	if ms, err := strconv.ParseInt(raw.Retry, 10, 32); err == nil {
		s.retry = min(max(time.Duration(ms)*time.Millisecond, 50*time.Millisecond), 30*time.Second)
	}
	if raw.Name == "endpoint" {
		s.noteEndpoint()
	}
	if !raw.IsMessage() || len(bytes.TrimSpace(raw.Data)) == 0 {
		return e, nil
	}
	m, err := s.conn.server.parse(s.ctx, s.conn.input, raw.Data)
	if err != nil {
		return Event{}, err
	}
	// Drop a response to any other request, because it would be inspected under this request's rules.
	if m, ok := asResponseTo(s.request.Message, m); ok || !m.IsResponse() {
		e.Message = m
		s.resetLimit()
		if s.onlyEndpoint != nil {
			s.onlyEndpoint.Stop()
			s.onlyEndpoint = nil
		}
	}
	return e, nil
}

// resume reopens a stream that ended early, or returns why it cannot.
func (s *stream) resume() error {
	switch {
	case s.request.Message.Value == nil:
		return io.EOF
	case s.onlyEndpoint != nil:
		s.conn.server.closeSSE(s.body)
		s.conn.server.httpTransport.Store(sseTransport)
		return ErrOtherTransport
	case s.lastID == "" || s.request.Revision.Stateless():
		return errStreamBroken
	case s.request.Resumable:
		return ErrResumable
	}
	_ = s.body.Close()
	for range 3 {
		wait.Sleep(s.ctx, s.retry)
		if s.ctx.Err() != nil {
			break
		}
		res, err := s.conn.get(s.ctx, s.request, s.lastID) //nolint:bodyclose // close does
		if err == nil {
			s.attach(res)
			return nil
		}
		if _, rejected := errors.AsType[*StatusError](err); rejected {
			break
		}
	}
	return errStreamBroken
}

func (s *stream) close(finished bool, cancel func()) {
	if !finished {
		cancel()
		_ = s.body.Close()
		return
	}
	// Reading the stream's end lets its connection be used again.
	go func() {
		timer := time.AfterFunc(time.Second, cancel)
		_, _ = io.CopyN(io.Discard, s.body, 4096)
		_ = s.body.Close()
		timer.Stop()
		cancel()
	}()
}
