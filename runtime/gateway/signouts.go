package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/runtime/store"
)

const signOutNotes = "signout"

// signOuts implements auth.SignOuts.
type signOuts struct{ store *store.Store }

func (s signOuts) Add(ctx context.Context, caller, ticket string, until time.Time) error {
	return s.store.Keep(ctx, store.Note{Owner: caller, Kind: signOutNotes, Key: ticket, Expires: until})
}

func (s signOuts) Has(ctx context.Context, caller, ticket string) (bool, error) {
	_, err := s.store.Note(ctx, caller, signOutNotes, ticket)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
