// Package tokens keeps the secrets of sign-ins to servers, encrypted with a key that is not in the database. Start at
// [Store.Get] and [Store.Put]. [Store.Update] lets one process at a time refresh a token.
package tokens

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// Besides these, the methods return the store's ErrUnavailable.
var (
	ErrNotFound = database.ErrNotFound
	// ErrQuota means that a record is too large, or that there are too many.
	ErrQuota = database.ErrQuota
	// ErrKey means that this process lacks the key. A new sign-in is no remedy: the error's text says what is.
	ErrKey = errors.New("the token key cannot be used")
	// ErrDamaged means that a row was changed by something other than this package. Put and Delete replace it.
	ErrDamaged = errors.New("a stored sign-in is damaged")
)

// A Kind is a short ASCII name for one use of the store. The packages that use it define their kinds.
type Kind string

// An ID names a record.
type ID struct {
	Kind Kind
	// Owner is empty for a record that belongs to nobody, or that must be found without knowing its owner.
	Owner string
	// Server says what the record is for: a server's address, issuer and client, or the nonce of a pending step.
	Server string
}

// A Record is a secret, and what may be listed about it. Its ID, Label and Expires are authenticated with the secret.
type Record struct {
	ID
	Secret  []byte
	Label   string    // not encrypted, and free in form
	Expires time.Time // zero for never
}

const (
	maxOwner  = 1 << 10
	maxText   = 16 << 10 // of a server, and of a label
	maxSecret = 128 << 10
)

// Store reads and writes records. It is safe for concurrent use. No method returns an expired record.
type Store struct {
	db   *database.DB
	keys keyring // those of [Store.UseKeys]

	quota             database.Quota
	perOwner, perKind int64 // rows
	leaseTime         time.Duration
	updating          sync.RWMutex // read-locked by each update that holds a lease
	closing           atomic.Bool
}

func New(db *database.DB) *Store {
	return &Store{db: db, perOwner: 1000, perKind: 500_000, leaseTime: 10 * time.Second}
}

// Get returns a record, or ErrNotFound.
func (s *Store) Get(ctx context.Context, id ID) (Record, error) {
	r, err := database.Get(ctx, s.db, func(c *database.Conn) *row { return read(c, id) })
	if err != nil {
		return Record{}, err
	}
	return s.open(r)
}

// Put adds or replaces a record. It does not wait for an update, which then fails with ErrChanged. It returns ErrKey
// rather than replace a record that needs another key, since other replicas may be using that one.
func (s *Store) Put(ctx context.Context, record Record) error {
	r, keys, err := s.seal(ctx, record)
	if err != nil {
		return err
	}
	return s.db.Update(ctx, record.scope(), func(tx *database.Tx) error {
		old := read(tx.Conn, record.ID)
		if old != nil && !keys.has(old.keyID) {
			return s.missingKey(old.keyID)
		}
		return s.write(tx, r, old == nil)
	})
}

// Take deletes a record and returns it. Of several callers, in any processes, all but one get ErrNotFound.
func (s *Store) Take(ctx context.Context, id ID) (record Record, err error) {
	// A read comes first, so that made-up names cost no transaction.
	if _, err := s.Get(ctx, id); err != nil {
		return Record{}, err
	}
	err = s.db.Update(ctx, id.scope(), func(tx *database.Tx) (err error) {
		record, err = s.open(read(tx.Conn, id))
		if err == nil {
			remove(tx, id)
		}
		return err
	})
	if err != nil {
		return Record{}, err
	}
	return record, nil
}

// Delete deletes a record, and reports whether there was one. It needs no key.
func (s *Store) Delete(ctx context.Context, id ID) (found bool, err error) {
	err = s.db.Write(ctx, id.scope(), func(tx *database.Tx) {
		found = read(tx.Conn, id) != nil
		remove(tx, id)
	})
	return found && err == nil, err
}

// List returns an owner's records of one kind, sorted by server, without their secrets. It needs no key.
func (s *Store) List(ctx context.Context, kind Kind, owner string) ([]Record, error) {
	return s.list(ctx, `AND kind = $2 AND owner = $3 ORDER BY server`, kind, []byte(owner))
}

// ListAll is [Store.List] for all owners, a page at a time. It returns up to `limit` records of the kind of `after`
// that sort after it, by owner and server. For the first page, give only the kind.
func (s *Store) ListAll(ctx context.Context, after ID, limit int) ([]Record, error) {
	const page = `AND kind = $2 AND owner >= $3 AND (owner > $3 OR server > $4) ORDER BY owner, server LIMIT $5`
	return s.list(ctx, page, after.Kind, []byte(after.Owner), []byte(after.Server), limit)
}

// Count returns the number of records of a kind for each server, without those of one owner. It needs no key.
func (s *Store) Count(ctx context.Context, kind Kind, exceptOwner string) (map[string]int, error) {
	const query = `SELECT server, count(*) FROM tokens WHERE expires > $1 AND kind = $2 AND owner <> $3 GROUP BY server`
	return database.Get(ctx, s.db, func(c *database.Conn) map[string]int {
		var group struct {
			server string
			count  int
		}
		counts := map[string]int{}
		rows := c.Query(query, now(), kind, []byte(exceptOwner))
		for _, g := range database.Collect(rows, &group, &group.server, &group.count) {
			counts[g.server] = g.count
		}
		return counts
	})
}

// list reads records without secrets. sqlSuffix is appended to the query, and its args start at $2.
func (s *Store) list(ctx context.Context, sqlSuffix string, args ...any) ([]Record, error) {
	return database.Get(ctx, s.db, func(c *database.Conn) []Record {
		var r Record
		query := c.Query(`SELECT `+listedColumns+` FROM tokens WHERE expires > $1 `+sqlSuffix, append([]any{now()}, args...)...)
		return database.Collect(query, &r, r.listedFields()...)
	})
}

// Expire deletes the records that have expired, and the leases that killed processes have left.
func (s *Store) Expire(ctx context.Context, now time.Time) error {
	return errors.Join(
		s.db.DeleteAll(ctx, "tokens", "id", "expires <= $1", database.Nanos(now), true),
		s.db.DeleteAll(ctx, "token_leases", "id", "expires <= $1", database.Nanos(now.Add(-time.Hour)), false))
}

// A row is a record as it is stored, without its Secret.
type row struct {
	Record
	revision string // changes with each write, but not when the record only gets another key
	keyID    string
	sealed   []byte
}

const listedColumns = `kind, owner, server, label, expires`

func (r *Record) listedFields() []any {
	return []any{&r.Kind, &r.Owner, &r.Server, &r.Label, (*expiry)(&r.Expires)}
}

// An expiry scans what [database.Until] has written.
type expiry time.Time

func (e *expiry) Scan(value any) error {
	*e = expiry{}
	if value == int64(math.MaxInt64) {
		return nil
	}
	return database.ScanTime((*time.Time)(e)).Scan(value)
}

func now() int64 { return database.Nanos(time.Now()) }

func (id ID) hash() []byte { return hashOf(string(id.Kind), id.Owner, id.Server) }

func (id ID) scope() database.Scope {
	return database.Scope{Queue: "\x00tokens", Locks: []database.Lock{database.LockOf("token", string(id.hash()))}}
}

// read returns nil if there is no such record.
func read(c *database.Conn, id ID) *row {
	const query = `SELECT ` + listedColumns + `, revision, key_id, sealed FROM tokens WHERE id = $1 AND expires > $2`
	var r row
	if !c.Query(query, id.hash(), now()).One(append(r.listedFields(), &r.revision, &r.keyID, &r.sealed)...) {
		return nil
	}
	r.ID = id // so that a row that was moved here does not open
	return &r
}

func (s *Store) write(tx *database.Tx, r *row, isNew bool) error {
	if isNew {
		if err := s.reserve(tx, r.ID); err != nil {
			return err
		}
	}
	tx.Exec(`INSERT INTO tokens (id, `+listedColumns+`, revision, key_id, sealed)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (id) DO UPDATE SET label = $5, expires = $6, revision = $7, key_id = $8, sealed = $9`,
		r.hash(), r.Kind, []byte(r.Owner), []byte(r.Server), []byte(r.Label),
		database.Until(r.Expires), r.revision, r.keyID, r.sealed)
	return nil
}

// reserve checks that there is room for one more record.
func (s *Store) reserve(tx *database.Tx, id ID) error {
	const count = `SELECT count(*), 0 FROM tokens WHERE kind = $1 AND expires > $2`
	var owned int64
	if id.Owner != "" {
		tx.Query(count+` AND owner = $3`, id.Kind, now(), []byte(id.Owner)).One(&owned, new(int))
	}
	if owned >= s.perOwner {
		return fmt.Errorf("%w: one owner may have %d records of kind %s", ErrQuota, s.perOwner, id.Kind)
	}
	group, limit := database.QuotaKey{Kind: string(id.Kind)}, database.Size{Rows: s.perKind}
	if !s.quota.Reserve(group, database.Size{Rows: 1}, limit, tx.Query(count, id.Kind, now())) {
		return fmt.Errorf("%w: a state may have %d records of kind %s", ErrQuota, s.perKind, id.Kind)
	}
	return nil
}

func remove(tx *database.Tx, id ID) {
	if tx.Exec(`DELETE FROM tokens WHERE id = $1`, id.hash()) > 0 {
		tx.Erased = true
	}
}

// seal returns a record's row, and the keys that this process has.
func (s *Store) seal(ctx context.Context, record Record) (*row, keyring, error) {
	if len(record.Owner) > maxOwner || max(len(record.Server), len(record.Label)) > maxText ||
		len(record.Secret) > maxSecret {
		return nil, nil, fmt.Errorf("%w: a sign-in may have %d KiB of tokens, an owner of %d KiB and a server of %d KiB",
			ErrQuota, maxSecret>>10, maxOwner>>10, maxText>>10)
	}
	keys, err := s.keysToSeal(ctx)
	if err != nil {
		return nil, nil, err
	}
	r := &row{Record: record, revision: rand.Text(), keyID: keys[0].id}
	r.sealed = keys[0].cipher.Seal(nil, nil, record.Secret, r.authenticated())
	r.Secret = nil
	return r, keys, nil
}

// open decrypts a row, which may be nil.
func (s *Store) open(r *row) (Record, error) {
	if r == nil {
		return Record{}, ErrNotFound
	}
	keys, err := s.keysToOpen()
	if err != nil {
		return Record{}, err
	}
	k, found := keys.find(r.keyID)
	if !found {
		return Record{}, s.missingKey(r.keyID)
	}
	record := r.Record
	record.Secret, err = k.cipher.Open(nil, nil, r.sealed, r.authenticated())
	if err != nil {
		return Record{}, ErrDamaged
	}
	return record, nil
}

// authenticated returns the cipher's additional data, which ties a secret to its row.
func (r *row) authenticated() []byte {
	return hashOf(string(r.hash()), r.Label, fmt.Sprint(database.Until(r.Expires)))
}
