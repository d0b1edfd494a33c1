package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"
)

// Note is a value that is kept for a caller until it expires: a task's owner, a pass, a held answer.
type Note struct {
	Owner, Kind, Key string
	Value            []byte
	Expires          time.Time
}

// The kinds of note that the store itself knows of.
const (
	PassNotes   = "pass"   // these refer to their owner's history, and go when that is reset
	AnswerNotes = "answer" // a model's answer that waits for approvals
)

// noteKey keeps keys apart that cleaning would make equal.
func noteKey(key string) string {
	if clean(key, maxName) == key && (key == "" || key[0] != '#') {
		return key
	}
	return fmt.Sprintf("#%x", sha256.Sum256([]byte(key)))
}

// NoteLock is the lock that Store.Keep holds.
func NoteLock(owner, kind, key string) Lock { return lockOf("note", owner, kind, key) }

// Keep adds or replaces a note. It returns an ErrFull if the owner has too many of the kind.
func (tx *Tx) Keep(n Note) error {
	owner, key, b := noteKey(n.Owner), noteKey(n.Key), tx.store.bounds
	now := nanos(time.Now())
	more := count{rows: 1, bytes: int64(len(n.Value))}
	var replaced int64
	if tx.query(`SELECT length(value) FROM notes WHERE owner = $1 AND kind = $2 AND key = $3 AND expires > $4`, owner, n.Kind, key, now).one(&replaced) {
		more = count{bytes: more.bytes - replaced}
	}
	size := tx.query(`SELECT count(*), coalesce(sum(length(value)), 0) FROM notes WHERE owner = $1 AND kind = $2 AND expires > $3`, owner, n.Kind, now)
	if !tx.store.counts.grow([2]string{owner, n.Kind}, more, size, func(c count) bool { return c.rows <= b.notes && c.bytes <= b.noteBytes }) {
		return fmt.Errorf("%w: a caller may have %d of kind %s, with %d MiB in all; wait until some expire", ErrFull, b.notes, n.Kind, b.noteBytes>>20)
	}
	tx.exec(`INSERT INTO notes (owner, kind, key, expires, value) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (owner, kind, key) DO UPDATE SET expires = $4, value = $5`, owner, n.Kind, key, nanos(n.Expires), append([]byte{}, n.Value...))
	delete(tx.hasNotes, [2]string{owner, n.Kind})
	return nil
}

// Drop deletes a note.
func (tx *Tx) Drop(n Note) {
	var size int64
	if tx.query(`DELETE FROM notes WHERE owner = $1 AND kind = $2 AND key = $3 RETURNING length(value)`, noteKey(n.Owner), n.Kind, noteKey(n.Key)).one(&size) {
		tx.store.counts.shrink([2]string{noteKey(n.Owner), n.Kind}, size)
		tx.erased = true
	}
}

// Note returns a note that has not expired.
func (tx *Tx) Note(owner, kind, key string) (Note, bool) {
	return readNote(tx.session, owner, kind, key)
}

// FirstNote returns a note whose key starts with prefix and goes on in ASCII.
func (tx *Tx) FirstNote(owner, kind, prefix string) (Note, bool) {
	n, now := Note{Owner: owner, Kind: kind}, nanos(time.Now())
	// Most callers have none, and a group need ask only once.
	shelf := [2]string{noteKey(owner), kind}
	if _, asked := tx.hasNotes[shelf]; !asked {
		if tx.hasNotes == nil {
			tx.hasNotes = map[[2]string]bool{}
		}
		tx.hasNotes[shelf] = tx.query(`SELECT 1 FROM notes WHERE owner = $1 AND kind = $2 LIMIT 1`, shelf[0], kind).one(new(int))
	}
	var expires int64
	found := tx.hasNotes[shelf] && tx.query(`SELECT key, expires, value FROM notes WHERE owner = $1 AND kind = $2 AND key >= $3 AND key < $4 AND expires > $5 ORDER BY key LIMIT 1`,
		shelf[0], kind, prefix, prefix+"\x7f", now).one(&n.Key, &expires, &n.Value)
	n.Expires = timeOf(expires)
	return n, found
}

func readNote(c *session, owner, kind, key string) (Note, bool) {
	n := Note{Owner: owner, Kind: kind, Key: key}
	var expires int64
	found := c.query(`SELECT expires, value FROM notes WHERE owner = $1 AND kind = $2 AND key = $3 AND expires > $4`,
		noteKey(owner), kind, noteKey(key), nanos(time.Now())).one(&expires, &n.Value)
	n.Expires = timeOf(expires)
	return n, found
}

// Keep commits a note, as Tx.Keep adds one.
func (s *Store) Keep(ctx context.Context, n Note) error {
	return s.Update(ctx, Scope{Lane: n.Owner, Locks: []Lock{NoteLock(n.Owner, n.Kind, n.Key)}}, func(tx *Tx) error { return tx.Keep(n) })
}

// Note returns a note that has not expired, or ErrNotFound.
func (s *Store) Note(ctx context.Context, owner, kind, key string) (n Note, err error) {
	var found bool
	if err = s.read(ctx, func(c *session) { n, found = readNote(c, owner, kind, key) }); err == nil && !found {
		return Note{}, ErrNotFound
	}
	return n, err
}

// Notes returns all of an owner's notes of one kind that have not expired.
func (s *Store) Notes(ctx context.Context, owner, kind string) (notes []Note, err error) {
	err = s.read(ctx, func(c *session) {
		n, expires := Note{Owner: owner, Kind: kind}, int64(0)
		for range c.query(`SELECT key, expires, value FROM notes WHERE owner = $1 AND kind = $2 AND expires > $3 ORDER BY key`,
			noteKey(owner), kind, nanos(time.Now())).each(&n.Key, &expires, &n.Value) {
			n.Expires = timeOf(expires)
			notes = append(notes, n)
		}
	})
	return notes, err
}
