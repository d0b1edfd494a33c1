package audit

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// An event's id has its chain's number in the high bits, and its sequence number (from 1) in the low seqBits bits.
const seqBits = 40

func eventID(chain, seq int64) int64 { return chain<<seqBits | seq }
func chainOf(id int64) int64         { return id >> seqBits }
func seqOf(id int64) int64           { return id & (1<<seqBits - 1) }
func formatID(id int64) string       { return fmt.Sprintf("%d-%d", chainOf(id), seqOf(id)) }

// hash returns the row's hash, which covers all its other columns and the hash of the previous row.
func (r row) hash(previous []byte) []byte {
	data := make([]byte, sha256.Size, 1024)
	copy(data, previous)
	data = binary.BigEndian.AppendUint64(data, uint64(r.id))
	data = binary.BigEndian.AppendUint64(data, uint64(r.at))
	data = binary.BigEndian.AppendUint64(data, uint64(len(r.body)))
	sum := sha256.Sum256(append(append(data, r.body...), r.longArgs.String...))
	return sum[:]
}

// Tx appends to the audit log within one transaction. It buffers events and writes them just before the commit, to a
// chain that no other transaction is writing. So updates need no lock to append, and replicas do not block each other.
type Tx struct{ rows []row }

func (l *Log) In(shared *database.Tx) *Tx {
	return database.Attach(shared, func() *Tx {
		tx := new(Tx)
		shared.BeforeCommit = append(shared.BeforeCommit, func() { tx.write(shared.Conn, l.db.Dialect) })
		shared.AfterCommit = append(shared.AfterCommit, func() { l.cacheCommitted(tx.rows) })
		return tx
	})
}

func (tx *Tx) Append(e Encoded) { tx.rows = append(tx.rows, row{Encoded: e}) }

func (tx *Tx) write(c *database.Conn, dialect *database.Dialect) {
	if len(tx.rows) == 0 {
		return
	}
	var chain, seq int64
	var head []byte
	locked := c.Query(dialect.LockIdleChain).One(&chain, &seq, &head) ||
		c.Query(dialect.LockChain, 1+rand.N(database.ChainCount)).One(&chain, &seq, &head)
	if !locked {
		c.Fail(errors.New("a hash chain is missing; run `mcpfw events verify`"))
		return
	}
	values := make([]any, 0, 5*len(tx.rows))
	for i := range tx.rows {
		seq++
		r := &tx.rows[i]
		r.id = eventID(chain, seq)
		head = r.hash(head)
		var longArgs any
		if r.longArgs.Valid {
			longArgs, r.longArgs.String = r.longArgs.String, "" // keep long arguments out of recentRows
		}
		values = append(values, r.id, r.at, r.body, head, longArgs)
	}
	c.Insert(`INSERT INTO events (id, at, body, hash, long_args) VALUES %s`, 5, values)
	c.Exec(`UPDATE chains SET seq = $1, head = $2 WHERE chain = $3`, seq, head, chain)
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
