package store

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"hash"
)

// Secret returns 32 random bytes that are made at first use and are the same for all who share the state.
func (s *Store) Secret(ctx context.Context, name string) (secret []byte, err error) {
	const get = `SELECT value FROM settings WHERE name = $1`
	name = "secret:" + name
	if err = s.read(ctx, func(c *session) { c.query(get, name).one(&secret) }); err != nil || secret != nil {
		return secret, err
	}
	fresh := make([]byte, 32)
	rand.Read(fresh)
	err = s.Update(ctx, Scope{Lane: name, Locks: []Lock{lockOf(name)}}, func(tx *Tx) error {
		tx.Durable()
		tx.exec(`INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, fresh)
		tx.query(get, name).one(&secret)
		return nil
	})
	return secret, err
}

// OperatorToken returns the developer's key of a gateway that was given none.
func (s *Store) OperatorToken(ctx context.Context) (string, error) {
	secret, err := s.Secret(ctx, "operator")
	if err != nil {
		return "", err
	}
	return "mcpfw_op_" + hex.EncodeToString(secret), nil
}

func (s *Store) loadHashKey(ctx context.Context) error {
	key, err := s.Secret(ctx, "arguments")
	s.hashers.New = func() any { return hmac.New(sha256.New, key) }
	return err
}

// Hash is a keyed hash: it shows that two calls had the same arguments, and a reader of events cannot test guesses against it.
func (s *Store) Hash(data []byte) (sum [sha256.Size]byte) {
	h := s.hashers.Get().(hash.Hash)
	defer s.hashers.Put(h)
	h.Reset()
	h.Write(data)
	h.Sum(sum[:0])
	return sum
}
