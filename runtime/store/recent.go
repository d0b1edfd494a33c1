package store

import (
	"slices"
	"sync"
)

// recent holds the gists of the rows that this process has just committed, which saves digesting from reading and decoding them.
type recent struct {
	mu     sync.Mutex
	chains map[int64][]row // each without a gap
}

// add takes the rows of one commit, and reports whether it is time for a step of digesting.
func (rs *recent) add(rows []row) (due bool) {
	const most = 2 * digestStep
	if len(rows) == 0 {
		return false
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	chain, _ := splitID(rows[0].id)
	kept := rs.chains[chain]
	if n := len(kept); n > 0 && (kept[n-1].id+1 != rows[0].id || n > most) {
		kept = nil
	}
	for _, r := range rows {
		if kept = append(kept, r); len(r.body) > 2<<10 { // the gist shares the body's memory
			kept = nil
		}
	}
	if rs.chains == nil {
		rs.chains = map[int64][]row{}
	}
	rs.chains[chain] = kept
	return rows[0].id/digestStep != (rows[len(rows)-1].id+1)/digestStep
}

// read is readRows, from memory if all of them are there. Callers must not change what it returns.
func (rs *recent) read(c *session, chain, first, last int64) []row {
	rs.mu.Lock()
	kept := rs.chains[chain]
	rs.mu.Unlock()
	if from, to := eventID(chain, first), eventID(chain, last); len(kept) > 0 && kept[0].id <= from && from <= to+1 && to <= kept[len(kept)-1].id {
		return slices.Clip(kept[from-kept[0].id : to+1-kept[0].id])
	}
	return readRows(c, chain, first, last)
}

// forget drops the rows that are digested and indexed.
func (rs *recent) forget(chains []progress) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, p := range chains {
		if kept := rs.chains[p.chain]; len(kept) > 0 {
			done := min(max(0, eventID(p.chain, indexedBelow(p.digested))-kept[0].id), int64(len(kept)))
			rs.chains[p.chain] = slices.Clone(kept[done:])
		}
	}
}
