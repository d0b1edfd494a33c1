package store

import (
	"math"
	"math/bits"
)

// The index is kept by block: so many neighbours in a chain. A posting says which
// events of one block meet one condition. Events are indexed once their block is
// whole, in one go; the few after that are searched by reading them.
const blockSize = 512

type bitmap [blockSize / 8]byte

func (b *bitmap) set(id int64) { b[id%blockSize/8] |= 1 << (id % 8) }

func (b *bitmap) has(id int64) bool { return b[id%blockSize/8]&(1<<(id%8)) != 0 }

// keep leaves only what other has too, and reports whether anything is left.
func (b *bitmap) keep(other []byte) bool {
	var mask bitmap
	copy(mask[:], other)
	for i := range b {
		b[i] &= mask[i]
	}
	return *b != bitmap{}
}

func (b *bitmap) ids(block int64) func(yield func(int64) bool) {
	return func(yield func(int64) bool) {
		for i, rest := range b {
			for ; rest != 0; rest &= rest - 1 {
				if !yield(block*blockSize + int64(8*i+bits.TrailingZeros8(rest))) {
					return
				}
			}
		}
	}
}

// term is a condition's FNV-1a hash. Searches check what they find, so terms may collide.
func (c condition) term() int64 {
	const moment = 10 // of a request id's digits: a quarter of a second
	if c.name == "request" {
		c.value = c.value[:min(len(c.value), moment)]
	}
	h := uint64(14695981039346656037)
	for _, text := range [...]string{c.name, "=", c.value} {
		for i := range len(text) {
			h = (h ^ uint64(text[i])) * 1099511628211
		}
	}
	return int64(h)
}

// A blockIndex is all postings of one block.
type blockIndex struct {
	firstAt, lastAt int64
	postings        map[int64]*bitmap // by term
}

func newBlockIndex() *blockIndex {
	return &blockIndex{firstAt: math.MaxInt64, postings: map[int64]*bitmap{}}
}

func (x *blockIndex) add(r row, e *Event) {
	x.firstAt, x.lastAt = min(x.firstAt, r.at), max(x.lastAt, r.at)
	for c := range e.conditions {
		entry(x.postings, c.term()).set(r.id)
	}
}

func (x *blockIndex) write(c *session, block int64) {
	values := make([]any, 0, 3*len(x.postings))
	for term, b := range x.postings {
		values = append(values, term, block, b[:])
	}
	c.insert(`INSERT INTO postings (term, block, bits) VALUES %s ON CONFLICT DO NOTHING`, 3, values)
	c.exec(`INSERT INTO blocks (block, first_at, last_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, block, x.firstAt, x.lastAt)
}

// indexedBelow returns the first place whose block is not indexed, in a chain that is digested up to seq.
func indexedBelow(seq int64) int64 { return (seq + 1) / blockSize * blockSize }
