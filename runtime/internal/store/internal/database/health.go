package database

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

type health struct {
	needsProbe atomic.Bool // PostgreSQL failed lately, so probe it before sending more work
	writesFail atomic.Bool // the last commit failed
	probes     singleflight.Group
}

// probeTimeout is how long a call waits to learn whether a failed database is back.
const probeTimeout = 500 * time.Millisecond

// unavailable records a failure of the database, and wraps it in ErrUnavailable.
func (db *DB) unavailable(err error) error {
	db.health.needsProbe.Store(!db.Dialect.singleWriter)
	if db.Dialect.isDiskFull(err) {
		return fmt.Errorf("%w: %w: %w", ErrUnavailable, ErrNoSpace, err)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// checkReachable fails fast during an outage. Callers share one probe, so that they do not each wait for a time-out.
func (db *DB) checkReachable() error {
	if !db.health.needsProbe.Load() {
		return nil
	}
	probe := db.health.probes.DoChan("", func() (any, error) {
		// Close the idle connections, which may have died with the server.
		db.writers.SetMaxIdleConns(0)
		db.readers.SetMaxIdleConns(0)
		limitPool(db.writers, writerConns)
		limitPool(db.readers, readerConns)
		ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
		defer cancel()
		err := db.prober.PingContext(ctx)
		db.health.needsProbe.Store(err != nil)
		return nil, err
	})
	select {
	case result := <-probe:
		if result.Err != nil {
			return fmt.Errorf("%w: %w", ErrUnavailable, result.Err)
		}
		return nil
	case <-time.After(probeTimeout):
		return fmt.Errorf("%w: the database does not answer", ErrUnavailable)
	}
}

// recordWrite records whether a commit failed. In a gateway, it also logs the start and the end of an outage.
func (db *DB) recordWrite(err error) {
	wasFailing, logs := db.health.writesFail.Swap(err != nil), db.RunsMaintenance.Load()
	if logs && err != nil && !wasFailing {
		db.Log.Error("calls are denied until the state store works again", "error", err)
	} else if logs && err == nil && wasFailing {
		db.Log.Info("the state store works again")
	}
}

func (db *DB) WritesFail() bool { return db.health.writesFail.Load() }

// Ping checks that the database can be read.
func (db *DB) Ping(ctx context.Context) error {
	return db.readFrom(ctx, db.prober, func(c *Conn) { c.Query(`SELECT version FROM schema_version`).One(new(int)) })
}
