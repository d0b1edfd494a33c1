package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

type health struct {
	needsProbe atomic.Bool           // PostgreSQL failed lately, so probe it before sending more work
	writesFail atomic.Bool           // the last commit failed
	lost       atomic.Pointer[error] // set for good once stored data is found to be gone
	probes     singleflight.Group
}

// probeTimeout is how long a call waits to learn whether a failed database is back.
const probeTimeout = 500 * time.Millisecond

// unavailable records a failure of the database, and wraps it in ErrUnavailable.
func (db *DB) unavailable(err error) error {
	db.health.needsProbe.Store(!db.Dialect.singleWriter)
	if cause := db.files.checkPresent(); errors.Is(cause, ErrLost) {
		err = cause // SQLite reports only the symptom, such as an I/O error
	}
	if db.Dialect.isLoss(err) && (db.id != "" || db.Dialect.singleWriter) { // at the start, a URL may just be wrong
		err = fmt.Errorf("%w: %w", ErrLost, err)
	} else if db.Dialect.isDiskFull(err) {
		err = fmt.Errorf("%w: %w", ErrNoSpace, err)
	}
	err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	// To carry on with whatever takes the state's place would reset every limit, so only a restart ends a loss.
	if errors.Is(err, ErrLost) && db.health.lost.CompareAndSwap(nil, &err) {
		db.files.distrust()
		if db.RunsMaintenance.Load() {
			db.Log.Error("the state is lost: calls are denied until the gateway is restarted, on a backup or a new state",
				"error", err)
		}
	}
	return err
}

// checkReachable fails fast during an outage. Callers share one probe, so that they do not each wait for a time-out.
func (db *DB) checkReachable() error {
	if lost := db.health.lost.Load(); lost != nil {
		return *lost
	}
	if !db.health.needsProbe.Load() {
		return nil
	}
	probe := db.health.probes.DoChan("", func() (any, error) {
		db.pool.closeIdle() // they may have died with the server
		ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
		defer cancel()
		c := db.pool.connect(ctx, probing)
		defer c.release()
		c.execScript(`SELECT 1`)
		if c.err != nil {
			return nil, db.unavailable(c.err)
		}
		db.health.needsProbe.Store(false)
		return nil, nil
	})
	select {
	case result := <-probe:
		return result.Err
	case <-time.After(probeTimeout):
		return fmt.Errorf("%w: the database does not answer", ErrUnavailable)
	}
}

// recordWrite records whether a commit failed. In a gateway, it also logs the start and the end of an outage.
func (db *DB) recordWrite(err error) {
	wasFailing, logs := db.health.writesFail.Swap(err != nil), db.RunsMaintenance.Load()
	if logs && err != nil && !wasFailing && !errors.Is(err, ErrLost) {
		db.Log.Error("calls are denied until the state store works again", "error", err)
	} else if logs && err == nil && wasFailing {
		db.Log.Info("the state store works again")
	}
}

// WritesFail reports whether the last commit failed, or the state is lost.
func (db *DB) WritesFail() bool { return db.health.writesFail.Load() || db.health.lost.Load() != nil }

// Ping checks that the database can be read, and still has this state.
func (db *DB) Ping(ctx context.Context) error {
	err := db.read(ctx, probing, func(c *Conn) { db.checkID(c, readStamp(c).id) })
	if db.files.changed() {
		return cmp.Or(db.Write(ctx, Scope{}, func(*Tx) {}), err) // the files can be examined only under the write lock
	}
	return err
}
