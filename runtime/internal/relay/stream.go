package relay

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/llm"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A stream spends a few hundred bytes on each token, so it may be this many times MaxResponseBytes.
const streamFactor = 16

var doneMark = []byte("[DONE]")

// A passage is one streamed answer on its way to the client.
type passage struct {
	*exchange
	stream llm.Stream
	// live is false for a kept answer, of which nothing leaves before its calls are judged.
	live  bool
	queue []llm.Event

	copied  []byte // the stream as it came, in case it is held; nil once it is too long
	total   int
	waiting int // bytes that may have been kept back
	output  int // bytes of the model's text, for an estimate of its tokens
	sent    time.Time
}

func (x *exchange) relayStream(body io.Reader) *problem {
	x.events = wire.NewEventWriter(x.w)
	_ = x.events.Flush() // the first event notices a client that left
	s := &passage{exchange: x, stream: x.api.NewStream(x.request), live: true, sent: time.Now()}
	err := s.read(body)
	// Tokens are spent however the stream ends, and count before its calls are judged.
	if p := x.spend(s.stream.State(), s.output); p != nil {
		return p
	}
	return s.finish(err, answer{body: s.copied})
}

func (x *exchange) replayStream(a answer) *problem {
	s := &passage{exchange: x, stream: x.api.NewStream(x.request)}
	return s.finish(s.read(bytes.NewReader(a.body)), a)
}

func (s *passage) read(body io.Reader) error {
	events, state := wire.NewEventReader(body, s.MaxResponseBytes), s.stream.State()
	for !state.Ended {
		raw, err := events.Next()
		if errors.Is(err, io.EOF) {
			return nil // the stream itself knows whether that is too early
		}
		if err == nil {
			err = s.take(raw)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *passage) take(raw wire.Event) (err error) {
	const framing = 16
	size := len(raw.Name) + len(raw.Data) + framing
	if s.total += size; s.total/streamFactor > s.MaxResponseBytes {
		return wire.ErrTooLarge
	}
	data := bytes.TrimSpace(raw.Data)
	if len(data) == 0 {
		return s.nudge(0)
	}
	if s.live && s.enforced && s.total <= s.MaxResponseBytes {
		s.copied = wire.AppendEvent(s.copied, raw)
	} else {
		s.copied = nil
	}
	e := llm.Event{Name: raw.Name}
	if !bytes.Equal(data, doneMark) {
		if e.Data, err = s.parse(data); err != nil {
			return err
		}
	}
	if text := textBytes(e.Data.Get("delta")) + textBytes(e.Data.Get("choices")); text > 0 {
		s.output += max(text, bytesPerToken)
	}
	now, err := s.stream.Take(e)
	if err != nil {
		return err
	}
	state := s.stream.State()
	if state.Waiting {
		if s.waiting += size; s.waiting > s.MaxResponseBytes {
			return wire.ErrTooLarge
		}
	}
	if !s.enforced {
		// The events pass as they came, but none of a call before that is recorded.
		switch {
		case state.Failed:
			s.queue = nil // its calls are never judged, so they would run unrecorded
		case state.Waiting:
			s.queue, now = append(s.queue, e), nil
		default:
			now = []llm.Event{e}
		}
	}
	if state.Failed {
		for i := range now {
			now[i].Data = s.scrubbed(now[i].Data)
		}
	}
	if !s.live {
		s.queue = append(s.queue, now...)
		return nil
	}
	if len(now) == 0 {
		return s.nudge(keepAlive)
	}
	return s.send(now)
}

// nudge sends a keep-alive if the client has heard nothing for a while.
func (s *passage) nudge(after time.Duration) error {
	if !s.live || time.Since(s.sent) < after {
		return nil
	}
	s.sent = time.Now()
	return s.events.Write(wire.Event{Comment: true})
}

func (s *passage) send(events []llm.Event) error {
	if s.addedUsage {
		events = slices.DeleteFunc(events, llm.Chat{}.OnlyUsage)
	}
	for _, e := range events {
		if err := s.events.Write(wireEvent(e)); err != nil {
			return err
		}
	}
	s.sent = time.Now()
	return nil
}

func wireEvent(e llm.Event) wire.Event {
	if e.Data == nil {
		return wire.Event{Name: e.Name, Data: doneMark}
	}
	return wire.Event{Name: e.Name, Data: wire.OneLine(e.Data.Bytes())}
}

// finish judges the calls of a stream that has been read, and sends what is left of it.
func (s *passage) finish(err error, a answer) *problem {
	var calls []llm.Call
	state := s.stream.State()
	if err == nil && !state.Failed {
		calls, err = s.stream.Calls()
	}
	if err != nil {
		return s.broken(err)
	}
	if !state.Failed {
		rulings, p := s.judgeCalls(state.ID, calls, a)
		if p != nil {
			return p
		}
		if s.enforced {
			s.queue = append(s.queue, s.stream.Finish(rulings)...)
		}
	}
	if s.events == nil {
		s.events = wire.NewEventWriter(s.w)
		s.w.WriteHeader(http.StatusOK)
	}
	_ = s.send(s.queue) // a client that left needs no answer
	return nil
}
