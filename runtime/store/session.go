package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"iter"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The connections that one process opens at most.
const (
	writerConns = 8
	readerConns = 4
)

func limitPool(db *sql.DB, conns int) {
	db.SetMaxOpenConns(conns)
	db.SetMaxIdleConns(conns)
	db.SetConnMaxIdleTime(5 * time.Minute)
}

// A session is one connection. It remembers its first error and does nothing
// after it, so a run of statements needs one check, at its end.
type session struct {
	ctx  context.Context
	conn *sql.Conn
	err  error

	// Of SQLite's writer only. pgx keeps statements by itself.
	prepared map[string]*sql.Stmt
	ready    bool
	patience time.Duration // if not the usual
}

func (c *session) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *session) statement(query string) *sql.Stmt {
	stmt, ok := c.prepared[query]
	if !ok && c.prepared != nil && c.err == nil {
		if stmt, c.err = c.conn.PrepareContext(c.ctx, query); c.err == nil {
			c.prepared[query] = stmt
		}
	}
	return stmt
}

// once runs statements that are not worth keeping.
func (c *session) once(script string) {
	if c.err == nil {
		_, c.err = c.conn.ExecContext(c.ctx, script)
	}
}

// exec returns how many rows changed.
func (c *session) exec(query string, args ...any) (changed int64) {
	var result sql.Result
	switch stmt := c.statement(query); {
	case c.err != nil:
	case stmt != nil:
		result, c.err = stmt.ExecContext(c.ctx, args...)
	default:
		result, c.err = c.conn.ExecContext(c.ctx, query, args...)
	}
	if c.err == nil {
		changed, c.err = result.RowsAffected()
	}
	return changed
}

// A query is a statement with its arguments, not yet run.
type query struct {
	c    *session
	text string
	args []any
	once bool
}

func (c *session) query(text string, args ...any) query { return query{c: c, text: text, args: args} }

// unprepared is for a text that will not come again.
func (q query) unprepared() query {
	q.once = true
	return q
}

// each fills dest from one row after another.
func (q query) each(dest ...any) func(yield func() bool) {
	return func(yield func() bool) {
		c := q.c
		var rows *sql.Rows
		var stmt *sql.Stmt
		if !q.once {
			stmt = c.statement(q.text)
		}
		switch {
		case c.err != nil:
		case stmt != nil:
			rows, c.err = stmt.QueryContext(c.ctx, q.args...)
		default:
			rows, c.err = c.conn.QueryContext(c.ctx, q.text, q.args...)
		}
		if c.err != nil {
			return
		}
		for c.err == nil && rows.Next() {
			if c.fail(rows.Scan(dest...)); c.err != nil || !yield() {
				break
			}
		}
		c.fail(rows.Close())
		c.fail(rows.Err())
	}
}

// one fills dest from the first row, and reports whether there was one.
func (q query) one(dest ...any) (found bool) {
	for range q.each(dest...) {
		found = true
		break
	}
	return found && q.c.err == nil
}

// column returns the first column of every row.
func column[T any](q query) (values []T) {
	var v T
	for range q.each(&v) {
		values = append(values, v)
	}
	return values
}

// insert adds rows in few statements. The text has a %s where the values go.
func (c *session) insert(text string, width int, values []any) {
	// Each number of rows is a statement for the connection to keep, so there are few of them.
	for len(values) > 0 {
		rows := len(values) / width
		if rows > 8 {
			rows = min(1<<(bits.Len(uint(rows))-1), 32)
		}
		shape := insertShape{text, rows}
		statement, known := insertTexts.Load(shape)
		if !known {
			statement, _ = insertTexts.LoadOrStore(shape, strings.Replace(text, "%s", placeholders(rows*width, width), 1))
		}
		c.exec(statement.(string), values[:rows*width]...)
		values = values[rows*width:]
	}
}

type insertShape struct {
	text string
	rows int
}

var insertTexts sync.Map // by insertShape

func placeholders(n, width int) string {
	b := make([]byte, 0, 6*n)
	for i := range n {
		switch {
		case i == 0:
			b = append(b, "($"...)
		case i%width == 0:
			b = append(b, "),($"...)
		default:
			b = append(b, ",$"...)
		}
		b = strconv.AppendInt(b, int64(i+1), 10)
	}
	return string(append(b, ')'))
}

// numbers writes a list for IN.
func numbers(ns iter.Seq[int64]) string {
	var b []byte
	for n := range ns {
		b = append(strconv.AppendInt(b, n, 10), ',')
	}
	return strings.TrimSuffix(string(b), ",")
}

// release gives the connection back, or drops it if it failed, which also ends its transaction.
func (c *session) release() {
	for _, stmt := range c.prepared {
		stmt.Close()
	}
	if c.err != nil {
		_ = c.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	c.conn.Close()
}

// read runs queries outside any transaction.
func (s *Store) read(ctx context.Context, queries func(*session)) error {
	return s.readOn(ctx, s.readers, queries)
}

func (s *Store) readOn(ctx context.Context, db *sql.DB, queries func(*session)) error {
	if err := s.reachable(); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := db.Conn(limited)
	if err == nil {
		c := &session{ctx: limited, conn: conn}
		if s.dialect.oneWriter {
			c.ctx = context.WithoutCancel(ctx) // a file cannot hang, and watching costs a goroutine a statement
		}
		queries(c)
		c.release()
		err = c.err
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return s.failed(err)
}

func encode[T any](v T) string {
	data, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // the store's own types always encode
	}
	return string(data)
}

func decode[T any](c *session, body string) (v T) {
	c.fail(json.Unmarshal([]byte(body), &v))
	return v
}

// nanos is a time as the tables hold it. Times beyond that range go to its ends.
func nanos(t time.Time) int64 {
	switch {
	case t.Unix() <= 0:
		return 0
	case t.Unix() >= math.MaxInt64/int64(time.Second):
		return math.MaxInt64
	}
	return t.UnixNano()
}

func timeOf(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }
