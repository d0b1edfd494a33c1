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

// A credential is an identity and the hash of one of its keys. The hash is zero for an identity from an OIDC token.
type credential struct {
	hash keyHash
	Identity
	token string // the access token, if the identity is from one
}

// declared returns the credential as the policy declares it, without what a token adds.
func (c credential) declared() credential {
	if c.Claims != nil {
		c.Subject, c.Claims, c.token = "", nil, ""
	}
	return c
}

// Callers is the table of one bundle's callers and their credentials.
type Callers struct {
	keys          []credential
	claimsCallers []claimsCaller
	peopleDigest  string // see [digestOfPeople]
	HasAgents     bool
}

// NewCallers builds the table from a bundle's callers and, if it is not empty, the operator token.
func NewCallers(callers map[string]lang.Caller, operatorToken string) (*Callers, error) {
	c := &Callers{}
	owners := map[keyHash]string{}
	add := func(hash keyHash, id Identity) error {
		if owner, taken := owners[hash]; taken && owner != id.Caller {
			return fmt.Errorf("callers %q and %q have the same key; make one for each with `mcpfw key new`", owner, id.Caller)
		}
		owners[hash] = id.Caller
		c.keys = append(c.keys, credential{hash: hash, Identity: id})
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(callers)) {
		caller := callers[name]
		id := NewIdentity(name, "", cmp.Or(caller.Role, lang.Agent))
		if name == Operator && id.Role != lang.Developer {
			// Such a caller would use up the operator's rate limit, and look like the operator in the audit log.
			return nil, fmt.Errorf("callers.%s has the name of the operator token's holder; choose another", name)
		}
		c.HasAgents = c.HasAgents || id.Role == lang.Agent
		for _, text := range caller.KeySHA256 {
			hash, err := hex.DecodeString(text)
			if err != nil || len(hash) != sha256.Size {
				return nil, fmt.Errorf("callers.%s.key_sha256 is not 64 hexadecimal digits", name)
			}
			if err := add(keyHash(hash), NewIdentity(name, caller.KeySubject(name), id.Role)); err != nil {
				return nil, err
			}
		}
		if len(caller.Claims) > 0 {
			c.claimsCallers = append(c.claimsCallers, claimsCaller{id, caller.Claims, caller.YieldsTo, caller.Rank()})
		}
	}
	c.peopleDigest = digestOfPeople(c.claimsCallers)
	if operatorToken == "" {
		return c, nil
	}
	hash := keyHash(sha256.Sum256([]byte(operatorToken)))
	if owner, taken := owners[hash]; taken {
		return nil, fmt.Errorf("the operator token is also the key of caller %q; give each its own", owner)
	}
	return c, add(hash, NewIdentity(Operator, lang.OperatorSubject, lang.Developer))
}

// HasClaims reports whether any caller is identified by the claims of an OIDC token.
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
