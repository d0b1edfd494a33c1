package signin

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
)

// scopesToAsk prefers the policy's scopes to the server's, and keeps those that step-up has added.
func (c *Client) scopesToAsk(ctx context.Context, owner Owner, d discovery, before *grant) []string {
	scopes := c.server.OAuth.Scopes
	if len(scopes) == 0 {
		scopes = d.scopes
	}
	if before != nil && before.Issuer == d.provider.Issuer {
		scopes = union(scopes, before.Wanted)
	}
	// Alone, this scope would take the place of the provider's default ones.
	if len(scopes) == 0 || !slices.Contains(d.provider.ScopesSupported, offlineAccess) {
		return union(scopes)
	}
	all := union(scopes, []string{offlineAccess})
	refused, err := c.service.store.Get(ctx, c.refusedScopesID(owner))
	if err == nil && string(refused.Secret) == hashOf(all...) {
		return union(scopes)
	}
	return all
}

const offlineAccess = "offline_access"

func (c *Client) refusedScopesID(owner Owner) tokens.ID {
	return tokens.ID{Kind: kindRefusedScopes, Owner: owner.key, Server: c.key}
}

// dropOfflineAccess keeps that scope from being added to these again for a week, since a provider that lists it may
// refuse it to a client or a person. It returns what to add to the error.
func (c *Client) dropOfflineAccess(ctx context.Context, owner Owner, asked []string) string {
	if !slices.Contains(asked, offlineAccess) {
		return ""
	}
	id := c.refusedScopesID(owner)
	_, err := c.service.store.Update(ctx, id, func(context.Context, *tokens.Record) (*tokens.Record, error) {
		return &tokens.Record{Secret: []byte(hashOf(asked...)), Expires: time.Now().AddDate(0, 0, 7)}, nil
	})
	if err != nil {
		return ""
	}
	return "; sign in again, and mcpfw will not add " + offlineAccess
}

// stepUp remembers the scopes that a server misses. The tokens stay, so other tools keep working. It returns nil if
// another sign-in would ask for nothing new, so that nobody is sent round in a circle.
func (c *Client) stepUp(ctx context.Context, owner Owner, ch challenge) error {
	// Scopes are shown, and a server may quote a token anywhere.
	ch.scopes = slices.DeleteFunc(ch.scopes, func(scope string) bool { return c.Echoes.Hide(scope) != scope })
	missing := func(g *grant) []string {
		fitting := union(g.Scopes, g.Wanted, ch.scopes)
		return without(without(union(ch.scopes), slices.Concat(g.Asked, g.Refused)), without(ch.scopes, fitting))
	}
	g, err := c.load(ctx, owner)
	if err == nil && g != nil && len(without(missing(g), g.Wanted)) > 0 {
		err = c.update(ctx, owner, func(_ context.Context, current *grant) (*grant, error) {
			if g = current; g != nil {
				g.Wanted = union(g.Scopes, g.Wanted, ch.scopes)
			}
			return g, nil
		})
	}
	if err = cmp.Or(err, g.needed()); err != nil || len(missing(g)) == 0 {
		return err
	}
	return &NeededError{Reason: MoreScopes, Detail: c.mask(strings.Join(missing(g), " "))}
}

// maxScopeBytes keeps the address of a sign-in within what browsers and servers take.
const maxScopeBytes = 4 << 10

// union returns the scopes of all lists, each once, as far as they fit. It leaves out what is no scope (RFC 6749, 3.3).
func union(lists ...[]string) (all []string) {
	unfit := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' }
	room := maxScopeBytes
	for scope := range strings.FieldsSeq(strings.Join(slices.Concat(lists...), " ")) {
		if len(scope) < room && !strings.ContainsFunc(scope, unfit) && !slices.Contains(all, scope) {
			all, room = append(all, scope), room-len(scope)-1
		}
	}
	return all
}

// without returns the scopes that are not among the others.
func without(scopes, others []string) []string {
	return slices.DeleteFunc(slices.Clone(scopes), func(scope string) bool { return slices.Contains(others, scope) })
}
