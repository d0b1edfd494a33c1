package wire

import (
	"io"
	"net/http"
	"strings"
)

var lineBreakRemover = strings.NewReplacer("\r", "", "\n", "")

// WriteTo writes e in wire form. No content of e can end the event early or start another.
func (e Event) WriteTo(w io.Writer) (int64, error) {
	out := &countingWriter{w: w}
	field := func(name, value string) { _, _ = io.WriteString(out, name+lineBreakRemover.Replace(value)+"\n") }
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
	if e.Message.Value != nil {
		_, _ = out.Write(dataField)
		_ = e.Message.WriteLine(out)
		_, _ = out.Write(lineFeed)
	}
	for data, more := e.Data, e.Message.Value == nil && (e.HasData || len(e.Data) > 0); more; {
		end := lineEnd(data)
		for _, part := range [...][]byte{dataField, data[:end], lineFeed} {
			_, _ = out.Write(part)
		}
		data, more = data[min(end+1, len(data)):], end < len(data)
	}
	_, _ = out.Write(lineFeed)
	return out.written, out.err
}

var dataField, lineFeed = []byte("data: "), []byte("\n")

// A countingWriter stops at its first error, and keeps it.
type countingWriter struct {
	w       io.Writer
	written int64
	err     error
}

func (c *countingWriter) Write(p []byte) (n int, _ error) {
	if c.err == nil {
		n, c.err = c.w.Write(p)
		c.written += int64(n)
	}
	return n, c.err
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
	if _, err := e.WriteTo(w.w); err != nil {
		return err
	}
	return w.Flush()
}

// Flush sends the headers if they have not been sent yet.
func (w *EventWriter) Flush() error { return http.NewResponseController(w.w).Flush() }
