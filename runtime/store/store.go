// Package store keeps a gateway's state in SQLite or PostgreSQL: the record of
// events, the history that sequences, rates and caps read, and approvals.
//
// Start at Open. All writes go through Store.Update, which commits many callers'
// work at once (commit.go). A call costs one row, in a table with no index; what
// queries need is derived from those rows later and in bulk (digest.go).
//
// A Store is safe for concurrent use, and several processes may share one state.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

var (
	// ErrUnavailable is wrapped by every failure of the database.
	ErrUnavailable = errors.New("the state store cannot be reached")
	// ErrNoSpace is wrapped beside ErrUnavailable when the disk is full.
	ErrNoSpace = errors.New("its disk is full")
	// ErrFull is wrapped when one of the store's own bounds refuses something new.
	ErrFull = errors.New("a bound is reached")
	// ErrNotFound is wrapped when what was asked for is not there.
	ErrNotFound = errors.New("not found")
)

// patience is how long a transaction or a query may take.
const patience = 5 * time.Second

// Options are Open's settings.
type Options struct {
	Log *slog.Logger
	// MustExist refuses to create a state, for commands that only look into one.
	MustExist bool
}

// Store is an open state.
type Store struct {
	dialect *dialect
	writers *sql.DB
	readers *sql.DB // apart, so that slow queries never hold up a call
	prober  *sql.DB // apart again, so that they never pass for an outage
	log     *slog.Logger
	bounds  bounds

	health  health
	queue   queue
	counts  counts
	leases  leases
	recent  recent
	hashers sync.Pool

	digesting sync.Mutex
	digestDue chan struct{} // tells Maintain that there is much to digest

	maintained  atomic.Bool
	loggedHeads atomic.Pointer[[]Head]
	erased      atomic.Bool // since the last tidy
}

// defaultDir returns the user's state directory for mcpfw.
func defaultDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "mcpfw"), nil
	}
	if runtime.GOOS == "windows" {
		dir, err := os.UserCacheDir() // %LocalAppData%
		return filepath.Join(dir, "mcpfw"), err
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "mcpfw"), err
}

// Open opens a directory or a postgres:// URL, and the user's state directory if state is
// empty. It creates or upgrades the schema as needed.
func Open(ctx context.Context, state string, options Options) (*Store, error) {
	s := &Store{log: options.Log, bounds: defaultBounds, digestDue: make(chan struct{}, 1)}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	var err error
	switch scheme, _, isURL := strings.Cut(state, "://"); {
	case !isURL:
		err = s.openSQLite(state, options.MustExist)
	case strings.EqualFold(scheme, "postgres") || strings.EqualFold(scheme, "postgresql"):
		err = s.openPostgres(strings.ToLower(scheme) + state[len(scheme):])
	default:
		err = fmt.Errorf("%s:// is not supported: give a directory or a postgres:// URL", scheme)
	}
	if err != nil {
		return nil, fmt.Errorf("open the state: %w", err)
	}
	if err = s.migrate(ctx, migrations, options.MustExist); err == nil {
		err = s.loadHashKey(ctx)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("open the state: %w", err)
	}
	return s, nil
}

// Close commits what is queued and closes the database.
func (s *Store) Close() error {
	if s.queue.close(); s.maintained.Load() {
		s.logHeads(context.Background())
	}
	s.tidy()
	return errors.Join(s.prober.Close(), s.readers.Close(), s.writers.Close())
}
