package replay

import (
	"maps"
	"time"

	"github.com/mcpfw/mcpfw/runtime/engine"
)

// Trust is an [engine.TrustStore] in memory. Its zero value is empty.
type Trust struct {
	records map[engine.Key]trustRecord
	counts  map[trustGroup]int
}

type trustRecord struct {
	expires time.Time
	group   trustGroup
}

// trustGroup names the records that share a bound.
type trustGroup struct {
	subject  string
	overflow engine.Key
	isPast   bool
}

// Has never fails.
func (t *Trust) Has(keys []engine.Key, now time.Time) ([]bool, error) {
	has := make([]bool, len(keys))
	for i, key := range keys {
		has[i] = t.records[key].expires.After(now)
	}
	return has, nil
}

// Add stores records of a subject, within the bounds that [engine.TrustRecord] gives.
func (t *Trust) Add(subject string, records []engine.TrustRecord, now time.Time) {
	if t.records == nil && len(records) > 0 {
		t.records, t.counts = map[engine.Key]trustRecord{}, map[trustGroup]int{}
	}
	isPruned := false
	for _, r := range records {
		group, limit := trustGroup{subject, r.Overflow, r.IsPast}, engine.MaxSent
		if r.Overflow == (engine.Key{}) && !r.IsPast {
			limit = engine.MaxTrusted
		}
		if t.counts[group] >= limit && !isPruned {
			t.prune(now)
			isPruned = true
		}
		if _, isKept := t.records[r.Key]; isKept || t.counts[group] < limit {
			t.put(r.Key, trustRecord{r.Expires, group})
		} else if r.Overflow != (engine.Key{}) {
			t.put(r.Overflow, trustRecord{r.Expires, group})
		}
	}
}

func (t *Trust) put(key engine.Key, r trustRecord) {
	old, isKept := t.records[key]
	if !isKept {
		t.counts[r.group]++
	}
	if r.expires.After(old.expires) {
		t.records[key] = r
	}
}

func (t *Trust) prune(now time.Time) {
	maps.DeleteFunc(t.records, func(_ engine.Key, r trustRecord) bool {
		if !r.expires.After(now) {
			t.counts[r.group]--
		}
		return !r.expires.After(now)
	})
}
