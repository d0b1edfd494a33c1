package database

import (
	"context"
	"crypto/rand"
	"fmt"
)

// A stamp tells a state from every other, and from an older copy of itself.
type stamp struct {
	id     string // random, and the same for the life of the state
	events int64  // ever appended to the first chain, which with SQLite is the only one in use
}

const selectID = `SELECT value FROM settings WHERE name = 'id'`

func readStamp(c *Conn) (s stamp) {
	var id []byte
	c.Query(`SELECT (`+selectID+`), coalesce((SELECT seq FROM chains WHERE chain = 1), 0)`).One(&id, &s.events)
	s.id = string(id)
	return s
}

// identify sets db.id, and first gives the state an id if it has none.
func (db *DB) identify(ctx context.Context) error {
	s, err := Get(ctx, db, readStamp)
	if err == nil && s.id == "" {
		err = db.Write(ctx, Scope{}, func(tx *Tx) {
			tx.Exec(`INSERT INTO settings (name, value) VALUES ('id', $1) ON CONFLICT DO NOTHING`, []byte(rand.Text()))
			s = readStamp(tx.Conn)
		})
	}
	db.id = s.id
	return err
}

// checkID fails the connection unless id is that of the state that was opened.
func (db *DB) checkID(c *Conn, id string) {
	if db.id != "" && id != db.id {
		c.Fail(lost("the database was emptied, or another state has taken its place"))
	}
}

func lost(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrLost, fmt.Sprintf(format, args...))
}
