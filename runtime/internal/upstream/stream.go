package upstream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

func (s *Server) parse(data []byte) (wire.Message, error) {
	m, err := wire.Parse(data, s.options.Limits)
	if err != nil {
		return m, &Unreadable{Length: len(data), cause: err.Message}
	}
	// An error often repeats the request that caused it, with the gateway's credentials.
	if failure := m.Get("error"); failure != nil {
		if masked := failure.MapStrings(func(_, text string) string { return s.unexpand(text) }); masked != failure {
			m = m.Set(masked, "error")
		}
	}
	return m, nil
}

// answerTo reports whether m is the response to request. An error that came back for it with no
// id gets the id, so that the client can match it.
func answerTo(request, m wire.Message) (wire.Message, bool) {
	switch id := m.ID(); {
	case !m.IsResponse() || !request.IsRequest():
		return m, false
	case id.Kind() == request.ID().Kind() && id.Literal() == request.ID().Literal(), id.Equal(request.ID()):
		return m, true
	// The Python SDK writes this word where it has not read the id.
	case m.Result() == nil && (id == nil || id.Kind() == jsonval.Null || id.Text() == "server-error"):
		return m.Set(request.ID(), "id"), true
	}
	return m, false
}

// whole is a response that came as one JSON body.
type whole Event

func (w whole) next() (Event, error)       { return Event(w), nil }
func (whole) close(_ bool, release func()) { release() }

// A stream is a response that comes as events.
type stream struct {
	conn     *remoteConn
	ctx      context.Context
	request  Request
	body     io.ReadCloser
	meter    io.LimitedReader // bounds what is read between two messages
	events   *wire.EventReader
	lastID   string
	retry    time.Duration
	announce bool // an empty event is due, which says that the stream is open
}

func (c *remoteConn) newStream(ctx context.Context, r Request, res *http.Response, lastID string) *stream {
	s := &stream{conn: c, ctx: ctx, request: r, lastID: lastID, retry: time.Second}
	s.read(res)
	return s
}

func (s *stream) read(res *http.Response) {
	s.body, s.meter.R = res.Body, res.Body
	s.events = wire.NewEventReader(&s.meter, s.conn.server.options.MaxBytes)
	s.refill()
}

func (s *stream) refill() { s.meter.N = 2*int64(s.conn.server.options.MaxBytes) + 1<<20 }

func (s *stream) next() (Event, error) {
	if s.announce {
		s.announce = false
		return Event{Streamed: true}, nil
	}
	for {
		raw, err := s.events.Next()
		switch {
		case errors.Is(err, wire.ErrTooLarge), err != nil && s.meter.N <= 0:
			return Event{}, s.conn.server.tooLarge(s.conn.server.options.MaxBytes)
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
	e := Event{ID: raw.ID, Retry: raw.Retry, Streamed: true, Status: http.StatusOK}
	if raw.HasID {
		s.lastID = raw.ID
	}
	if ms, err := strconv.ParseInt(raw.Retry, 10, 32); err == nil {
		s.retry = min(max(time.Duration(ms)*time.Millisecond, 50*time.Millisecond), 30*time.Second)
	}
	if raw.Name != "" && raw.Name != "message" || len(bytes.TrimSpace(raw.Data)) == 0 {
		return e, nil
	}
	m, err := s.conn.server.parse(raw.Data)
	if err != nil {
		return Event{}, err
	}
	// A response to another request was judged, if at all, as another's.
	if m, ok := answerTo(s.request.Message, m); ok || !m.IsResponse() {
		e.Message = m
		s.refill()
	}
	return e, nil
}

// resume goes on with a stream that ended early, or says why it does not.
func (s *stream) resume() error {
	switch {
	case s.request.Message.Value == nil:
		return io.EOF
	case s.lastID == "" || s.request.Revision.Stateless():
		return errBroken
	case s.request.Resumable:
		return ErrResumable
	}
	_ = s.body.Close()
	for range 3 {
		select {
		case <-s.ctx.Done():
			return errBroken
		case <-time.After(s.retry):
		}
		res, err := s.conn.get(s.ctx, s.request, s.lastID) //nolint:bodyclose // close does
		if err == nil {
			s.read(res)
			return nil
		}
		if _, refused := errors.AsType[*StatusError](err); refused {
			break
		}
	}
	return errBroken
}

func (s *stream) close(answered bool, release func()) {
	if !answered {
		release()
		_ = s.body.Close()
		return
	}
	// Reading the stream's end lets its connection be used again.
	go func() {
		timer := time.AfterFunc(time.Second, release)
		_, _ = io.CopyN(io.Discard, s.body, 4096)
		_ = s.body.Close()
		timer.Stop()
		release()
	}()
}
