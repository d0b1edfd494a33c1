package anomaly

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

const noteKind = "snooze"

// SnoozeRule says which anomalies to hide, and for how long. An empty field matches every value.
type SnoozeRule struct {
	Kind   Kind          `json:"kind,omitempty"`
	Caller string        `json:"caller,omitempty"`
	Tool   string        `json:"tool,omitempty"`
	For    lang.Duration `json:"for"` // 0 ends an earlier snooze with the same fields
}

func (a Anomaly) matches(m SnoozeRule) bool {
	return cmp.Or(m.Kind, a.Kind) == a.Kind && cmp.Or(m.Caller, a.Caller) == a.Caller && cmp.Or(m.Tool, a.Tool) == a.Tool
}

// Snooze keeps anomalies out of reports, for at most a week, and returns when the snooze ends.
func Snooze(ctx context.Context, st *store.Store, m SnoozeRule, now time.Time) (until time.Time, err error) {
	kinds := []string{string(RateSpike), string(BurnSpike), string(RetryLoop), string(NovelPath)}
	if m.Kind != "" && !slices.Contains(kinds, string(m.Kind)) {
		hint := spell.Hint(string(m.Kind), kinds)
		return time.Time{}, fmt.Errorf("kind %q is not rate_spike, burn_spike, retry_loop or novel_path%s", m.Kind, hint)
	}
	if m.For < 0 || time.Duration(m.For) > week {
		return time.Time{}, fmt.Errorf("a snooze lasts at most 7d, not %s", m.For)
	}
	value, err := json.Marshal(m)
	if err != nil {
		return time.Time{}, err
	}
	until = now.Add(time.Duration(m.For)).UTC()
	key := fmt.Sprintf("%q", []string{string(m.Kind), m.Caller, m.Tool})
	return until, st.Notes.Put(ctx, notes.Note{Kind: noteKind, Key: key, Value: value, Expires: until})
}

func activeSnoozes(ctx context.Context, st *store.Store) ([]SnoozeRule, error) {
	stored, err := st.Notes.List(ctx, "", noteKind)
	snoozes := make([]SnoozeRule, len(stored))
	for i, note := range stored {
		err = cmp.Or(err, json.Unmarshal(note.Value, &snoozes[i]))
	}
	return snoozes, err
}
