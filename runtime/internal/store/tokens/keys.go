package tokens

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// KeyFile is the name of the key's file in a state directory.
const KeyFile = "token.key"

const minKeyLength = 32

type key struct {
	id     string // safe to store and show
	cipher cipher.AEAD
}

// A keyring's first key encrypts, and all decrypt.
type keyring []key

func (keys keyring) find(id string) (key, bool) {
	i := slices.IndexFunc(keys, func(k key) bool { return k.id == id })
	if i < 0 {
		return key{}, false
	}
	return keys[i], true
}

func (keys keyring) has(id string) bool {
	_, found := keys.find(id)
	return found
}

// Keys are the values of --token-key, as [ParseKeys] has read them.
type Keys struct{ ring keyring }

// ParseKeys reads keys, of which the first encrypts.
func ParseKeys(texts []string) (keys Keys, err error) {
	for _, text := range texts {
		k, err := parseKey(text)
		if err != nil {
			return Keys{}, fmt.Errorf("--token-key %w; make one with `openssl rand -hex 32`", err)
		}
		keys.ring = append(keys.ring, k)
	}
	return keys, nil
}

func parseKey(text string) (key, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	if len(text) < minKeyLength {
		return key{}, fmt.Errorf("has %d characters, and needs %d random ones or more", len(text), minKeyLength)
	}
	const keySize, idSize = 32, 4
	derived, err := hkdf.Key(sha256.New, []byte(text), nil, "mcpfw tokens", keySize+idSize)
	if err != nil {
		return key{}, err
	}
	block, err := aes.NewCipher(derived[:keySize])
	if err != nil {
		return key{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return key{hex.EncodeToString(derived[keySize:]), aead}, err
}

// UseKeys replaces the key file with these keys, if there are any. Call it before any other method.
func (s *Store) UseKeys(keys Keys) { s.keys = keys.ring }

// ErrNoKey is the [ErrKey] of a state that has no folder for a key file.
var ErrNoKey = fmt.Errorf("%w: a state in PostgreSQL needs --token-key (MCPFW_TOKEN_KEY) to keep sign-ins; "+
	"make one with `openssl rand -hex 32`, and give every replica the same", ErrKey)

func (s *Store) keyFile() string { return filepath.Join(s.db.Dir(), KeyFile) }

// keysToOpen reads the key file each time, so that a running gateway sees one that was made or restored later.
func (s *Store) keysToOpen() (keyring, error) {
	switch {
	case len(s.keys) > 0:
		return s.keys, nil
	case s.db.Dir() == "":
		return nil, ErrNoKey
	}
	text, err := readPrivate(s.keyFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrKey, err)
	}
	k, err := parseKey(text)
	if err != nil {
		return nil, fmt.Errorf("%w: %s %w; restore the file, or delete it", ErrKey, s.keyFile(), err)
	}
	return keyring{k}, nil
}

// keysToSeal makes the key file if it is needed.
func (s *Store) keysToSeal(ctx context.Context) (keyring, error) {
	keys, err := s.keysToOpen()
	if err != nil || len(keys) > 0 {
		return keys, err
	}
	if err := s.createKeyFile(ctx); err != nil {
		return nil, err
	}
	keys, err = s.keysToOpen()
	if err == nil && len(keys) == 0 {
		err = fmt.Errorf("%w: %s is a link to a file that is missing", ErrKey, s.keyFile())
	}
	return keys, err
}

func (s *Store) keyPlace() string {
	if len(s.keys) == 0 {
		return s.keyFile()
	}
	return "--token-key"
}

func (s *Store) missingKey(id string) error {
	return fmt.Errorf("%w: the sign-in was encrypted with key %s, which is not in %s; give that key, or, if it is lost, "+
		"delete its sign-ins with `mcpfw logout --lost-key %[2]s`", ErrKey, id, s.keyPlace())
}

func readPrivate(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	const maxSize = 4 << 10
	if !info.Mode().IsRegular() || info.Size() > maxSize {
		return "", fmt.Errorf("%s is not a key", path)
	}
	if info.Mode().Perm()&0o077 != 0 {
		_ = os.Chmod(path, 0o600) // A restored file may be readable by others. A mounted one cannot be changed.
	}
	text, err := os.ReadFile(path)
	return string(text), err
}

// createKeyFile holds the database's lock, so that processes which start together make one key.
func (s *Store) createKeyFile(ctx context.Context) error {
	return s.db.Update(ctx, database.Scope{}, func(*database.Tx) error {
		if _, err := os.Lstat(s.keyFile()); err == nil {
			return nil
		}
		secret := make([]byte, 32)
		rand.Read(secret)
		if err := textfile.Write(s.keyFile(), fmt.Appendf(nil, "%x\n", secret), 0o600); err != nil {
			return fmt.Errorf("%w: %w", ErrKey, err)
		}
		// A power cut must not keep a token and lose its key's name. Windows cannot sync a folder.
		if dir, err := os.Open(s.db.Dir()); err == nil {
			_ = dir.Sync()
			dir.Close()
		}
		return nil
	})
}

// hashOf hashes a list of texts. No other list has the same hash.
func hashOf(parts ...string) []byte {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return h.Sum(nil)
}
