package wire

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"strings"
)

// An Event is one block of a text/event-stream.
type Event struct {
	Name    string
	ID      string
	HasID   bool
	Retry   string // milliseconds, as digits
	Data    []byte // its lines, joined by \n
	HasData bool
	Comment bool // the block has only comments: a keep-alive, whose text is dropped
}

// An EventReader parses an event stream as the HTML standard describes it.
type EventReader struct {
	r       *bufio.Reader
	limit   int
	started bool
	afterCR bool // the last line ended in CR, so a LF that follows belongs to it
}

// NewEventReader returns a reader of events whose data has at most `limit` bytes.
func NewEventReader(r io.Reader, limit int) *EventReader {
	return &EventReader{r: bufio.NewReader(r), limit: limit}
}

// Next returns the next event, whose Data the caller owns. At the end it drops an incomplete event and returns io.EOF.
// It returns ErrTooLarge as soon as an event exceeds the limit.
func (r *EventReader) Next() (Event, error) {
	const overhead = 4096 // room for what is not data: the field names, and the event's ID and name
	var e Event
	for room := r.limit + overhead; ; {
		line, err := r.line(room)
		if err != nil {
			return Event{}, err
		}
		if len(line) == 0 {
			if hasField := e.Name != "" || e.HasID || e.Retry != "" || e.HasData; hasField || e.Comment {
				e.Comment = !hasField
				return e, nil
			}
			continue
		}
		// Comments do not count toward the limit, since a server may send any number of keep-alives with no blank line.
		if line[0] == ':' {
			e.Comment = true
			continue
		}
		room -= len(line) + 1
		e.set(line)
		if len(e.Data) > r.limit {
			return Event{}, ErrTooLarge
		}
	}
}

// set adds one line to the event. It ignores a field that the standard does not define.
func (e *Event) set(line []byte) {
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch name := string(field); {
	case name == "data" && e.HasData:
		e.Data = append(append(e.Data, '\n'), value...)
	case name == "data":
		e.Data, e.HasData = value, true
	case name == "event":
		e.Name = string(value)
	case name == "id" && bytes.IndexByte(value, 0) < 0:
		e.ID, e.HasID = string(value), true
	case name == "retry" && len(value) > 0 && len(bytes.Trim(value, "0123456789")) == 0:
		e.Retry = string(value)
	}
}

// line returns the next line without its ending, which is CR, LF or both.
func (r *EventReader) line(room int) ([]byte, error) {
	var line []byte
	var long *Buffer // taken from the pool only for a line that needs several reads, so an idle stream has no buffer
	for {
		if _, err := r.r.Peek(1); err != nil {
			return nil, err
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
		if len(line)+end > max(room, 0) {
			return nil, ErrTooLarge
		}
		if end == len(part) && long == nil {
			long = GetBuffer()
			line = long.Bytes
		}
		line = append(line, part[:end]...)
		if end == len(part) {
			_, _ = r.r.Discard(end)
			r.r = bufio.NewReaderSize(r.r, 32<<10) // a stream with long lines gets a larger buffer, once
			continue
		}
		if long != nil {
			long.Bytes, line = line, bytes.Clone(line)
			long.Release()
		}
		r.afterCR = part[end] == '\r'
		_, _ = r.r.Discard(end + 1)
		if !r.started {
			r.started = true
			line = bytes.TrimPrefix(line, byteOrderMark)
		}
		return line, nil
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

var lineBreakRemover = strings.NewReplacer("\r", "", "\n", "")

// AppendEvent appends e in wire form. No content of e can end the event early or start another.
func AppendEvent(dst []byte, e Event) []byte {
	field := func(name, value string) {
		dst = append(append(append(dst, name...), lineBreakRemover.Replace(value)...), '\n')
	}
	if e.Comment {
		field(": ", "keep-alive")
	}
	if e.Name != "" {
		field("event: ", e.Name)
	}
	if e.HasID {
		field("id: ", e.ID)
	}
	if e.Retry != "" {
		field("retry: ", e.Retry)
	}
	for data, more := e.Data, e.HasData || len(e.Data) > 0; more; {
		end := lineEnd(data)
		dst = append(append(append(dst, "data: "...), data[:end]...), '\n')
		data, more = data[min(end+1, len(data)):], end < len(data)
	}
	return append(dst, '\n')
}

// An EventWriter sends events to an HTTP client. It is not safe for concurrent use.
type EventWriter struct{ w http.ResponseWriter }

// NewEventWriter sets the headers of an event stream. The first Write or Flush sends them.
func NewEventWriter(w http.ResponseWriter) *EventWriter {
	h := w.Header()
	h.Set("Content-Type", "text/event-stream")
	h.Set("Cache-Control", "no-cache, no-transform")
	h.Set("X-Accel-Buffering", "no")
	return &EventWriter{w}
}

// Write sends one event at once. It needs no time-out, because the gateway's listener drops a client that stops reading.
func (w *EventWriter) Write(e Event) error {
	b := GetBuffer()
	defer b.Release()
	b.Bytes = AppendEvent(b.Bytes, e)
	if _, err := w.w.Write(b.Bytes); err != nil {
		return err
	}
	return w.Flush()
}

// Flush sends the headers if they have not been sent yet.
func (w *EventWriter) Flush() error { return http.NewResponseController(w.w).Flush() }
