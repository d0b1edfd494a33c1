package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
)

var ErrTooLarge = errors.New("the message is larger than the limit")

// A Buffer is pooled memory for a message. [Parse] copies its input, so the buffer can be released right after parsing.
type Buffer struct{ Bytes []byte }

var buffers = sync.Pool{New: func() any { return &Buffer{make([]byte, 0, 2048)} }}

func GetBuffer() *Buffer { return buffers.Get().(*Buffer) }

// Release puts the buffer back in the pool, unless it has grown large. Its bytes must not be used afterwards.
func (b *Buffer) Release() {
	b.Bytes = b.Bytes[:0]
	if cap(b.Bytes) <= 1<<20 {
		buffers.Put(b)
	}
}

// ReadAll is [Buffer.ReadAll] into new memory.
func ReadAll(r io.Reader, sizeHint int64, limit int) ([]byte, error) {
	return new(Buffer).ReadAll(r, sizeHint, limit)
}

// ReadAll reads r to its end. Once it has read more than `limit` bytes, it returns them with ErrTooLarge.
// sizeHint is the announced length, such as Content-Length, or negative if there is none.
func (b *Buffer) ReadAll(r io.Reader, sizeHint int64, limit int) ([]byte, error) {
	const maxPreallocation = 1 << 20 // because the announced length may be false
	size := int64(2048)
	if sizeHint >= 0 {
		size = min(sizeHint, int64(limit), maxPreallocation) + 1
	}
	data := slices.Grow(b.Bytes[:0], int(size))
	defer func() { b.Bytes = data }()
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

// NewLineReader returns a reader of lines that have at most `limit` bytes.
func NewLineReader(r io.Reader, limit int) *LineReader {
	return &LineReader{r: bufio.NewReaderSize(r, 32<<10), limit: limit}
}

// LongLineError reports a line that was skipped because it is over the limit. Reading can continue after it.
type LongLineError struct {
	Envelope
	Length int64
}

func (*LongLineError) Error() string { return ErrTooLarge.Error() }
func (*LongLineError) Unwrap() error { return ErrTooLarge }

var byteOrderMark = []byte("\ufeff")

// Next returns the next line that is not blank; the caller owns it. A line over the limit gives a [LongLineError].
// A line too long even to skip gives ErrTooLarge itself, after which reading must stop.
func (l *LineReader) Next() ([]byte, error) {
	for {
		line, err := l.line()
		line = bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark))
		if len(line) > 0 {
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

// skip discards the rest of a line that is over the limit, while scanning it for the message's ID.
func (l *LineReader) skip(start []byte, more bool) error {
	const maxSkipped = 64 << 20 // how far past the limit to look for the end of the line
	var s envelopeScanner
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
	return &LongLineError{Envelope: s.envelope(), Length: length}
}

// OneLine removes the line breaks from valid JSON, so that one message cannot be read as two. That changes no value,
// since a line break can only stand between tokens. It copies the data only if it has a line break.
func OneLine(json []byte) []byte {
	if bytes.IndexByte(json, '\n') < 0 && bytes.IndexByte(json, '\r') < 0 {
		return json
	}
	return slices.DeleteFunc(bytes.Clone(json), func(c byte) bool { return c == '\n' || c == '\r' })
}
