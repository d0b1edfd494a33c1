package store

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
)

// A client ends its stdio gateway whenever it likes, and a rotated token has no other copy.
func TestCloseWaitsForARefresh(t *testing.T) {
	state, id, closed := t.TempDir(), tokens.ID{Kind: "grant"}, make(chan struct{})
	s := must.Get(Open(t.Context(), state, Options{}))
	_, err := s.Tokens.Update(t.Context(), id, func(context.Context, *tokens.Record) (*tokens.Record, error) {
		go func() {
			defer close(closed)
			s.Close()
		}()
		select {
		case <-closed:
			return nil, errors.New("Close did not wait")
		case <-time.After(200 * time.Millisecond):
			return &tokens.Record{Secret: []byte("rotated")}, nil
		}
	})
	<-closed
	must.Succeed(t, err)
	s = must.Get(Open(t.Context(), state, Options{}))
	defer s.Close()
	must.Get(s.Tokens.Get(t.Context(), id))
}
