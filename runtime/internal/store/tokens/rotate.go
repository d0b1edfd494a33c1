package tokens

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// CheckKeys returns an ErrKey for each key that some record needs and this process lacks.
func (s *Store) CheckKeys(ctx context.Context) (missing []error, err error) {
	keys, err := s.keysToOpen()
	if err != nil {
		return nil, err
	}
	used, err := database.Get(ctx, s.db, func(c *database.Conn) []string {
		var id string
		return database.Collect(c.Query(`SELECT DISTINCT key_id FROM tokens WHERE expires > $1`, now()), &id, &id)
	})
	for _, id := range slices.DeleteFunc(used, keys.has) {
		missing = append(missing, s.missingKey(id))
	}
	return missing, err
}

// Rotate encrypts with the first key what the other keys have encrypted, and returns how many records that was.
func (s *Store) Rotate(ctx context.Context) (count int, err error) {
	for _, old := range s.keys {
		if old.id == s.keys[0].id {
			continue
		}
		n, err := s.eachWithKey(ctx, old.id, func(tx *database.Tx, r *row) bool {
			record, err := s.open(r)
			if err != nil {
				return false // a damaged record is of no use under any key
			}
			first := s.keys[0]
			tx.Exec(`UPDATE tokens SET key_id = $2, sealed = $3 WHERE id = $1`,
				r.hash(), first.id, first.cipher.Seal(nil, nil, record.Secret, r.authenticated()))
			return true
		})
		if count += n; err != nil {
			return count, err
		}
	}
	return count, nil
}

// ForgetKey deletes the records that a lost key has encrypted, and returns how many there were.
func (s *Store) ForgetKey(ctx context.Context, keyID string) (int, error) {
	keyID = strings.ToLower(database.CleanName(keyID))
	if keys, _ := s.keysToOpen(); keys.has(keyID) { // without any key, every one is lost
		return 0, fmt.Errorf("key %s is not lost: it is in %s", keyID, s.keyPlace())
	}
	return s.eachWithKey(ctx, keyID, func(tx *database.Tx, r *row) bool {
		remove(tx, r.ID)
		return true
	})
}

// eachWithKey calls `edit` for each record of one key, while it is locked. It counts the times that `edit` returns true.
func (s *Store) eachWithKey(ctx context.Context, keyID string, edit func(*database.Tx, *row) bool) (int, error) {
	const query = `SELECT id, kind, owner, server FROM tokens WHERE key_id = $1 AND id > $2 ORDER BY id LIMIT 50`
	count, last := 0, []byte{}
	for {
		page, err := database.Get(ctx, s.db, func(c *database.Conn) []ID {
			var id ID
			return database.Collect(c.Query(query, keyID, last), &id, &last, &id.Kind, &id.Owner, &id.Server)
		})
		if err != nil || len(page) == 0 {
			return count, err
		}
		scope := database.Scope{Queue: database.MaintenanceQueue}
		for _, id := range page {
			scope.Locks = append(scope.Locks, id.scope().Locks...)
		}
		err = s.db.Write(ctx, scope, func(tx *database.Tx) {
			for _, id := range page {
				if r := read(tx.Conn, id); r != nil && r.keyID == keyID && edit(tx, r) {
					count++
				}
			}
			tx.Erased = true // the old key may have leaked
		})
		if err != nil {
			return count, err
		}
	}
}
