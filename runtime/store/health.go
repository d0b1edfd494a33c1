package store

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

// health is what the last attempts showed.
type health struct {
	suspect     atomic.Bool // something failed: look before queueing more work
	writesFail  atomic.Bool
	probeFlight singleflight.Group
}

// probePatience is how long a call waits to learn whether a failed database is back.
const probePatience = 500 * time.Millisecond

// failed notes a failure of the database, and returns it as an ErrUnavailable.
func (s *Store) failed(err error) error {
	s.health.suspect.Store(!s.dialect.oneWriter)
	if s.dialect.noSpace(err) {
		return fmt.Errorf("%w: %w: %w", ErrUnavailable, ErrNoSpace, err)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// reachable keeps callers from each waiting out a server that does not answer.
func (s *Store) reachable() error {
	if !s.health.suspect.Load() {
		return nil
	}
	probe := s.health.probeFlight.DoChan("", func() (any, error) {
		// Idle connections may have died with the server.
		s.writers.SetMaxIdleConns(0)
		s.readers.SetMaxIdleConns(0)
		limitPool(s.writers, writerConns)
		limitPool(s.readers, readerConns)
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		err := s.prober.PingContext(ctx)
		s.health.suspect.Store(err != nil)
		return nil, err
	})
	select {
	case result := <-probe:
		if result.Err != nil {
			return fmt.Errorf("%w: %w", ErrUnavailable, result.Err)
		}
		return nil
	case <-time.After(probePatience):
		return fmt.Errorf("%w: the database does not answer", ErrUnavailable)
	}
}

// wrote logs the start and the end of an outage, once each. Only a gateway has calls to deny.
func (s *Store) wrote(err error) {
	switch failing := err != nil; {
	case s.health.writesFail.Swap(failing) == failing || !s.maintained.Load():
	case failing:
		s.log.Error("calls are denied until the state store works again", "error", err)
	default:
		s.log.Info("the state store works again")
	}
}

// Ping reports whether calls can be recorded.
func (s *Store) Ping(ctx context.Context) error {
	if s.health.writesFail.Load() {
		// A full disk still reads, and may have room for one small row.
		return s.Keep(ctx, Note{Kind: "probe", Value: make([]byte, 64<<10), Expires: time.Now()})
	}
	return s.readOn(ctx, s.prober, func(c *session) { c.query(`SELECT version FROM schema_version`).one(new(int)) })
}
