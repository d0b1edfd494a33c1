package wire

import (
	"io"
	"sync"
)

// A Buffer is room for a message on its way in or out. Parsing copies, so it can go back at once.
type Buffer struct{ Bytes []byte }

var buffers = sync.Pool{New: func() any { return &Buffer{make([]byte, 0, 2048)} }}

// Borrow returns an empty buffer.
func Borrow() *Buffer { return buffers.Get().(*Buffer) }

// Return ends the use of the buffer and of its bytes.
func (b *Buffer) Return() {
	const keep = 1 << 20
	if b.Bytes = b.Bytes[:0]; cap(b.Bytes) <= keep {
		buffers.Put(b)
	}
}

// ReadAll is [ReadAll] into the buffer.
func (b *Buffer) ReadAll(r io.Reader, sizeHint int64, limit int) (data []byte, err error) {
	b.Bytes, err = readAll(b.Bytes[:0], r, sizeHint, limit)
	return b.Bytes, err
}
