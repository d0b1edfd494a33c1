package judge

import (
	"context"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/runtime/store"
)

const (
	turnNotes = "turn"
	turnLife  = 24 * time.Hour
)

// KeepTurn keeps, for a day, what the relay must know when a caller goes on
// with a conversation whose history the provider holds.
func (j *Judge) KeepTurn(ctx context.Context, caller, key string, value []byte) error {
	return j.store.Keep(ctx, store.Note{Owner: caller, Kind: turnNotes, Key: key, Value: value, Expires: time.Now().Add(turnLife)})
}

// Turn returns what KeepTurn kept, or nil.
func (j *Judge) Turn(ctx context.Context, caller, key string) ([]byte, error) {
	note, err := j.store.Note(ctx, caller, turnNotes, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return note.Value, err
}
