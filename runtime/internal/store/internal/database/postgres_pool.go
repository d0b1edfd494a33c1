package database

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"golang.org/x/sync/semaphore"
)

const (
	maxPostgresConns = writerConns + readerConns + 1
	resizeEvery      = 2 * time.Second
	// A reader takes readerSlots/n slots where n may run at once, so every n up to readerConns must divide this.
	readerSlots = 12
)

// postgresPool has a process's connections to PostgreSQL. All purposes share them, so that one connection is enough.
// The pool shrinks to fit a server that has few to give, and work then queues for a connection.
type postgresPool struct {
	conns            *sql.DB
	writers, readers *semaphore.Weighted
	size             atomic.Int64
	resizedAt        atomic.Pointer[time.Time]
	behindPooler     atomic.Bool // such as PgBouncer, which may give each transaction another session
}

// errBehindPooler ends the connection that finds a pooler, because it was set up to keep state in its session.
var errBehindPooler = errors.New("the server is a connection pooler")

type purposeKey struct{}

func newPostgresPool(config *pgx.ConnConfig) *postgresPool {
	p := &postgresPool{writers: semaphore.NewWeighted(writerConns), readers: semaphore.NewWeighted(readerSlots)}
	// A pooled connection may date from before a restart of the server. Readers ping first; writers retry BEGIN.
	shouldPing := func(ctx context.Context, _ stdlib.ShouldPingParams) bool { return ctx.Value(purposeKey{}) != writing }
	p.conns = stdlib.OpenDB(*config, stdlib.OptionShouldPing(shouldPing),
		stdlib.OptionBeforeConnect(p.beforeConnect), stdlib.OptionAfterConnect(p.afterConnect))
	p.conns.SetConnMaxIdleTime(maxIdleTime)
	p.setSize(maxPostgresConns)
	p.resizedAt.Store(new(time.Time))
	return p
}

func (p *postgresPool) beforeConnect(_ context.Context, config *pgx.ConnConfig) error {
	if p.behindPooler.Load() && config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // this names no prepared statement
	}
	return nil
}

// afterConnect detects a pooler by the process id that it makes up for its client.
func (p *postgresPool) afterConnect(ctx context.Context, conn *pgx.Conn) error {
	if conn.Config().DefaultQueryExecMode != pgx.QueryExecModeCacheStatement && p.behindPooler.Load() {
		return nil
	}
	var pid uint32
	err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid)
	if err == nil && pid != conn.PgConn().PID() {
		p.behindPooler.Store(true)
		err = errBehindPooler
	}
	if err != nil {
		conn.Close(ctx)
	}
	return err
}

func (p *postgresPool) connect(ctx context.Context, use purpose) *Conn {
	c := &Conn{ctx: ctx}
	if use != probing {
		slots, n := p.writers, int64(1)
		if use == reading {
			slots, n = p.readers, readerSlots/max(1, p.size.Load()/3) // slow queries must leave room for calls
		}
		c.err = slots.Acquire(ctx, n)
		if c.err != nil {
			return c
		}
		c.onRelease = func() { slots.Release(n) }
	}
	c.conn, c.err = p.waitForConn(context.WithValue(ctx, purposeKey{}, use))
	if c.err == nil {
		p.resize(c)
	}
	return c
}

// waitForConn returns a connection. If the server has none left, it waits for one of the pool's own to be free or, if
// there is none, for another client to leave.
func (p *postgresPool) waitForConn(ctx context.Context) (*sql.Conn, error) {
	for {
		conn, err := p.conns.Conn(ctx)
		switch {
		case err == nil:
			return conn, nil
		case errors.Is(err, errBehindPooler):
			continue
		case !isServerFull(err):
			return nil, explainTLS(err)
		}
		p.resizedAt.Store(new(time.Now()))
		p.setSize(min(p.size.Load(), int64(p.conns.Stats().OpenConnections)))
		select {
		case <-time.After(10*time.Millisecond + rand.N(40*time.Millisecond)):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func isServerFull(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	const tooManyConnections, fromPgBouncer = "53300", "no more connections allowed"
	return ok && (e.Code == tooManyConnections || strings.Contains(e.Message, fromPgBouncer))
}

// freeConns counts the connections that the server's, the database's and the role's limits still allow.
const freeConns = `SELECT least(
	current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int - count(*),
	(SELECT nullif(datconnlimit, -1) FROM pg_database WHERE datname = current_database())
		- count(*) FILTER (WHERE datname = current_database()),
	(SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user)
		- count(*) FILTER (WHERE usename = session_user))
	FROM pg_stat_activity WHERE datid IS NOT NULL AND usesysid IS NOT NULL`

// resize, every few seconds, limits the pool to half of the connections that other clients leave. So replicas even out,
// and there is room for one more, or for a command.
func (p *postgresPool) resize(c *Conn) {
	last := p.resizedAt.Load()
	if time.Since(*last) < resizeEvery || !p.resizedAt.CompareAndSwap(last, new(time.Now())) {
		return
	}
	var free int64
	// A pooler has its own queue. If the count cannot be read, the pool grows until the server refuses.
	if p.behindPooler.Load() || c.conn.QueryRowContext(c.ctx, freeConns).Scan(&free) != nil {
		p.setSize(maxPostgresConns)
		return
	}
	p.setSize((int64(p.conns.Stats().OpenConnections) + free) / 2)
}

func (p *postgresPool) setSize(size int64) {
	size = min(max(size, 1), maxPostgresConns)
	p.size.Store(size)
	p.conns.SetMaxOpenConns(int(size))
	p.conns.SetMaxIdleConns(maxPostgresConns)
}

func (p *postgresPool) closeIdle() {
	p.conns.SetMaxIdleConns(0)
	p.conns.SetMaxIdleConns(maxPostgresConns)
}

func (p *postgresPool) Close() error { return p.conns.Close() }
