package auth

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

// A Proof says that a browser has shown whose it is. It carries no role, so an agent's person can have one without
// getting the console. Its holder must keep it from being changed, and let it expire.
type Proof struct {
	Subject string `json:"subject"`
	Caller  string `json:"caller,omitempty"` // empty after single sign-on
	Key     string `json:"key,omitempty"`    // tells the caller's keys apart; empty if none was entered
}

var forAnybody = Access{Roles: []lang.Role{lang.Agent, lang.Member}}

// ProveByKey checks a key or, without single sign-on, an access token. With it a token proves nothing, since an agent
// has one too, and a person could be talked into entering another's. Errors have a [reply.Status].
func (g *Gate) ProveByKey(ctx context.Context, key string) (Proof, error) {
	// People copy it from a client's settings, where it follows the scheme.
	key = strings.TrimSpace(key)
	if scheme, rest, _ := strings.Cut(key, " "); strings.EqualFold(scheme, "Bearer") {
		key = strings.TrimSpace(rest)
	}
	callers := g.state.Load().callers
	holder, ok := callers.byKey(key)
	switch {
	case key == "":
		return Proof{}, reply.Errorf(http.StatusForbidden, "enter a key")
	case ok:
		return Proof{holder.Subject, holder.Caller, g.keyID(holder)}, nil
	case g.SSO != nil:
		return Proof{}, reply.Errorf(http.StatusForbidden,
			"%s; in place of an access token, use single sign-on", errBadKey.message)
	}
	holder, refused := g.byAccessToken(ctx, key, forAnybody, callers)
	switch {
	case refused != nil:
		return Proof{}, reply.Errorf(max(refused.status, http.StatusForbidden), "%s", refused.message) // 401 needs a challenge
	case holder.Subject == "":
		return Proof{}, reply.Errorf(http.StatusForbidden, "the token has no subject")
	}
	return Proof{Subject: holder.Subject, Caller: holder.Caller}, nil
}

func (g *Gate) keyID(holder credential) string { return g.mac("key", string(holder.hash[:])) }

// ProveBySSO finishes a sign-in that began at [Gate.SSOURL], and whose state has been checked. The person need not fit a
// caller, because an agent's claims, such as its scopes, are not those of this sign-in. Errors have a [reply.Status].
func (g *Gate) ProveBySSO(ctx context.Context, back SignInReturn) (Proof, error) {
	claims, err := g.redeem(ctx, back, nil)
	if err != nil {
		return Proof{}, err
	}
	subject, refused := g.Issuer.subjectOf(claims)
	if refused != nil {
		return Proof{}, reply.Errorf(refused.status, "%s", refused.message)
	}
	return Proof{Subject: subject}, nil
}

// Accepts reports whether what gave the proof would still give it: a key that is revoked ends its proofs.
func (g *Gate) Accepts(p Proof) bool {
	callers := g.state.Load().callers
	switch {
	case p.Key != "":
		return slices.ContainsFunc(callers.keys, func(c credential) bool {
			return c.Caller == p.Caller && c.Subject == p.Subject && g.keyID(c) == p.Key
		})
	case p.Caller != "":
		isCaller := func(c claimsCaller) bool { return c.Caller == p.Caller }
		return g.SSO == nil && slices.ContainsFunc(callers.claimsCallers, isCaller)
	}
	return p.Subject != "" && g.SSO != nil
}

// HasAgent reports whether the subject could still call as that caller, by a token or else by a key.
func (g *Gate) HasAgent(caller, subject string, byToken bool) bool {
	return slices.ContainsFunc(g.state.Load().callers.credentials(), func(c credential) bool {
		isForTokens := c.hash == keyHash{}
		return c.Caller == caller && c.Role == lang.Agent && isForTokens == byToken && (byToken || c.Subject == subject)
	})
}
