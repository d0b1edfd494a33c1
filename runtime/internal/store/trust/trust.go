// Package trust keeps the records of trusted and of sent values ([engine.TrustRecord]), each as a keyed hash with an
// expiry. Start at [Store.Has] and [Store.Prepare].
//
// The records that share a bound are a pool: under each of its callers, a subject has one for each [Kind] and Overflow.
// Times are stored on the scale of [database.Clock.Steady], so a step of the wall clock revives nothing.
package trust

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
	"github.com/mcpfw/mcpfw/runtime/internal/store/secrets"
)

// Store reads and writes records. It is safe for concurrent use.
type Store struct {
	db                  *database.DB
	secrets             *secrets.Store
	maxTrusted, maxSent int64 // in one pool
}

func New(db *database.DB, keys *secrets.Store) *Store {
	return &Store{db: db, secrets: keys, maxTrusted: engine.MaxTrusted, maxSent: engine.MaxSent}
}

// hash has 64 bits, since nobody can search for a collision without the secret.
func (s *Store) hash(data []byte) int64 {
	sum := s.secrets.HashBytes(data)
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// Has is as in [engine.TrustStore]. It takes one statement, and so sees each transaction whole or not at all.
func (s *Store) Has(ctx context.Context, keys []engine.Key, now time.Time) ([]bool, error) {
	hashes := make([]int64, len(keys))
	for i := range keys {
		hashes[i] = s.hash(keys[i][:])
	}
	query := `SELECT hash FROM trust_records WHERE hash IN (SELECT value FROM ` + s.db.Dialect.Numbers + `) AND expires > $2`
	list, found := database.Encode(hashes), map[int64]bool{}
	err := s.db.Read(ctx, func(c *database.Conn) {
		var hash int64
		for range c.Query(query, s.db.Dialect.Replan(list, s.db.Clock.Steady(now))...).Each(&hash) {
			found[hash] = true
		}
	})
	if err != nil {
		return nil, err
	}
	has := make([]bool, len(keys))
	for i, hash := range hashes {
		has[i] = found[hash]
	}
	return has, nil
}

// Kind says what records are for.
type Kind int64

// The kinds are stored, so their numbers must not change.
const (
	Trusted Kind = iota // they make a value trusted now
	Sent                // they tell whether a value is an echo
)

// Batch has records of one subject, ready to be stored. A nil Batch has none.
type Batch struct {
	owner   string
	subject int64
	pools   []poolBatch
}

// A poolName tells a subject's pools apart.
type poolName struct {
	kind     Kind
	overflow engine.Key
}

type poolBatch struct {
	kind     Kind
	id       int64
	overflow int64            // the hash of the records' Overflow, or 0 if they add trust
	byExpiry map[int64]string // JSON arrays of hashes
}

// Prepare hashes records. Call it before the transaction starts, so as not to delay other updates that share it.
func (s *Store) Prepare(id lang.Identity, records []engine.TrustRecord) *Batch {
	if len(records) == 0 {
		return nil
	}
	subject := "subject " + id.Subject
	if id.Subject == "" {
		subject = "caller " + id.Caller
	}
	hashes := map[poolName]map[int64][]int64{}
	for _, r := range records {
		pool, expires := poolName{Trusted, r.Overflow}, s.db.Clock.Steady(r.Expires)
		if r.IsPast || r.Overflow != (engine.Key{}) {
			pool.kind = Sent
			// Rounding up spares rewriting the words that every call sends.
			expires = max(expires, expires-expires%int64(time.Hour)+int64(time.Hour))
		}
		if hashes[pool] == nil {
			hashes[pool] = map[int64][]int64{}
		}
		hashes[pool][expires] = append(hashes[pool][expires], s.hash(r.Key[:]))
	}
	b := &Batch{owner: database.CleanOwner(id.Owner()), subject: s.hash([]byte(subject))}
	for pool, byExpiry := range hashes {
		p := poolBatch{kind: pool.kind, byExpiry: map[int64]string{}}
		p.id = s.hash(fmt.Appendf(nil, "pool %d %d %x %s", b.subject, pool.kind, pool.overflow[:], b.owner))
		if pool.overflow != (engine.Key{}) {
			p.overflow = s.hash(pool.overflow[:])
		}
		for expires, list := range byExpiry {
			slices.Sort(list) // as the index is
			p.byExpiry[expires] = database.Encode(list)
		}
		b.pools = append(b.pools, p)
	}
	return b
}

// AppendLock adds the lock that a transaction must hold to store the batch.
func (b *Batch) AppendLock(locks []database.Lock) []database.Lock {
	if b == nil {
		return locks
	}
	return append(locks, lockOf(b.subject))
}

func lockOf(subject int64) database.Lock {
	return database.LockOf("trust", strconv.FormatInt(subject, 10))
}

// Tx writes records within one transaction.
type Tx struct {
	store *Store
	conn  *database.Conn
}

func (s *Store) In(tx *database.Tx) Tx { return Tx{s, tx.Conn} }

// Add stores a batch. The number of statements depends on its pools and expiries, not on its size.
func (tx Tx) Add(b *Batch) {
	if b == nil {
		return
	}
	const growPool = `INSERT INTO trust_pools (id, subject, owner, kind, size, first_expiry) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET size = trust_pools.size + $5, first_expiry =
		CASE WHEN $6 < trust_pools.first_expiry THEN $6 ELSE trust_pools.first_expiry END RETURNING size`
	for _, p := range b.pools {
		var added, size int64
		for expires, hashes := range p.byExpiry {
			added += tx.put(p.id, hashes, expires)
		}
		if added == 0 {
			continue
		}
		firstExpiry := slices.Min(slices.Collect(maps.Keys(p.byExpiry)))
		tx.conn.Query(growPool, p.id, b.subject, b.owner, int64(p.kind), added, firstExpiry).One(&size)
		limit := tx.store.maxSent
		if p.overflow == 0 {
			limit = tx.store.maxTrusted
		}
		if size > limit {
			tx.evict(b, p, size-limit)
		}
	}
}

// put returns how many of the hashes are new.
func (tx Tx) put(pool int64, hashes string, expires int64) (added int64) {
	d := tx.store.db.Dialect
	tx.conn.Exec(`UPDATE trust_records SET expires = $2 WHERE hash IN (SELECT value FROM `+d.Numbers+`) AND expires < $2`,
		d.Replan(hashes, expires)...)
	// SQLite needs the WHERE to parse the ON.
	return tx.conn.Exec(`INSERT INTO trust_records (hash, pool, expires) SELECT value, $2, $3 FROM `+d.Numbers+
		` WHERE TRUE ON CONFLICT DO NOTHING`, hashes, pool, expires)
}

// evict deletes the records that expire first. The pool's Overflow stands for those that take trust away, for as long as
// they would have lasted.
func (tx Tx) evict(b *Batch, p poolBatch, excess int64) {
	const statement = `DELETE FROM trust_records WHERE hash IN
		(SELECT hash FROM trust_records WHERE pool = $1 AND hash <> $2 ORDER BY expires LIMIT $3) RETURNING expires`
	var expires, last, shrunk int64
	for range tx.conn.Query(statement, tx.store.db.Dialect.Replan(p.id, p.overflow, excess)...).Each(&expires) {
		last, shrunk = max(last, expires), shrunk+1
	}
	clock := &tx.store.db.Clock
	if left := last - clock.Steady(clock.Now()); p.overflow != 0 && left > 0 {
		if tx.put(p.id, database.Encode([]int64{p.overflow}), last) > 0 {
			shrunk--
			caller, subject := lang.SplitOwner(b.owner)
			tx.store.db.Log.Warn("a subject has sent more values than are remembered, so its results vouch for fewer; "+
				"`mcpfw runs reset --sent` ends that", "owner", cmp.Or(subject, caller),
				"for", time.Duration(left).Round(time.Hour))
		}
	}
	tx.conn.Exec(`UPDATE trust_pools SET size = size - $2 WHERE id = $1`, p.id, shrunk)
}
