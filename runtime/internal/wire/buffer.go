package wire

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"unsafe"

	"github.com/mcpfw/mcpfw/runtime/internal/budget"
)

// A buffer collects a message of unknown length. Within the default limits, it reserves memory in two steps only. With more
// steps, many half-read messages could each wait for memory that the others have.
type buffer struct {
	in    Input
	ctx   context.Context
	limit int

	data   []byte
	paid   int // how long data may grow before it needs more memory
	lease  budget.Lease
	pooled *[]byte
}

const firstStep, secondStep = 256 << 10, 17 << 20

var pooledBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, firstStep)) }}

// makeRoom lets data grow by n bytes.
func (b *buffer) makeRoom(n int) error {
	need := len(b.data) + n
	switch {
	case need > b.limit:
		return ErrTooLarge
	case need <= b.paid:
	case need <= includedInRequest:
		b.paid = min(includedInRequest, b.limit)
	default:
		size, step := firstStep, firstText
		if need > firstStep {
			size, step = min(b.limit, max(secondStep, 2*need)), moreText
		}
		lease, err := b.in.reserve(b.ctx, b.in.textCost(size), step)
		if err != nil {
			return err
		}
		b.lease.Release()
		b.lease, b.paid = lease, min(size, b.limit)
		if b.pooled == nil {
			b.pooled = pooledBuffers.Get().(*[]byte)
			b.data = append((*b.pooled)[:0], b.data...)
		}
	}
	if need > cap(b.data) {
		b.data = slices.Grow(b.data, min(max(2*need, 512), b.paid)-len(b.data))
	}
	return nil
}

func (b *buffer) append(part []byte) error {
	err := b.makeRoom(len(part))
	if err == nil {
		b.data = append(b.data, part...)
	}
	return err
}

// take returns the data from an offset on, and empties the buffer.
func (b *buffer) take(from int) []byte {
	defer b.discard()
	if b.pooled == nil {
		return b.data[from:]
	}
	data := bytes.Clone(b.data[from:])
	b.lease.ShrinkTo(b.in.textCost(len(data)))
	budget.Tie(unsafe.SliceData(data), b.lease)
	b.lease = budget.Lease{}
	return data
}

func (b *buffer) discard() {
	b.lease.Release()
	if b.pooled != nil {
		pooledBuffers.Put(b.pooled)
	}
	b.data, b.paid, b.pooled = nil, 0, nil
}
