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

const muteNotes = "snooze"

// Mute says which anomalies to leave out, and for how long. An empty field is any.
type Mute struct {
	Kind   Kind          `json:"kind,omitempty"`
	Caller string        `json:"caller,omitempty"`
	Tool   string        `json:"tool,omitempty"`
	For    lang.Duration `json:"for"` // 0 ends an earlier snooze of the same
}

func (a Anomaly) mutedBy(m Mute) bool {
	return cmp.Or(m.Kind, a.Kind) == a.Kind && cmp.Or(m.Caller, a.Caller) == a.Caller && cmp.Or(m.Tool, a.Tool) == a.Tool
}

// Snooze keeps anomalies out of reports, for at most a week, and returns until when.
func Snooze(ctx context.Context, st *store.Store, m Mute, now time.Time) (until time.Time, err error) {
	kinds := []string{string(RateSpike), string(BurnSpike), string(RetryLoop), string(NovelPath)}
	if m.Kind != "" && !slices.Contains(kinds, string(m.Kind)) {
		return time.Time{}, fmt.Errorf("kind %q is not rate_spike, burn_spike, retry_loop or novel_path%s", m.Kind, spell.Hint(string(m.Kind), kinds))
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
	return until, st.Notes.Put(ctx, notes.Note{Kind: muteNotes, Key: key, Value: value, Expires: until})
}

func readMutes(ctx context.Context, st *store.Store) ([]Mute, error) {
	notes, err := st.Notes.List(ctx, "", muteNotes)
	mutes := make([]Mute, len(notes))
	for i, note := range notes {
		err = cmp.Or(err, json.Unmarshal(note.Value, &mutes[i]))
	}
	return mutes, err
}
