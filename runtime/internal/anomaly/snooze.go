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

func (a Anomaly) matches(r SnoozeRule) bool {
	return cmp.Or(r.Kind, a.Kind) == a.Kind && cmp.Or(r.Caller, a.Caller) == a.Caller && cmp.Or(r.Tool, a.Tool) == a.Tool
}

// Snooze keeps anomalies out of reports, for at most a week, and returns when the snooze ends.
func Snooze(ctx context.Context, st *store.Store, rule SnoozeRule, now time.Time) (until time.Time, err error) {
	kinds := []string{string(RateSpike), string(BurnSpike), string(RetryLoop), string(NovelPath)}
	if rule.Kind != "" && !slices.Contains(kinds, string(rule.Kind)) {
		hint := spell.Hint(string(rule.Kind), kinds)
		return time.Time{}, fmt.Errorf("kind %q is not rate_spike, burn_spike, retry_loop or novel_path%s", rule.Kind, hint)
	}
	if rule.For < 0 || time.Duration(rule.For) > week {
		return time.Time{}, fmt.Errorf("a snooze lasts at most 7d, not %s", rule.For)
	}
	value, err := json.Marshal(rule)
	if err != nil {
		return time.Time{}, err
	}
	until = now.Add(time.Duration(rule.For)).UTC()
	key := fmt.Sprintf("%q", []string{string(rule.Kind), rule.Caller, rule.Tool})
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
