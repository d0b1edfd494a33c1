package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
)

// A LineReader splits a stdio transport into messages.
type LineReader struct {
	r    *bufio.Reader
	line buffer
	// Unterminated says that the input ended in the last line, before its line feed.
	Unterminated bool
}

// Lines returns a reader of r's lines.
func (in Input) Lines(ctx context.Context, r io.Reader) *LineReader {
	return &LineReader{r: bufio.NewReaderSize(r, 32<<10), line: buffer{in: in, ctx: ctx, limit: in.MaxBytes + len("\r\n")}}
}

// SkippedError reports a message that is over the limit, or that got no memory. Reading can continue after it.
type SkippedError struct {
	Envelope
	Length int64
	Err    error
}

func (e *SkippedError) Error() string { return e.Err.Error() }
func (e *SkippedError) Unwrap() error { return e.Err }

// maxSkipped is how far past the limit to look for the end of a message.
const maxSkipped = 64 << 20

var byteOrderMark = []byte("\ufeff")

// Next returns the next line that is not blank, or a [SkippedError]. A line too long even to skip gives ErrTooLarge
// itself, after which reading must stop.
func (l *LineReader) Next() ([]byte, error) {
	for {
		line, err := l.read()
		line = bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark))
		if len(line) > 0 {
			l.Unterminated = err != nil
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (l *LineReader) read() ([]byte, error) {
	defer l.line.discard()
	for {
		part, err := l.r.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if err := l.line.append(part); err != nil {
			return nil, l.skip(part, more, err)
		}
		if len(bytes.TrimSuffix(bytes.TrimSuffix(l.line.data, []byte("\n")), []byte("\r"))) > l.line.in.MaxBytes {
			return nil, l.skip(nil, more, ErrTooLarge)
		}
		if !more {
			return l.line.take(0), err
		}
	}
}

// skip discards a line, of which l.line and then `part` have been read, while scanning it for the message's ID.
func (l *LineReader) skip(part []byte, more bool, cause error) error {
	var s envelopeScanner
	s.feed(l.line.data)
	s.feed(part)
	length := int64(len(l.line.data) + len(part))
	l.line.discard()
	for more {
		if length > int64(l.line.limit)+maxSkipped {
			return ErrTooLarge
		}
		part, err := l.r.ReadSlice('\n')
		s.feed(part)
		length += int64(len(part))
		more = errors.Is(err, bufio.ErrBufferFull)
	}
	return &SkippedError{s.envelope(), length, cause}
}

// A LineWriter sends messages on a stdio transport. It is not safe for concurrent use.
type LineWriter struct{ w *bufio.Writer }

func NewLineWriter(w io.Writer) LineWriter { return LineWriter{bufio.NewWriter(w)} }

// Write sends one message at once.
func (l LineWriter) Write(m Message) error {
	_, _ = m.WriteLine(l.w), l.w.WriteByte('\n') // Flush returns their errors too.
	return l.w.Flush()
}

// WriteLine writes the message with no line break, so that it cannot be read as two. That changes no value, since a line
// break can only stand between tokens.
func (m Message) WriteLine(w io.Writer) error {
	_, err := m.WriteTo(withoutLineBreaks{w})
	return err
}

type withoutLineBreaks struct{ w io.Writer }

func (l withoutLineBreaks) Write(p []byte) (int, error) {
	for line := range bytes.SplitSeq(p, []byte("\n")) {
		for part := range bytes.SplitSeq(line, []byte("\r")) {
			if _, err := l.w.Write(part); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}
