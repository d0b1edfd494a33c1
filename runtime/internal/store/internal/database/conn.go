package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// Conn is one connection, for one goroutine. After its first error it does nothing and returns zero values, so a series
// of statements needs no error checks: the [DB.Read] or [DB.Update] that supplied the Conn returns the error.
type Conn struct {
	ctx  context.Context
	conn *sql.Conn
	err  error

	onRelease func()

	// Only SQLite's writer uses these. pgx caches prepared statements by itself.
	prepared    map[string]*sql.Stmt
	pragmasSet  bool
	lockTimeout time.Duration
}

// Fail records err, unless an error is recorded already.
func (c *Conn) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// prepare returns the cached statement for a query, or nil if this connection caches none.
func (c *Conn) prepare(query string) *sql.Stmt {
	if c.prepared == nil || c.err != nil {
		return nil
	}
	if c.prepared[query] == nil {
		stmt, err := c.conn.PrepareContext(c.ctx, query)
		if err != nil {
			c.err = err
			return nil
		}
		c.prepared[query] = stmt
	}
	return c.prepared[query]
}

// execScript runs statements without preparing them.
func (c *Conn) execScript(script string) {
	if c.err == nil {
		_, c.err = c.conn.ExecContext(c.ctx, script)
	}
}

// Exec runs a statement and returns how many rows it changed.
func (c *Conn) Exec(query string, args ...any) (changed int64) {
	var result sql.Result
	if stmt := c.prepare(query); stmt != nil {
		result, c.err = stmt.ExecContext(c.ctx, args...)
	} else if c.err == nil {
		result, c.err = c.conn.ExecContext(c.ctx, query, args...)
	}
	if c.err == nil {
		changed, c.err = result.RowsAffected()
	}
	return changed
}

// Query is a statement with its arguments. It runs when Each or One is called.
type Query struct {
	// Unprepared keeps a one-off query out of the cache of prepared statements.
	Unprepared bool

	c    *Conn
	text string
	args []any
}

func (c *Conn) Query(text string, args ...any) Query { return Query{c: c, text: text, args: args} }

// Each scans one row after another into dest.
func (q Query) Each(dest ...any) func(yield func() bool) {
	return func(yield func() bool) {
		c := q.c
		var rows *sql.Rows
		var stmt *sql.Stmt
		if !q.Unprepared {
			stmt = c.prepare(q.text)
		}
		if stmt != nil {
			rows, c.err = stmt.QueryContext(c.ctx, q.args...)
		} else if c.err == nil {
			rows, c.err = c.conn.QueryContext(c.ctx, q.text, q.args...)
		}
		if c.err != nil {
			return
		}
		for c.err == nil && rows.Next() {
			c.Fail(rows.Scan(dest...))
			if c.err != nil || !yield() {
				break
			}
		}
		c.Fail(rows.Close())
		c.Fail(rows.Err())
	}
}

// One scans the first row into dest, and reports whether there was one.
func (q Query) One(dest ...any) (found bool) {
	for range q.Each(dest...) {
		found = true
		break
	}
	return found && q.c.err == nil
}

// Collect returns a T for each row. The dest pointers must point into *v, which Collect copies after each scan.
func Collect[T any](q Query, v *T, dest ...any) (list []T) {
	for range q.Each(dest...) {
		list = append(list, *v)
	}
	return list
}

// Insert inserts many rows, several per statement. Every `width` values are a row, and the rows replace %s in the SQL.
// It returns how many rows it changed.
func (c *Conn) Insert(text string, width int, values []any) (changed int64) {
	for len(values) > 0 {
		// Each row count needs its own prepared statement, so limit the counts to 1 to 8, 16 and 32.
		rows := len(values) / width
		if rows > 8 {
			rows = min(1<<(bits.Len(uint(rows))-1), 32)
		}
		changed += c.Exec(strings.Replace(text, "%s", c.placeholders(rows, width), 1), values[:rows*width]...)
		values = values[rows*width:]
	}
	return changed
}

// placeholders returns "($1,$2),($3,$4)" for two rows of width two.
func (c *Conn) placeholders(rows, width int) string {
	if c.prepared != nil { // SQLite looks up each numbered parameter in a list, which takes quadratic time
		return strings.Repeat(",(?"+strings.Repeat(",?", width-1)+")", rows)[1:]
	}
	text := append(make([]byte, 0, 6*rows*width), "($1"...)
	for i := 1; i < rows*width; i++ {
		separator := ",$"
		if i%width == 0 {
			separator = "),($"
		}
		text = strconv.AppendInt(append(text, separator...), int64(i+1), 10)
	}
	return string(append(text, ')'))
}

// release returns the connection to its pool. A connection that failed is discarded, which rolls back its transaction.
func (c *Conn) release() {
	if c.onRelease != nil {
		defer c.onRelease()
	}
	if c.conn == nil {
		return
	}
	for _, stmt := range c.prepared {
		stmt.Close()
	}
	if c.err != nil {
		_ = c.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	c.conn.Close()
}
