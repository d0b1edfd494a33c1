package auth

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

type keyHash [sha256.Size]byte

// A credential is an identity and the hash of one of its keys. For an identity from a token, the hash is zero.
type credential struct {
	hash keyHash
	Identity
}

// Callers is the table of one bundle's callers and their credentials.
type Callers struct {
	keys          []credential
	claimsCallers []claimsCaller
	hasAgents     bool
}

// NewCallers builds the table. An empty operator token is left out.
func NewCallers(callers map[string]lang.Caller, operatorToken string) (*Callers, error) {
	c := &Callers{}
	owners := map[keyHash]string{}
	add := func(hash keyHash, id Identity) error {
		if owner, taken := owners[hash]; taken && owner != id.Caller {
			return fmt.Errorf("callers %q and %q have the same key; make one for each with `mcpfw key new`", owner, id.Caller)
		}
		owners[hash] = id.Caller
		c.keys = append(c.keys, credential{hash, id})
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(callers)) {
		caller := callers[name]
		id := Identity{name, cmp.Or(caller.Role, Agent)}
		if name == Operator && id.Role != Developer {
			// It would use up the operator's rate limit, and look like the operator in the audit log.
			return nil, fmt.Errorf("callers.%s has the name of the operator token's holder; choose another", name)
		}
		c.hasAgents = c.hasAgents || id.Role == Agent
		for _, text := range caller.KeySHA256 {
			hash, err := hex.DecodeString(text)
			if err != nil || len(hash) != sha256.Size {
				return nil, fmt.Errorf("callers.%s.key_sha256 is not 64 hexadecimal digits", name)
			}
			if err := add(keyHash(hash), id); err != nil {
				return nil, err
			}
		}
		if len(caller.Claims) > 0 {
			c.claimsCallers = append(c.claimsCallers, claimsCaller{id, caller.Claims, caller.YieldsTo})
		}
	}
	if operatorToken == "" {
		return c, nil
	}
	hash := keyHash(sha256.Sum256([]byte(operatorToken)))
	if owner, taken := owners[hash]; taken {
		return nil, fmt.Errorf("the operator token is also the key of caller %q; give each its own", owner)
	}
	return c, add(hash, Identity{Operator, Developer})
}

func (c *Callers) HasAgents() bool { return c.hasAgents }

// HasClaims reports whether any caller is known by a token's claims.
func (c *Callers) HasClaims() bool { return len(c.claimsCallers) > 0 }

func (c *Callers) credentials() []credential {
	list := slices.Clone(c.keys)
	for _, caller := range c.claimsCallers {
		list = append(list, credential{Identity: caller.Identity})
	}
	return list
}

// byKey compares against every entry, so that its running time reveals nothing about the key.
func (c *Callers) byKey(key string) (credential, bool) {
	hash := sha256.Sum256([]byte(key))
	found := -1
	for i := range c.keys {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(hash[:], c.keys[i].hash[:]), i, found)
	}
	if found < 0 {
		return credential{}, false
	}
	return c.keys[found], true
}
