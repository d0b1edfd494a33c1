package audit

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

type Verification struct {
	OK          bool      `json:"ok"`
	Events      int64     `json:"events"`
	Heads       []Head    `json:"heads"`
	Checkpoints []Head    `json:"checkpoints"` // how far each chain was pruned
	Problems    []Problem `json:"problems"`    // the first 100
}

// Problem describes an event that was changed, removed or inserted.
type Problem struct {
	Event   string `json:"event"`
	Message string `json:"message"`
}

// Verify checks every hash chain from its checkpoint to its head, and that the chains contain loggedHeads, which come
// from [Log.LogHeads]. Only those can reveal a chain that was cut short, or rewritten together with its hashes.
func (l *Log) Verify(ctx context.Context, loggedHeads []Head) (Verification, error) {
	l.db.Flush()
	result := Verification{OK: true}
	var heads []Head
	err := l.db.Read(ctx, func(c *database.Conn) {
		result.Checkpoints, heads = readCheckpoints(c), queryHeads(c, `head FROM chains`)
	})
	for chain := int64(1); chain <= database.ChainCount && err == nil; chain++ {
		v := verifier{result: &result, head: headOf(heads, chain), logged: loggedHeads}
		if !slices.Contains(heads, v.head) {
			v.report(0, "the chain's head was removed")
		}
		v.skipPruned(result.Checkpoints)
		for more := true; more && err == nil; {
			more, err = database.Get(ctx, l.db, v.checkNextBlock)
		}
		v.checkEnd()
		if v.head.Seq > 0 {
			result.Heads = append(result.Heads, v.head)
		}
	}
	return result, err
}

// A verifier checks one chain, a block at a time.
type verifier struct {
	result *Verification
	head   Head
	logged []Head
	seq    int64  // of the last event that was checked
	hash   []byte // of that event
}

func (v *verifier) id(seq int64) int64 { return eventID(v.head.Chain, seq) }

func (v *verifier) report(seq int64, message string) {
	v.result.OK = false
	if len(v.result.Problems) < 100 {
		v.result.Problems = append(v.result.Problems, Problem{formatID(v.id(seq)), message})
	}
}

func (v *verifier) skipPruned(checkpoints []Head) {
	if checkpoint := headOf(checkpoints, v.head.Chain); checkpoint.Seq > v.seq {
		hash, _ := hex.DecodeString(checkpoint.Hash) // queryHeads encoded it
		v.advance(checkpoint.Seq, hash)
	}
}

func (v *verifier) advance(seq int64, hash []byte) {
	v.seq, v.hash = seq, hash
	for _, h := range v.logged {
		if h.Chain == v.head.Chain && h.Seq == seq && h.Hash != hex.EncodeToString(hash) {
			v.report(seq, "its hash is not the logged one: the chain was rewritten at or before it")
		}
	}
}

func (v *verifier) checkNextBlock(c *database.Conn) (more bool) {
	const between = ` FROM events WHERE id > $1 AND id <= $2 ORDER BY id`
	var next int64
	more = c.Query(`SELECT id`+between+` LIMIT 1`, v.id(v.seq), v.id(v.head.Seq)).One(&next)
	index := readBlockIndex(c, next/blockSize)
	v.skipPruned(readCheckpoints(c)) // a gateway may be pruning
	if !more {
		v.checkOutsideChain(c)
		return false
	}
	var r row
	var hash []byte
	bytesRead, last := 0, min(v.id(v.head.Seq), (next/blockSize+1)*blockSize-1)
	rows := c.Query(`SELECT id, at, body, long_args, hash`+between, v.id(v.seq), last)
	for range rows.Each(&r.id, &r.at, &r.body, &r.longArgs, &hash) {
		switch seq := seqOf(r.id); {
		case seq > v.seq+1 && r.id > next && bytesRead == 0:
			return true // the block's first events were pruned just now, so start again from the new checkpoint
		case seq > v.seq+1:
			v.reportMissing(seq - 1)
		case !bytes.Equal(r.hash(v.hash), hash):
			v.report(seq, "it does not match its hash: it was edited or moved")
		case index != nil && !index.covers(r):
			v.report(seq, "the index was edited, so that filters miss it")
		}
		v.result.Events++
		v.advance(seqOf(r.id), hash)
		bytesRead += 1 + len(r.longArgs.String)
		if bytesRead > maxPageArgs {
			break
		}
	}
	return true
}

func (v *verifier) reportMissing(last int64) {
	if last == v.seq+1 {
		v.report(last, "it was removed")
	} else {
		v.report(v.seq+1, "it was removed, with all up to "+formatID(v.id(last)))
	}
}

// checkOutsideChain looks for events after the head or before the checkpoint, which no hash covers.
func (v *verifier) checkOutsideChain(c *database.Conn) {
	const afterHead = `SELECT id FROM events WHERE id > $1 + (SELECT seq FROM chains WHERE chain = $2) AND id < $3 LIMIT 1`
	const beforeStart = `SELECT id FROM events
		WHERE id >= $1 AND id <= $1 + coalesce((SELECT seq FROM checkpoints WHERE chain = $2), 0) LIMIT 1`
	var id int64
	if c.Query(afterHead, v.id(0), v.head.Chain, eventID(v.head.Chain+1, 0)).One(&id) {
		v.report(seqOf(id), "it was added after the chain's head")
	}
	if c.Query(beforeStart, v.id(0), v.head.Chain).One(&id) {
		v.report(seqOf(id), "it stands before the chain's start or checkpoint")
	}
}

func (v *verifier) checkEnd() {
	switch {
	case v.seq < v.head.Seq:
		v.reportMissing(v.head.Seq)
	case v.seq == v.head.Seq && hex.EncodeToString(v.hash) != v.head.Hash:
		v.report(v.seq, "its hash is not the chain's head: it was rewritten")
	}
	for _, h := range v.logged {
		if h.Chain == v.head.Chain && h.Seq > max(v.seq, v.head.Seq) {
			end := formatID(v.id(v.head.Seq))
			v.report(h.Seq, fmt.Sprintf("the log names it, but the chain ends at %s: its tail was cut", end))
		}
	}
}
