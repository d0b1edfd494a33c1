package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
)

// A transaction appends to a chain that no other is writing, so replicas do not wait for each other. SQLite only ever uses the first.
const chainCount = 64

const seqBits = 40

func eventID(chain, seq int64) int64      { return chain<<seqBits | seq }
func splitID(id int64) (chain, seq int64) { return id >> seqBits, id & (1<<seqBits - 1) }

func idText(id int64) string {
	chain, seq := splitID(id)
	return fmt.Sprintf("%d-%d", chain, seq)
}

// link is a row's hash. It covers every column, and the row before.
func (r row) link(previous []byte) []byte {
	data := make([]byte, sha256.Size, 1024)
	copy(data, previous)
	data = binary.BigEndian.AppendUint64(data, uint64(r.id))
	data = binary.BigEndian.AppendUint64(data, uint64(r.at))
	data = binary.BigEndian.AppendUint64(data, uint64(len(r.body)))
	sum := sha256.Sum256(append(append(data, r.body...), r.longArgs.String...))
	return sum[:]
}

func (tx *Tx) appendEntries() {
	if len(tx.entries) == 0 {
		return
	}
	var chain, seq int64
	var head []byte
	d := tx.store.dialect
	if !tx.query(d.freeChain).one(&chain, &seq, &head) && !tx.query(d.waitChain, 1+rand.N(chainCount)).one(&chain, &seq, &head) {
		tx.fail(errors.New("a hash chain is missing; run `mcpfw events verify`"))
		return
	}
	values := make([]any, 0, 5*len(tx.entries))
	tx.appended = make([]row, 0, len(tx.entries))
	for _, entry := range tx.entries {
		seq++
		r := row{eventID(chain, seq), entry}
		head = r.link(head)
		var longArgs any
		if r.longArgs.Valid {
			longArgs, r.longArgs.String = r.longArgs.String, ""
		}
		values, tx.appended = append(values, r.id, r.at, r.body, head, longArgs), append(tx.appended, r)
	}
	tx.insert(`INSERT INTO events (id, at, body, hash, long_args) VALUES %s`, 5, values)
	tx.exec(`UPDATE chains SET seq = $1, head = $2 WHERE chain = $3`, seq, head, chain)
}

// Head is the end of a hash chain at some time.
type Head struct {
	Chain int64  `json:"chain"`
	Seq   int64  `json:"seq"`
	Hash  string `json:"hash"`
}

// String is the form that the log has and ParseHead reads.
func (h Head) String() string { return fmt.Sprintf("%d-%d:%s", h.Chain, h.Seq, h.Hash) }

// ParseHead reads CHAIN-PLACE:HASH.
func ParseHead(s string) (Head, error) {
	var h Head
	var hash []byte
	_, err := fmt.Sscanf(s, "%d-%d:%x", &h.Chain, &h.Seq, &hash)
	h.Hash = hex.EncodeToString(hash)
	if err != nil || len(hash) != sha256.Size || h.Chain < 1 || h.Chain > chainCount || h.Seq < 1 || h.Seq >= 1<<seqBits {
		return Head{}, fmt.Errorf("%q is not a chain's head: copy it from the gateway's log, as 1-2048:HASH", s)
	}
	return h, nil
}

// heads lists the chains that were ever written.
func (s *Store) heads(ctx context.Context) (heads []Head, err error) {
	err = s.read(ctx, func(c *session) {
		heads = readHeads(c, `SELECT chain, seq, head FROM chains WHERE seq > 0 ORDER BY chain`)
	})
	return heads, err
}

func readHeads(c *session, text string) (heads []Head) {
	var h Head
	var hash []byte
	for range c.query(text).each(&h.Chain, &h.Seq, &hash) {
		h.Hash = hex.EncodeToString(hash)
		heads = append(heads, h)
	}
	return heads
}

// readRows returns a chain's rows from place first to place last.
func readRows(c *session, chain, first, last int64) (rows []row) {
	var r row
	for range c.query(`SELECT `+rowColumns+` FROM events WHERE id BETWEEN $1 AND $2 ORDER BY id`, eventID(chain, first), eventID(chain, last)).each(r.columns()...) {
		rows = append(rows, r)
	}
	return rows
}
