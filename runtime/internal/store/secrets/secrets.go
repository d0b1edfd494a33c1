// Package secrets keeps the random keys that all gateways on one state share. Start at [Store.Get].
package secrets

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"sync"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// Store generates and keeps named secrets. It is safe for concurrent use.
type Store struct {
	db     *database.DB
	hashes sync.Pool // of HMACs with the key, since preparing one costs more than hashing most arguments
}

// Open returns a Store, after loading the key that [Store.Hash] uses.
func Open(ctx context.Context, db *database.DB) (s *Store, err error) {
	s = &Store{db: db}
	key, err := s.Get(ctx, "arguments")
	s.hashes.New = func() any { return hmac.New(sha256.New, key) }
	return s, err
}

// Get returns the named secret: 32 random bytes, generated at first use.
func (s *Store) Get(ctx context.Context, name string) (secret []byte, err error) {
	name = "secret:" + name
	read := func(c *database.Conn) { c.Query(`SELECT value FROM settings WHERE name = $1`, name).One(&secret) }
	if err := s.db.Read(ctx, read); err != nil || secret != nil {
		return secret, err
	}
	generated := make([]byte, 32)
	rand.Read(generated)
	scope := database.Scope{Queue: name, Locks: []database.Lock{database.LockOf(name)}}
	err = s.db.Write(ctx, scope, func(tx *database.Tx) {
		tx.Exec(`INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, generated)
		read(tx.Conn) // another process may have stored its own secret first
	})
	return secret, err
}

// OperatorToken returns the token that a gateway accepts from operators if --operator-token is not set.
func (s *Store) OperatorToken(ctx context.Context) (string, error) {
	secret, err := s.Get(ctx, "operator")
	if err != nil {
		return "", err
	}
	return "mcpfw_op_" + hex.EncodeToString(secret), nil
}

// Hash returns an HMAC of a call's arguments. It is keyed so that a reader of the audit log cannot test guesses.
func (s *Store) Hash(args *jsonval.Value) [sha256.Size]byte {
	h := s.hashes.Get().(hash.Hash)
	defer s.hashes.Put(h)
	h.Reset()
	_ = args.WriteCanonical(h) // A hash never fails.
	return [sha256.Size]byte(h.Sum(nil))
}

// HashBytes is [Store.Hash] for other data. No JSON has the same hash as any data.
func (s *Store) HashBytes(data []byte) (sum [sha256.Size]byte) {
	h := s.hashes.Get().(hash.Hash)
	defer s.hashes.Put(h)
	h.Reset()
	h.Write([]byte{0})
	h.Write(data)
	return [sha256.Size]byte(h.Sum(sum[:0]))
}
