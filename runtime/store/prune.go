package store

import (
	"context"
	"encoding/hex"
	"time"
)

const readCheckpoints = `SELECT chain, seq, hash FROM checkpoints ORDER BY chain`

// prune deletes the events before a time and returns their number. Each chain
// keeps a checkpoint, from which Verify goes on. Roll-ups and ended approvals go
// once all of them is that old; history is not touched.
func (s *Store) prune(ctx context.Context, before time.Time) (pruned int64, err error) {
	if err := s.catchUp(ctx); err != nil {
		return 0, err
	}
	var chains []progress
	if err := s.read(ctx, func(c *session) { chains = readProgress(c) }); err != nil {
		return 0, err
	}
	for _, p := range chains {
		n, err := s.pruneChain(ctx, p, nanos(before))
		if pruned += n; err != nil {
			return pruned, err
		}
	}
	// Anomalies need their baseline, however short the retention.
	baseline := min(nanos(before), nanos(time.Now().AddDate(0, 0, -23)))
	for _, old := range []struct {
		table, key, condition string
		before                int64
	}{
		{"run_terms", "term, run", "run IN (SELECT id FROM runs WHERE grouped_by IN ('run', 'conversation') AND last_at < $1)", nanos(before)},
		{"runs", "id", "grouped_by IN ('run', 'conversation') AND last_at < $1", nanos(before)},
		{"minutes", "at", "at < $1", nanos(before.Add(-time.Minute))},
		{"shadows", "policy, rule, would, tool, at", "last_at < $1", nanos(before)},
		{"streaks", "first_at, caller, run, tool", "last_at < $1", nanos(before)},
		{"approvals", "id", "state IN ('rejected', 'expired', 'used') AND expires < $1", nanos(before)},
		{"tools", "caller, tool", "last_at < $1", baseline},
		{"hours", "at, caller, tool", "at < $1", baseline},
		{"steps", "caller, from_tool, tool", "last_at < $1", baseline},
	} {
		if err := s.deleteAll(ctx, old.table, old.key, old.condition, old.before); err != nil {
			return pruned, err
		}
	}
	return pruned, nil
}

// pruneChain cuts from the start only, and stops at the first event that is to stay.
func (s *Store) pruneChain(ctx context.Context, p progress, before int64) (pruned int64, err error) {
	var checkpoint Head
	for n := int64(blockSize); n == blockSize && err == nil; pruned += n {
		n = 0
		err = s.Update(ctx, Scope{Lane: upkeepLane, Locks: []Lock{digestLock}}, func(tx *Tx) error {
			from := eventID(p.chain, seqOf(readHeads(tx.session, readCheckpoints), p.chain))
			var id, at, last int64
			var hash, lastHash []byte
			for range tx.query(`SELECT id, at, hash FROM events WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3`, from, eventID(p.chain, p.digested), blockSize).each(&id, &at, &hash) {
				if at >= before {
					break
				}
				last, lastHash = id, hash
			}
			if last == 0 {
				return nil
			}
			_, seq := splitID(last)
			n = tx.exec(`DELETE FROM events WHERE id > $1 AND id <= $2`, from, last)
			tx.exec(`DELETE FROM postings WHERE block >= $1 AND block < $2`, from/blockSize, (last+1)/blockSize)
			tx.exec(`DELETE FROM blocks WHERE block >= $1 AND block < $2`, from/blockSize, (last+1)/blockSize)
			tx.exec(`INSERT INTO checkpoints (chain, seq, hash) VALUES ($1, $2, $3) ON CONFLICT (chain) DO UPDATE SET seq = $2, hash = $3`, p.chain, seq, lastHash)
			checkpoint = Head{p.chain, seq, hex.EncodeToString(lastHash)}
			return nil
		})
	}
	if pruned > 0 && err == nil {
		s.log.Info("pruned events", "events", pruned, "checkpoint", checkpoint.String())
	}
	return pruned, err
}
