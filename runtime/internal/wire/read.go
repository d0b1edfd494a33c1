package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
)

// ErrTooLarge reports a message, line or event that is longer than its limit.
var ErrTooLarge = errors.New("the message is larger than the limit")

// ReadAll reads r to its end, or stops with ErrTooLarge and what it has read once that is more
// than limit bytes. sizeHint is the announced length, or negative.
func ReadAll(r io.Reader, sizeHint int64, limit int) ([]byte, error) {
	return readAll(nil, r, sizeHint, limit)
}

func readAll(data []byte, r io.Reader, sizeHint int64, limit int) ([]byte, error) {
	// An announced length is only a claim, so it buys no more than this before data arrives.
	const trusted = 1 << 20
	size := int64(2048)
	if sizeHint >= 0 {
		size = min(sizeHint, int64(limit), trusted) + 1
	}
	data = slices.Grow(data, int(size))
	for {
		n, err := r.Read(data[len(data):min(cap(data), limit+1)])
		data = data[:len(data)+n]
		switch {
		case len(data) > limit:
			return data, ErrTooLarge
		case err == io.EOF:
			return data, nil
		case err != nil:
			return data, err
		case len(data) == cap(data):
			data = append(make([]byte, 0, min(4*len(data), limit+1)), data...)
		}
	}
}

// A LineReader splits a stdio transport into messages.
type LineReader struct {
	r     *bufio.Reader
	limit int
}

// NewLineReader returns a reader of lines of at most limit bytes.
func NewLineReader(r io.Reader, limit int) *LineReader {
	return &LineReader{r: bufio.NewReaderSize(r, 32<<10), limit: limit}
}

// A LongLine is the error for a line that was skipped because it is over the limit.
// Reading can go on after it.
type LongLine struct {
	Sketch
	Length int64
}

func (*LongLine) Error() string { return ErrTooLarge.Error() }
func (*LongLine) Unwrap() error { return ErrTooLarge }

// maxSkipped is how far past the limit the end of a line is looked for.
const maxSkipped = 64 << 20

var byteOrderMark = []byte("\ufeff")

// Next returns the next line that is not blank; the caller owns it. A line over the limit gives a
// *LongLine, and one that does not end gives ErrTooLarge itself, which is final.
func (l *LineReader) Next() ([]byte, error) {
	for {
		line, err := l.line()
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark)); len(line) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (l *LineReader) line() ([]byte, error) {
	var line []byte
	for {
		part, err := l.r.ReadSlice('\n')
		line = append(line, part...)
		more := errors.Is(err, bufio.ErrBufferFull)
		if len(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))) > l.limit {
			return nil, l.skip(line, more)
		}
		if !more {
			return line, err
		}
	}
}

// skip drops the rest of a long line, noting its id on the way.
func (l *LineReader) skip(start []byte, more bool) error {
	var s sketcher
	s.feed(start)
	length := int64(len(start))
	for more {
		if length > int64(l.limit)+maxSkipped {
			return ErrTooLarge
		}
		part, err := l.r.ReadSlice('\n')
		s.feed(part)
		length += int64(len(part))
		more = errors.Is(err, bufio.ErrBufferFull)
	}
	return &LongLine{Sketch: s.sketch(), Length: length}
}

// OneLine drops the line breaks of valid JSON, where they can only stand between tokens, so that
// one message cannot be read as two. It copies only if there are any.
func OneLine(json []byte) []byte {
	if bytes.IndexByte(json, '\n') < 0 && bytes.IndexByte(json, '\r') < 0 {
		return json
	}
	line := make([]byte, 0, len(json))
	for _, c := range json {
		if c != '\n' && c != '\r' {
			line = append(line, c)
		}
	}
	return line
}
