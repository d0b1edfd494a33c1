package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

var errClosed = fmt.Errorf("%w: it is closed", ErrUnavailable)

// Lock names something that one transaction at a time may work on: a history, a call.
type Lock [16]byte

func lockOf(parts ...string) Lock {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return Lock(sum[:])
}

// Scope says what an update works on.
type Scope struct {
	// Lane is usually the caller. Updates in different lanes wait for each other only if they share a lock.
	Lane  string
	Locks []Lock
}

// Tx is a transaction that several updates share, one after another. After a
// failure of the database its methods do nothing and return zero values, and
// every update in it fails.
type Tx struct {
	*session
	store     *Store
	entries   []Entry
	appended  []row
	histories map[Lock]*history
	hasNotes  map[[2]string]bool
	erased    bool
	durable   bool
}

// Durable asks that the commit survive a power cut, not only the end of the process.
func (tx *Tx) Durable() { tx.durable = true }

// Update runs work in a transaction, on another goroutine, and returns once that
// is committed. An error of work's own is returned, and undoes nothing: check
// first, then write. Update gives up by itself, so ctx is only looked at first.
func (s *Store) Update(ctx context.Context, scope Scope, work func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.submit(&job{scope: scope, work: work}, false)
}

func (s *Store) commit(l *lane, group []*job) error {
	var locks []Lock
	for _, j := range group {
		locks = append(locks, j.scope.Locks...)
	}
	if err := s.reachable(); err != nil {
		return err
	}
	ctx := context.Background()
	if !s.dialect.oneWriter {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
		defer l.hangUp()
	}
	err := s.begin(ctx, l)
	if err != nil && !s.dialect.oneWriter && ctx.Err() == nil {
		// The connection may date from before a restart of the server. Nothing was done on it yet.
		if s.health.suspect.Store(true); s.reachable() == nil {
			err = s.begin(ctx, l)
		}
	}
	if err != nil {
		return s.failed(err)
	}
	tx := &Tx{session: l.writer, store: s, entries: make([]Entry, 0, len(group))}
	s.lock(tx.session, locks)
	for _, j := range group {
		tx.run(j)
	}
	tx.appendEntries()
	if s.dialect.commit(tx.session, tx.durable); tx.err != nil {
		l.hangUp()
		return s.failed(tx.err)
	}
	if s.maintained.Load() && s.recent.add(tx.appended) {
		signal(s.digestDue)
	}
	if tx.erased {
		s.erased.Store(true)
	}
	return nil
}

func (s *Store) begin(ctx context.Context, l *lane) error {
	if l.writer == nil {
		conn, err := s.writers.Conn(ctx)
		if err != nil {
			return err
		}
		if l.writer = (&session{ctx: ctx, conn: conn}); s.dialect.oneWriter {
			l.writer.prepared = map[string]*sql.Stmt{}
		}
	}
	s.dialect.begin(l.writer)
	err := l.writer.err
	if err != nil {
		l.hangUp()
	}
	return err
}

// lock takes locks in one order for everybody, so that transactions cannot deadlock.
func (s *Store) lock(c *session, locks []Lock) {
	if s.dialect.oneWriter || len(locks) == 0 {
		return
	}
	ns := make([]int64, len(locks))
	for i, l := range locks {
		ns[i] = int64(binary.BigEndian.Uint64(l[:]))
	}
	slices.Sort(ns)
	c.exec(s.dialect.lock, slices.Compact(ns))
}

// run turns a panic into a failed transaction, as net/http would have turned it into a failed request.
func (tx *Tx) run(j *job) {
	defer func() {
		if p := recover(); p != nil {
			tx.fail(fmt.Errorf("internal error: %v", p))
		}
	}()
	if j.work != nil && tx.err == nil {
		j.err = j.work(tx)
	}
}
