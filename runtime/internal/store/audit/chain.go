package audit

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// An event's id has its chain's number in the high bits, and its sequence number (from 1) in the low seqBits bits.
const seqBits = 40

func eventID(chain, seq int64) int64 { return chain<<seqBits | seq }
func chainOf(id int64) int64         { return id >> seqBits }
func seqOf(id int64) int64           { return id & (1<<seqBits - 1) }
func formatID(id int64) string       { return fmt.Sprintf("%d-%d", chainOf(id), seqOf(id)) }

// Tx appends to the audit log within one transaction. It buffers events and writes them just before the commit, to a
// chain that no other transaction is writing. So updates need no lock to append, and replicas do not block each other.
type Tx struct{ events []Encoded }

func (l *Log) In(shared *database.Tx) *Tx {
	return database.Attach(shared, func() *Tx {
		tx := new(Tx)
		shared.BeforeCommit = append(shared.BeforeCommit, func() { l.write(shared.Conn, tx.events) })
		shared.AfterCommit = append(shared.AfterCommit, func() { l.countAppended(int64(len(tx.events))) })
		return tx
	})
}

func (tx *Tx) Append(e Encoded) { tx.events = append(tx.events, e) }

// write adds events to the tail of a chain. The tail is in the chain's row, which every commit updates anyway, and
// becomes a row of `segments` when it is full. So events are packed as tightly one at a time as in large groups.
func (l *Log) write(c *database.Conn, events []Encoded) {
	if len(events) == 0 {
		return
	}
	var chain, seq int64
	var head, data []byte
	locked := c.Query(l.db.Dialect.LockIdleChain).One(&chain, &seq, &head, &data) ||
		c.Query(l.db.Dialect.LockChain, 1+rand.N(database.ChainCount)).One(&chain, &seq, &head, &data)
	if !locked {
		c.Fail(errors.New("a hash chain is missing; run `mcpfw events verify`"))
		return
	}
	var segments, singles []any
	tail, ok := parseSegment(data, eventID(chain, seq), nil)
	endTail := func() {
		if len(tail.data) > 0 {
			segments = append(segments, eventID(chain, seq), head, tail.data)
		}
		tail = newSegment(nil)
	}
	if !ok { // there is no tail, or a damaged one that is kept for Verify to report
		tail = &segment{data: data}
		endTail()
	}
	for _, e := range events {
		r := row{id: eventID(chain, seq+1), at: storedTime(e.time), body: e.body}
		r.skew = int64(time.Duration(l.db.Clock.Aging(e.time)-r.at).Round(time.Second) / time.Second)
		r.hash = r.computeHash(head, e.longArgs)
		if isJSON(r.body) {
			endTail()
			longArgs := sql.NullString{String: e.longArgs, Valid: e.longArgs != ""}
			singles = append(singles, r.id, r.at, r.skew, r.body, r.hash, longArgs)
		} else {
			for !tail.add(r) {
				endTail()
			}
		}
		seq, head = seq+1, r.hash
	}
	c.Insert(`INSERT INTO segments (id, hash, data) VALUES %s`, 3, segments)
	c.Insert(`INSERT INTO single_events (id, at, skew, body, hash, long_args) VALUES %s`, 6, singles)
	c.Exec(`UPDATE chains SET seq = $1, head = $2, tail = $3 WHERE chain = $4`,
		seq, head, sql.Null[[]byte]{V: tail.data, Valid: len(tail.data) > 0}, chain)
}

// Head identifies an event that is, or once was, the last in its hash chain.
type Head struct {
	Chain int64  `json:"chain"`
	Seq   int64  `json:"seq"`
	Hash  string `json:"hash"`
}

// String returns the head as the gateway logs it.
func (h Head) String() string { return fmt.Sprintf("%d-%d:%s", h.Chain, h.Seq, h.Hash) }

// ParseHead reads CHAIN-SEQ:HASH.
func ParseHead(s string) (Head, error) {
	var h Head
	var hash []byte
	_, err := fmt.Sscanf(s, "%d-%d:%x", &h.Chain, &h.Seq, &hash)
	h.Hash = hex.EncodeToString(hash)
	inRange := 1 <= h.Chain && h.Chain <= database.ChainCount && 1 <= h.Seq && h.Seq < 1<<seqBits
	if err != nil || len(hash) != sha256.Size || !inRange {
		return Head{}, fmt.Errorf("%q is not a chain's head: copy it from the gateway's log, as 1-2048:HASH", s)
	}
	return h, nil
}

// heads returns the heads of the chains that have events. SQLite uses only the first chain.
func (l *Log) heads(ctx context.Context) ([]Head, error) { return database.Get(ctx, l.db, readHeads) }

func readHeads(c *database.Conn) []Head { return queryHeads(c, `head FROM chains WHERE seq > 0`) }

// readCheckpoints returns the last event that was pruned from each chain.
func readCheckpoints(c *database.Conn) []Head { return queryHeads(c, `hash FROM checkpoints`) }

func queryHeads(c *database.Conn, hashFrom string) (heads []Head) {
	var h Head
	var hash []byte
	for range c.Query(`SELECT chain, seq, `+hashFrom+` ORDER BY chain`).Each(&h.Chain, &h.Seq, &hash) {
		h.Hash = hex.EncodeToString(hash)
		heads = append(heads, h)
	}
	return heads
}

// headOf finds a chain's head in the list. If it is missing, headOf returns a head with sequence number 0.
func headOf(heads []Head, chain int64) Head {
	if i := slices.IndexFunc(heads, func(h Head) bool { return h.Chain == chain }); i >= 0 {
		return heads[i]
	}
	return Head{Chain: chain}
}
