package store

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
)

// Verification is what Verify found.
type Verification struct {
	OK          bool      `json:"ok"`
	Events      int64     `json:"events"`
	Heads       []Head    `json:"heads"`
	Checkpoints []Head    `json:"checkpoints"` // up to which each chain was pruned
	Problems    []Problem `json:"problems"`    // the first 100
}

// Problem is a place at which the record is not as it was written.
type Problem struct {
	Event   string `json:"event"`
	Message string `json:"message"`
}

func (v *Verification) report(id int64, format string, args ...any) {
	if v.OK = false; len(v.Problems) < 100 {
		v.Problems = append(v.Problems, Problem{idText(id), fmt.Sprintf(format, args...)})
	}
}

// Verify checks every hash chain from its checkpoint to its head, and that it passes through the given
// heads from the log. Only those show a chain that was cut short or rewritten with its hashes mended.
func (s *Store) Verify(ctx context.Context, logged []Head) (Verification, error) {
	s.flush()
	v := Verification{OK: true}
	var heads []Head
	err := s.read(ctx, func(c *session) {
		v.Checkpoints = readHeads(c, readCheckpoints)
		heads = readHeads(c, `SELECT chain, seq, head FROM chains ORDER BY chain`)
	})
	for chain := int64(1); chain <= chainCount && err == nil; chain++ {
		w := walk{Verification: &v, head: headOf(heads, chain), logged: logged}
		if !slices.Contains(heads, w.head) {
			v.report(eventID(chain, 0), "the chain's head was removed")
		}
		w.skipTo(headOf(v.Checkpoints, chain))
		for more := true; more && err == nil; {
			err = s.read(ctx, func(c *session) { more = w.step(c) })
		}
		if w.finish(); w.head.Seq > 0 {
			v.Heads = append(v.Heads, w.head)
		}
	}
	return v, err
}

func headOf(heads []Head, chain int64) Head {
	if i := slices.IndexFunc(heads, func(h Head) bool { return h.Chain == chain }); i >= 0 {
		return heads[i]
	}
	return Head{Chain: chain}
}

// A walk goes along one chain, a block at a time.
type walk struct {
	*Verification
	head   Head
	logged []Head
	seq    int64 // the last place checked
	hash   []byte
}

func (w *walk) id(seq int64) int64 { return eventID(w.head.Chain, seq) }

func (w *walk) skipTo(checkpoint Head) {
	if checkpoint.Seq > w.seq {
		hash, _ := hex.DecodeString(checkpoint.Hash) // readHeads wrote it
		w.arrive(checkpoint.Seq, hash)
	}
}

func (w *walk) arrive(seq int64, hash []byte) {
	w.seq, w.hash = seq, hash
	for _, h := range w.logged {
		if h.Chain == w.head.Chain && h.Seq == seq && h.Hash != hex.EncodeToString(hash) {
			w.report(w.id(seq), "its hash is not the logged one: the chain was rewritten at or before it")
		}
	}
}

func (w *walk) step(c *session) (more bool) {
	var next int64
	more = c.query(`SELECT id FROM events WHERE id > $1 AND id <= $2 ORDER BY id LIMIT 1`, w.id(w.seq), w.id(w.head.Seq)).one(&next)
	index := readIndex(c, next/blockSize)
	// A gateway may have pruned meanwhile.
	if w.skipTo(headOf(readHeads(c, readCheckpoints), w.head.Chain)); !more {
		w.checkBeyond(c)
		return false
	}
	var r row
	var hash []byte
	read, last := 0, min(w.id(w.head.Seq), (next/blockSize+1)*blockSize-1)
	for range c.query(`SELECT id, at, body, long_args, hash FROM events WHERE id > $1 AND id <= $2 ORDER BY id`, w.id(w.seq), last).each(&r.id, &r.at, &r.body, &r.longArgs, &hash) {
		_, seq := splitID(r.id)
		switch {
		case seq > w.seq+1 && r.id > next && read == 0:
			return true // the block's start went just now: look at the checkpoint again
		case seq > w.seq+1:
			w.missing(seq - 1)
		case !bytes.Equal(r.link(w.hash), hash):
			w.report(r.id, "it does not match its hash: it was edited or moved")
		case index != nil && !index.lists(r):
			w.report(r.id, "the index was edited, so that filters miss it")
		}
		w.Events++
		w.arrive(seq, hash)
		if read += 1 + len(r.longArgs.String); read > maxPageArgs {
			break
		}
	}
	return true
}

func (w *walk) missing(last int64) {
	if last == w.seq+1 {
		w.report(w.id(last), "it was removed")
	} else {
		w.report(w.id(w.seq+1), "it was removed, with all up to %s", idText(w.id(last)))
	}
}

// checkBeyond looks for events that the chain's head does not vouch for.
func (w *walk) checkBeyond(c *session) {
	var id int64
	if c.query(`SELECT id FROM events WHERE id > $1 + (SELECT seq FROM chains WHERE chain = $2) AND id < $3 LIMIT 1`,
		w.id(0), w.head.Chain, eventID(w.head.Chain+1, 0)).one(&id) {
		w.report(id, "it was added after the chain's head")
	}
	if c.query(`SELECT id FROM events WHERE id >= $1 AND id <= $1 + coalesce((SELECT seq FROM checkpoints WHERE chain = $2), 0) LIMIT 1`, w.id(0), w.head.Chain).one(&id) {
		w.report(id, "it stands before the chain's start or checkpoint")
	}
}

func (w *walk) finish() {
	switch {
	case w.seq < w.head.Seq:
		w.missing(w.head.Seq)
	case w.seq == w.head.Seq && hex.EncodeToString(w.hash) != w.head.Hash:
		w.report(w.id(w.seq), "its hash is not the chain's head: it was rewritten")
	}
	for _, h := range w.logged {
		if h.Chain == w.head.Chain && h.Seq > max(w.seq, w.head.Seq) {
			w.report(w.id(h.Seq), "the log names it, but the chain ends at %s: its tail was cut", idText(w.id(w.head.Seq)))
		}
	}
}

// readIndex returns a block's index, or nil if searches do not use one for it yet.
func readIndex(c *session, block int64) *blockIndex {
	var digested int64
	chain, seq := splitID(block * blockSize)
	if c.query(`SELECT seq FROM digested WHERE chain = $1`, chain).one(&digested); seq >= indexedBelow(digested) {
		return nil
	}
	x := newBlockIndex()
	c.query(`SELECT first_at, last_at FROM blocks WHERE block = $1`, block).one(&x.firstAt, &x.lastAt)
	var term int64
	var bits []byte
	for range c.query(`SELECT term, bits FROM postings WHERE block = $1`, block).each(&term, &bits) {
		copy(entry(x.postings, term)[:], bits)
	}
	return x
}

func (x *blockIndex) lists(r row) bool {
	e, err := r.event()
	for c := range e.conditions {
		if b := x.postings[c.term()]; b == nil || !b.has(r.id) {
			return false
		}
	}
	return err == nil && x.firstAt <= r.at && r.at <= x.lastAt
}
