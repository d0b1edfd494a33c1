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
		for more := true; more && err == nil && v.seq < v.head.Seq; {
			more, err = v.checkNextBlock(ctx, l.db)
		}
		if err == nil {
			err = l.db.Read(ctx, v.checkOutsideChain)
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
	hash   []byte // of that event; nil before the first
	// lost means that `hash` is unknown until the end of the segment, in which an event did not match its hash.
	lost bool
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
	v.seq, v.hash, v.lost = seq, hash, len(hash) == checkSize
	for _, h := range v.logged {
		if h.Chain == v.head.Chain && h.Seq == seq && h.Hash != hex.EncodeToString(hash) {
			v.report(seq, "its hash is not the logged one: the chain was rewritten at or before it")
		}
	}
}

// checkNextBlock checks the rest of the block that has the chain's next event, and reports whether there was one.
func (v *verifier) checkNextBlock(ctx context.Context, db *database.DB) (more bool, err error) {
	before, result := *v, *v.result
	var rows []row
	var index *blockIndex
	var next int64
	err = db.Read(ctx, func(c *database.Conn) {
		c.Query(`SELECT min(id) FROM (SELECT min(id) AS id FROM segments WHERE id > $1
			UNION ALL SELECT min(id) FROM single_events WHERE id > $1 UNION ALL SELECT $2) AS ids`,
			v.id(v.seq), v.id(v.head.Seq)).One(&next)
		index = readBlockIndex(c, next/blockSize)
		rows = readRange(c, max(v.id(v.seq+1), next/blockSize*blockSize), min(v.id(v.head.Seq), endOfBlock(next)))
	})
	if err != nil {
		return false, err
	}
	for _, r := range rows {
		var longArgs string
		if r.hasLongArgs {
			longArgs, err = database.Get(ctx, db, r.readLongArgs)
		}
		if err != nil {
			return false, err
		}
		v.check(r, longArgs, index)
	}
	checkpoints, err := database.Get(ctx, db, readCheckpoints)
	if headOf(checkpoints, v.head.Chain).Seq > before.seq { // a gateway has pruned meanwhile, so go on from there
		*v, *v.result = before, result
		v.skipPruned(checkpoints)
		return true, err
	}
	return len(rows) > 0, err
}

func (v *verifier) check(r row, longArgs string, index *blockIndex) {
	seq, hash := seqOf(r.id), r.computeHash(v.hash, longArgs)
	matches := len(r.hash) >= checkSize && bytes.HasPrefix(hash, r.hash) && (len(r.hash) == len(hash) || !isJSON(r.body))
	switch {
	case seq <= v.seq:
		v.report(seq, "it is stored twice: one was inserted")
		return
	case r.damaged && seq > v.seq+1:
		v.report(v.seq+1, "it cannot be read, nor can any up to "+formatID(r.id)+": they were edited or moved")
	case seq > v.seq+1:
		v.reportMissing(seq - 1)
	case v.lost:
	case r.damaged || !matches:
		v.report(seq, "it does not match its hash: it was edited or moved")
	case index != nil && !index.covers(r):
		v.report(seq, "the index was edited, so that filters miss it")
	}
	if !matches {
		hash = r.hash
	}
	v.result.Events++
	v.advance(seq, hash)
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
	const afterHead = ` WHERE id > $1 + (SELECT seq FROM chains WHERE chain = $2) AND id < $3`
	const beforeStart = ` WHERE id >= $1 AND id <= $1 + coalesce((SELECT seq FROM checkpoints WHERE chain = $2), 0)`
	const segments, singles = `SELECT id FROM segments`, ` UNION ALL SELECT id FROM single_events`
	var id int64
	found := c.Query(segments+afterHead+singles+afterHead+` UNION ALL `+segments+beforeStart+singles+beforeStart+` LIMIT 1`,
		v.id(0), v.head.Chain, eventID(v.head.Chain+1, 0)).One(&id)
	if !found && v.head.Seq > 0 { // a later segment can begin before the checkpoint too
		last := v.id(headOf(readCheckpoints(c), v.head.Chain).Seq)
		r, before := database.First(readRange(c, last/blockSize*blockSize, last))
		id, found = r.id, before
	}
	if found && seqOf(id) > v.head.Seq {
		v.report(seqOf(id), "it was added after the chain's head")
	} else if found {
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
