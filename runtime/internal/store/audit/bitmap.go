package audit

import (
	"hash/fnv"
	"math"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// A block is blockSize consecutive events of a hash chain. For each block and [Condition], the table `postings` has a
// bitmap of the events that meet the condition. Only full blocks are indexed; a search reads all events of the rest.
const blockSize = 512

// firstUnindexed returns the sequence number at which unindexed blocks start, once events up to seq are processed.
func firstUnindexed(seq int64) int64 { return (seq + 1) / blockSize * blockSize }

type bitmap [blockSize / 8]byte

func (b *bitmap) set(id int64)      { b[id%blockSize/8] |= 1 << (id % 8) }
func (b *bitmap) has(id int64) bool { return b[id%blockSize/8]&(1<<(id%8)) != 0 }

func parseBitmap(stored []byte) *bitmap {
	b := new(bitmap)
	copy(b[:], stored)
	return b
}

func (b *bitmap) intersect(other *bitmap) {
	for i := range b {
		b[i] &= other[i]
	}
}

func (b *bitmap) ids(block int64) (ids []int64) {
	for id := block * blockSize; id < (block+1)*blockSize; id++ {
		if b.has(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Term hashes the condition into an index key. Collisions are harmless, because a search rechecks each event it finds.
func (c Condition) Term() int64 {
	if c.Field == "request" {
		c.Value = c.Value[:min(len(c.Value), 10)] // only the time prefix, so request IDs within 256 ms share a term
	}
	h := fnv.New64a()
	h.Write([]byte(c.Field))
	h.Write([]byte("="))
	h.Write([]byte(c.Value))
	return int64(h.Sum64())
}

// A blockIndex contains the time range and the bitmaps of one block.
type blockIndex struct {
	firstAt, lastAt int64
	bitmaps         map[int64]*bitmap // by term
}

func newBlockIndex() *blockIndex {
	return &blockIndex{firstAt: math.MaxInt64, bitmaps: map[int64]*bitmap{}}
}

func (x *blockIndex) add(r row, e *Event) {
	x.firstAt, x.lastAt = min(x.firstAt, r.at), max(x.lastAt, r.at)
	for c := range e.Conditions {
		term := c.Term()
		if x.bitmaps[term] == nil {
			x.bitmaps[term] = new(bitmap)
		}
		x.bitmaps[term].set(r.id)
	}
}

// covers reports whether a search through this index would find the row, by its time and by each of its conditions.
func (x *blockIndex) covers(r row) bool {
	e, err := r.decode()
	for c := range e.Conditions {
		if b := x.bitmaps[c.Term()]; b == nil || !b.has(r.id) {
			return false
		}
	}
	return err == nil && x.firstAt <= r.at && r.at <= x.lastAt
}

func (x *blockIndex) write(c *database.Conn, block int64) {
	values := make([]any, 0, 3*len(x.bitmaps))
	for term, b := range x.bitmaps {
		values = append(values, term, block, b[:])
	}
	c.Insert(`INSERT INTO postings (term, block, bits) VALUES %s ON CONFLICT DO NOTHING`, 3, values)
	c.Exec(`INSERT INTO blocks (block, first_at, last_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		block, x.firstAt, x.lastAt)
}

// readBlockIndex returns a block's index, or nil if searches do not use one for it yet.
func readBlockIndex(c *database.Conn, block int64) *blockIndex {
	var processed, term int64
	c.Query(`SELECT seq FROM digested WHERE chain = $1`, chainOf(block*blockSize)).One(&processed)
	if seqOf(block*blockSize) >= firstUnindexed(processed) {
		return nil
	}
	x := newBlockIndex()
	c.Query(`SELECT first_at, last_at FROM blocks WHERE block = $1`, block).One(&x.firstAt, &x.lastAt)
	var stored []byte
	for range c.Query(`SELECT term, bits FROM postings WHERE block = $1`, block).Each(&term, &stored) {
		x.bitmaps[term] = parseBitmap(stored)
	}
	return x
}
