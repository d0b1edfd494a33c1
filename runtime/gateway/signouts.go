package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

const signOutNotes = "signout"

// signOuts implements auth.SignOuts.
type signOuts struct{ store *store.Store }

func (s signOuts) Add(ctx context.Context, caller, ticket string, until time.Time) error {
	return s.store.Notes.Put(ctx, notes.Note{Owner: caller, Kind: signOutNotes, Key: ticket, Expires: until})
}

func (s signOuts) Has(ctx context.Context, caller, ticket string) (bool, error) {
	_, err := s.store.Notes.Get(ctx, caller, signOutNotes, ticket)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
