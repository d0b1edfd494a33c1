package wire

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"slices"
)

// An Event is one block of a text/event-stream.
type Event struct {
	Name    string
	ID      string
	HasID   bool
	Retry   string // milliseconds, as digits
	Data    []byte // its lines, joined by \n
	HasData bool
	Message Message // for writing only, in place of Data
	Comment bool    // the block has only comments: a keep-alive, whose text is dropped
}

// IsMessage reports whether the event is of the type "message", which is also that of an event with no name.
func (e Event) IsMessage() bool { return e.Name == "" || e.Name == "message" }

// An EventReader parses an event stream as the HTML standard describes it.
type EventReader struct {
	// Skips makes Next return a [SkippedError] for an event that is over the limit or gets no memory.
	Skips bool

	r *bufio.Reader
	// The buffer has the event's data so far, from dataStart on, and after it the line that is being read.
	buffer    buffer
	dataStart int
	started   bool
	afterCR   bool // the last line ended in CR, so a LF that follows belongs to it
}

// maxField limits an event's ID, name and retry.
const maxField = 4096

// Events returns a reader of r's events, whose data may have MaxBytes.
func (in Input) Events(ctx context.Context, r io.Reader) *EventReader {
	return &EventReader{r: bufio.NewReader(r), buffer: buffer{in: in, ctx: ctx, limit: in.MaxBytes + maxField}}
}

// Next returns the next event. At the end it drops an incomplete event and returns io.EOF. It returns ErrTooLarge as soon
// as an event exceeds the limit.
func (r *EventReader) Next() (Event, error) {
	var e Event
	b := &r.buffer
	defer b.discard()
	for {
		start := len(b.data)
		err := r.readLine()
		blank := len(b.data) == start
		if err == nil && !blank {
			err = r.takeLine(&e, start)
			start = len(b.data)
		}
		if r.Skips && IsOverLimit(err) {
			err = r.skip(e, start, err)
		}
		if err != nil {
			return Event{}, err
		}
		if !blank {
			continue
		}
		if e.HasData {
			e.Data = b.take(r.dataStart)
		}
		if hasField := e.Name != "" || e.HasID || e.Retry != "" || e.HasData; hasField || e.Comment {
			e.Comment = !hasField
			return e, nil
		}
	}
}

// takeLine adds the buffer's last line, which begins at `start`, to the event. It ignores a field that the standard does
// not define.
func (r *EventReader) takeLine(e *Event, start int) error {
	b := &r.buffer
	field, value, _ := bytes.Cut(b.data[start:], []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	end := len(b.data)
	b.data = b.data[:start]
	switch name := string(field[:min(len(field), 8)]); {
	case name == "data" && e.HasData:
		b.data = append(append(b.data, '\n'), value...)
	case name == "data":
		e.HasData, r.dataStart, b.data = true, end-len(value), b.data[:end]
	case name == "":
		e.Comment = true
	case name != "event" && name != "id" && name != "retry":
	case len(value) > maxField:
		return ErrTooLarge
	case name == "event":
		e.Name = string(value)
	case name == "id" && bytes.IndexByte(value, 0) < 0:
		e.ID, e.HasID = string(value), true
	case name == "retry" && len(value) > 0 && len(bytes.Trim(value, "0123456789")) == 0:
		e.Retry = string(value)
	}
	if e.HasData && len(b.data)-r.dataStart > b.in.MaxBytes {
		return ErrTooLarge
	}
	return nil
}

// readLine adds the next line to the buffer, without its ending, which is CR, LF or both.
func (r *EventReader) readLine() error {
	for {
		if _, err := r.r.Peek(1); err != nil {
			return err
		}
		part, _ := r.r.Peek(r.r.Buffered())
		if r.afterCR {
			r.afterCR = false
			if part[0] == '\n' {
				_, _ = r.r.Discard(1)
				continue
			}
		}
		end := lineEnd(part)
		if err := r.buffer.append(part[:end]); err != nil {
			return err
		}
		if end == len(part) {
			_, _ = r.r.Discard(end)
			if len(r.buffer.data) > includedInRequest {
				r.r = bufio.NewReaderSize(r.r, 16<<10) // a stream with long lines gets a larger buffer, once
			}
			continue
		}
		r.afterCR = part[end] == '\r'
		_, _ = r.r.Discard(end + 1)
		if !r.started && bytes.HasPrefix(r.buffer.data, byteOrderMark) {
			r.buffer.data = slices.Delete(r.buffer.data, 0, len(byteOrderMark))
		}
		r.started = true
		return nil
	}
}

// lineEnd returns the index of the first CR or LF, or the length of text.
func lineEnd(text []byte) int {
	if i := bytes.IndexByte(text, '\n'); i >= 0 {
		text = text[:i]
	}
	if i := bytes.IndexByte(text, '\r'); i >= 0 {
		return i
	}
	return len(text)
}
