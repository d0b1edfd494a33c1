// Package store keeps a gateway's state in SQLite or PostgreSQL. Start at [Open]. A [Store] has several parts, such as
// the audit log and the counters; each is a subpackage, and all share one database. [Store.Update] writes to several
// parts in one transaction. For speed, concurrent updates share that transaction and its commit.
package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/counters"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/internal/store/ratelimit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/retention"
	"github.com/mcpfw/mcpfw/runtime/internal/store/ruleset"
	"github.com/mcpfw/mcpfw/runtime/internal/store/secrets"
	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
	"github.com/mcpfw/mcpfw/runtime/internal/store/trust"
)

// Errors from the store's parts wrap these.
var (
	ErrUnavailable = database.ErrUnavailable // any failure of the database
	ErrNoSpace     = database.ErrNoSpace     // the disk is full; the error wraps ErrUnavailable too
	ErrLost        = database.ErrLost        // stored data is gone; the error wraps ErrUnavailable too, and lasts until Close
	ErrNotFound    = database.ErrNotFound
)

type (
	// Lock names something that only one transaction at a time may work on, such as a counter or a call.
	Lock = database.Lock
	// Scope names the locks that an update needs, and the queue in which it waits: usually one for each caller.
	Scope = database.Scope
	// Options are those of [Open].
	Options = database.Options
)

// Store is an open state. It and its parts are safe for concurrent use, and several processes may share one state.
type Store struct {
	Audit     *audit.Log
	Analytics *analytics.Store
	Counters  *counters.Store
	RateLimit *ratelimit.Limiter
	Approvals *approvals.Store
	Notes     *notes.Store
	Secrets   *secrets.Store
	Tokens    *tokens.Store
	Trust     *trust.Store
	Rules     *ruleset.Store
	Retention *retention.Store

	db *database.DB
}

// Dir returns the directory that `state` names, as for [Open], or "" if it is a URL.
func Dir(state string) (string, error) {
	if strings.Contains(state, "://") {
		return "", nil
	}
	return database.ResolveDir(state)
}

// Open opens the database that `state` names: a directory, a postgres:// URL or, if empty, the user's state directory.
// It creates or upgrades the schema as needed.
func Open(ctx context.Context, state string, options Options) (*Store, error) {
	db, err := database.Open(ctx, state, options)
	if err != nil {
		return nil, fmt.Errorf("open the state: %w", err)
	}
	s := &Store{db: db, Audit: audit.New(db, analytics.Aggregate), Notes: notes.New(db)}
	s.Counters, s.RateLimit, s.Analytics = counters.New(db), ratelimit.New(db), analytics.New(db, s.Audit)
	s.Approvals, s.Rules = approvals.New(db, s.Audit, s.Notes), ruleset.New(db, s.Audit)
	s.Retention, s.Tokens = retention.New(db, s.Audit), tokens.New(db)
	s.Secrets, err = secrets.Open(ctx, db)
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("open the state: %w", err)
	}
	s.Trust = trust.New(db, s.Secrets)
	return s, nil
}

// Close commits what is queued and closes the database.
func (s *Store) Close() error {
	s.Tokens.Close()
	s.db.StopWrites()
	if s.db.RunsMaintenance.Load() {
		s.Audit.LogHeads(context.Background())
	}
	return s.db.Close()
}

// Tx gives access to the store's parts within one transaction. It is valid only inside [Store.Update]'s callback. If
// the database fails, the parts do nothing and return zero values, and Update returns the failure.
type Tx struct {
	Audit     *audit.Tx
	Counters  *counters.Tx
	Approvals approvals.Tx
	Notes     *notes.Tx
	Trust     trust.Tx

	shared *database.Tx
}

// Update calls fn in a transaction, on another goroutine, and waits until it is on disk. Other updates share the
// transaction, so an error from fn is returned but rolls nothing back: fn must do its checks before it writes. Update
// has its own time-out, and checks ctx only before it starts.
func (s *Store) Update(ctx context.Context, scope Scope, fn func(*Tx) error) error {
	return s.db.Update(ctx, scope, func(tx *database.Tx) error {
		return fn(&Tx{s.Audit.In(tx), s.Counters.In(tx), s.Approvals.In(tx), s.Notes.In(tx), s.Trust.In(tx), tx})
	})
}

// Ping checks that calls can be recorded.
func (s *Store) Ping(ctx context.Context) error {
	if s.db.WritesFail() {
		// Write something large: a full disk can still be read, and may have room for one small row.
		return s.Notes.Put(ctx, notes.Note{Kind: "ping", Value: make([]byte, 64<<10), Expires: time.Now()})
	}
	return s.db.Ping(ctx)
}
