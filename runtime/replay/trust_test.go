package replay

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/runtime/engine"
)

func TestAFullTrustStoreTrustsLess(t *testing.T) {
	key := func(n int) (k engine.Key) {
		binary.BigEndian.PutUint32(k[:], uint32(n))
		return k
	}
	for limit, overflow := range map[int]engine.Key{engine.MaxTrusted: {}, engine.MaxSent: {15: 1}} {
		var store Trust
		add := func(subject string, from, to int, now time.Time) {
			var records []engine.TrustRecord
			for n := from; n <= to; n++ {
				records = append(records, engine.TrustRecord{Key: key(n), Expires: now.Add(time.Hour), Overflow: overflow})
			}
			store.Add(subject, records, now)
		}
		add("a", 1, limit+1, DefaultStart)
		add("b", limit+2, limit+2, DefaultStart)
		has, _ := store.Has([]engine.Key{key(limit), key(limit + 1), key(limit + 2), overflow}, DefaultStart)
		if want := fmt.Sprint([]bool{true, false, true, limit == engine.MaxSent}); fmt.Sprint(has) != want {
			t.Errorf("at %d records, the store has %v, want %s", limit, has, want)
		}
		later := DefaultStart.Add(time.Hour)
		add("a", limit+1, limit+1, later)
		if has, _ = store.Has([]engine.Key{key(1), key(limit + 1)}, later); has[0] || !has[1] {
			t.Errorf("after %d records have expired, the store has %v", limit, has)
		}
	}
}

func TestPastTrustLeavesRoomForNewTrust(t *testing.T) {
	records := make([]engine.TrustRecord, engine.MaxTrusted+1)
	for n := range records {
		binary.BigEndian.PutUint32(records[n].Key[:], uint32(n))
		records[n].Expires, records[n].IsPast = DefaultStart.Add(30*24*time.Hour), true
	}
	brief := &records[engine.MaxTrusted]
	brief.Expires, brief.IsPast = DefaultStart.Add(time.Hour), false
	var store Trust
	store.Add("a", records, DefaultStart)
	if has, _ := store.Has([]engine.Key{brief.Key}, DefaultStart); !has[0] {
		t.Error("there is no room for new trust")
	}
}
