package audit

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/binary"
	"hash/fnv"
	"math"
	"math/bits"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// A block is blockSize consecutive events of a hash chain. For each block and [Condition], the table `postings` has a
// bitmap of the events that meet the condition. Only full blocks are indexed; a search reads all events of the rest.
// Each call has its own request id, so those get no postings: the table `blocks` has their range instead.
const blockSize = 512

// postingOverhead is about what a database needs for a posting besides its bits, with both its indexes.
const postingOverhead = 90

// firstUnindexed returns the sequence number at which unindexed blocks start, once events up to seq are processed.
func firstUnindexed(seq int64) int64 { return (seq + 1) / blockSize * blockSize }

type bitmap [blockSize / 8]byte

func (b *bitmap) set(id int64)      { b[id%blockSize/8] |= 1 << (id % 8) }
func (b *bitmap) has(id int64) bool { return b[id%blockSize/8]&(1<<(id%8)) != 0 }

// stored returns the bitmap itself or, if that is shorter, a list of the bits that are set, at two bytes each.
func (b *bitmap) stored() (list []byte) {
	for i, set := range b {
		for ; set != 0; set &= set - 1 {
			list = binary.BigEndian.AppendUint16(list, uint16(8*i+bits.TrailingZeros8(set)))
		}
		if len(list) >= len(b) {
			return b[:]
		}
	}
	return list
}

func parseBitmap(stored []byte) *bitmap {
	b := new(bitmap)
	if len(stored) >= len(b) {
		copy(b[:], stored)
		return b
	}
	for ; len(stored) >= 2; stored = stored[2:] {
		b.set(int64(binary.BigEndian.Uint16(stored)))
	}
	return b
}

var fullBitmap = bitmap(bytes.Repeat([]byte{0xff}, len(bitmap{})))

func (b *bitmap) intersect(other *bitmap) {
	for i := range b {
		b[i] &= other[i]
	}
}

// Term hashes the condition into an index key. Collisions are harmless, because a search rechecks each event it finds.
func (c Condition) Term() int64 {
	if c.Field == "request" {
		c.Value = c.Value[:min(len(c.Value), 10)] // schema 1 has postings for the time prefix of request ids
	}
	h := fnv.New64a()
	h.Write([]byte(c.Field))
	h.Write([]byte("="))
	h.Write([]byte(c.Value))
	return int64(h.Sum64())
}

// A blockIndex contains the ranges and the bitmaps of one block.
type blockIndex struct {
	firstAt, lastAt        int64
	minRequest, maxRequest string
	bitmaps                map[int64]*bitmap // by term
}

func newBlockIndex() *blockIndex {
	return &blockIndex{firstAt: math.MaxInt64, bitmaps: map[int64]*bitmap{}}
}

func (x *blockIndex) add(r row, e *Event) {
	x.firstAt, x.lastAt = min(x.firstAt, r.at), max(x.lastAt, r.at)
	for c := range e.Conditions {
		if c.Field == "request" {
			x.minRequest, x.maxRequest = min(cmp.Or(x.minRequest, c.Value), c.Value), max(x.maxRequest, c.Value)
			continue
		}
		term := c.Term()
		b := x.bitmaps[term]
		if b == nil {
			b = new(bitmap)
			x.bitmaps[term] = b
		}
		b.set(r.id)
	}
}

// covers reports whether a search through this index would find the row, by its time and by each of its conditions.
func (x *blockIndex) covers(r row) bool {
	e, err := r.decode()
	for c := range e.Conditions {
		inRange := c.Field == "request" && x.minRequest <= c.Value && c.Value <= x.maxRequest
		if b := x.bitmaps[c.Term()]; !inRange && (b == nil || !b.has(r.id)) {
			return false
		}
	}
	return err == nil && x.firstAt <= r.at && r.at <= x.lastAt
}

// write stores the index, and returns about how many bytes that takes.
func (x *blockIndex) write(c *database.Conn, block int64) (size int64) {
	values := make([]any, 0, 3*len(x.bitmaps))
	for term, b := range x.bitmaps {
		stored := b.stored()
		values, size = append(values, term, block, stored), size+int64(postingOverhead+len(stored))
	}
	c.Insert(`INSERT INTO postings (term, block, bits) VALUES %s ON CONFLICT DO NOTHING`, 3, values)
	c.Exec(`INSERT INTO blocks (block, first_at, last_at, min_request, max_request) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT DO NOTHING`, block, x.firstAt, x.lastAt, x.minRequest, x.maxRequest)
	return size
}

// readBlockIndex returns a block's index, or nil if searches do not use one for it yet.
func readBlockIndex(c *database.Conn, block int64) *blockIndex {
	var processed, term int64
	c.Query(`SELECT seq FROM indexed_to WHERE chain = $1`, chainOf(block*blockSize)).One(&processed)
	if seqOf(block*blockSize) >= firstUnindexed(processed) {
		return nil
	}
	x := newBlockIndex()
	var minRequest, maxRequest sql.NullString
	c.Query(`SELECT first_at, last_at, min_request, max_request FROM blocks WHERE block = $1`, block).
		One(&x.firstAt, &x.lastAt, &minRequest, &maxRequest)
	x.minRequest, x.maxRequest = minRequest.String, maxRequest.String
	var stored []byte
	for range c.Query(`SELECT term, bits FROM postings WHERE block = $1`, block).Each(&term, &stored) {
		x.bitmaps[term] = parseBitmap(stored)
	}
	return x
}

// readPostings returns, by block, the events that may meet a condition.
func readPostings(c *database.Conn, cond Condition) map[int64]*bitmap {
	found := map[int64]*bitmap{}
	var block int64
	var stored []byte
	for range c.Query(`SELECT block, bits FROM postings WHERE term = $1`, cond.Term()).Each(&block, &stored) {
		found[block] = parseBitmap(stored)
	}
	if cond.Field == "request" {
		for range c.Query(`SELECT block FROM blocks WHERE min_request <= $1 AND max_request >= $1`, cond.Value).Each(&block) {
			found[block] = new(fullBitmap)
		}
	}
	return found
}
