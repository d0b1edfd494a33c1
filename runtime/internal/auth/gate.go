// Package auth authenticates callers and checks their roles. Start at [Gate], which is in front of every route.
// Handlers behind it get the caller's identity with [From].
package auth

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

// Config has the settings of a [Gate] that no reload changes.
type Config struct {
	Issuer    *Issuer // nil without OIDC
	SSO       *SSO    // nil if the console signs in by key only
	Site      *Site
	CookieKey []byte // signs the console's sessions
	SignOuts  SignOuts
}

// Gate authenticates requests and checks their role.
type Gate struct {
	Config
	state atomic.Pointer[gateState]
}

// gateState is the part of a [Gate] that a reload replaces.
type gateState struct {
	callers        *Callers
	allowAnonymous bool // the routes for agents, such as /mcp, need no key
	lifetimes      map[credential]lifetime
}

// A lifetime is a context that ends when a reload revokes a credential.
type lifetime struct {
	context.Context
	revoke context.CancelFunc
}

var anonymousAgent = credential{Identity: NewIdentity(Anonymous, "", lang.Agent)}

// NewGate returns a gate that admits nobody until it is given callers.
func NewGate(cfg Config) *Gate {
	g := &Gate{Config: cfg}
	g.state.Store(&gateState{callers: &Callers{}})
	return g
}

// SetCallers replaces the callers. It cancels the requests of revoked credentials, then runs swapPolicy, and only then
// admits new credentials, so that no caller is served under the wrong policy.
func (g *Gate) SetCallers(callers *Callers, allowAnonymous bool, swapPolicy func()) {
	old, next := g.state.Load(), &gateState{callers, allowAnonymous, map[credential]lifetime{}}
	credentials := callers.credentials()
	if allowAnonymous {
		credentials = append(credentials, anonymousAgent)
	}
	for _, c := range credentials {
		l, ok := old.lifetimes[c]
		if !ok {
			l.Context, l.revoke = context.WithCancel(context.Background())
		}
		next.lifetimes[c] = l
	}
	for c, l := range old.lifetimes {
		if _, stays := next.lifetimes[c]; !stays {
			l.revoke()
		}
	}
	swapPolicy()
	g.state.Store(next)
}

// AllowsAnonymous reports whether the routes for agents, such as /mcp, need no key.
func (g *Gate) AllowsAnonymous() bool { return g.state.Load().allowAnonymous }

// Access says who may use a route.
type Access struct {
	Roles    []lang.Role
	APIKey   bool // the key may also come as X-Api-Key
	NeedsKey bool // also on a gateway whose agents need none
}

func (a Access) admits(id Identity) bool { return slices.ContainsFunc(a.Roles, id.Has) }

// admitsPeople reports whether a member or a developer can use the route.
func (a Access) admitsPeople() bool { return a.admits(Identity{Role: lang.Developer}) }

func (a Access) admitsAgents() bool { return slices.Contains(a.Roles, lang.Agent) }

// A refusal is the HTTP error for a request that the gate does not admit.
type refusal struct {
	status  int
	message string
	scopes  []string // the OAuth scopes that the token needs
}

func unauthorized(message string) *refusal {
	return &refusal{status: http.StatusUnauthorized, message: message}
}
func forbidden(message string) *refusal {
	return &refusal{status: http.StatusForbidden, message: message}
}
func unavailable(message string) *refusal {
	return &refusal{status: http.StatusServiceUnavailable, message: message}
}

var (
	errNoKey  = unauthorized("this route needs a key; send it as `Authorization: Bearer KEY`")
	errBadKey = unauthorized("the key is not one of the loaded policy's callers")
)

// Require is middleware that enforces an [Access]. It puts the [Identity] in the context, and removes the key headers.
func (g *Gate) Require(access Access, refuse reply.Refuser, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		state := g.state.Load()
		id, refused := g.authorize(r, access, state)
		if refused == nil && state.lifetimes[id.declared()].Err() != nil {
			refused = errBadKey
		}
		if refused != nil {
			if refused.status == http.StatusUnauthorized || refused.scopes != nil {
				w.Header().Set("WWW-Authenticate", g.challenge(r, refused))
			}
			refuse(w, r, refused.status, refused.message)
			return
		}
		for _, name := range [...]string{"Authorization", "X-Api-Key", "X-Operator-Token", "Cookie", csrfHeader} {
			r.Header.Del(name)
		}
		ctx, cancel := context.WithCancel(WithToken(With(r.Context(), id.Identity), id.token))
		defer cancel()
		defer context.AfterFunc(state.lifetimes[id.declared()].Context, cancel)()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

func (g *Gate) authorize(r *http.Request, access Access, state *gateState) (credential, *refusal) {
	id, refused := g.identify(r, access, state.callers)
	person := access.admitsPeople() && (r.Header.Get("X-Operator-Token") != "" || r.Header.Get(csrfHeader) != "")
	switch {
	case refused == nil && access.admits(id.Identity):
		return id, nil
	case state.allowAnonymous && access.admitsAgents() && !access.NeedsKey && !person:
		// Any key is accepted, because the SDKs of model providers refuse to run without one.
		return anonymousAgent, nil
	case refused != nil:
		return credential{}, refused
	}
	const format = "this route needs the %s role, and the caller's role is %s"
	return credential{}, forbidden(fmt.Sprintf(format, access.Roles[0], id.Role))
}

func (g *Gate) identify(r *http.Request, access Access, callers *Callers) (credential, *refusal) {
	if len(r.Header["Authorization"]) > 1 || len(r.Header["X-Api-Key"]) > 1 || len(r.Header["X-Operator-Token"]) > 1 {
		return credential{}, unauthorized("the request repeats a key's header; send one key")
	}
	if key := r.Header.Get("X-Operator-Token"); key != "" && access.admitsPeople() {
		holder, ok := callers.byKey(key)
		switch {
		case !ok:
			access.Roles = slices.DeleteFunc(slices.Clone(access.Roles), func(r lang.Role) bool { return r == lang.Agent })
			return g.byAccessToken(r.Context(), key, access, callers)
		case holder.Role == lang.Agent:
			return credential{}, forbidden("X-Operator-Token is for people, and this is an agent's key")
		}
		return holder, nil
	}
	if r.Header.Get(csrfHeader) != "" && access.admitsPeople() {
		return g.bySession(r, callers)
	}
	key := bearerToken(r)
	if other := r.Header.Get("X-Api-Key"); other != "" && access.APIKey {
		key = other
	}
	if key == "" {
		return credential{}, errNoKey
	}
	if holder, ok := callers.byKey(key); ok {
		return holder, nil
	}
	return g.byAccessToken(r.Context(), key, access, callers)
}

func (g *Gate) byAccessToken(ctx context.Context, token string, access Access, callers *Callers) (credential, *refusal) {
	switch isJWT := strings.Count(token, ".") == 2; {
	case g.Issuer == nil && isJWT:
		return credential{}, unauthorized(errBadKey.message + ", and tokens need a gateway with --oidc-issuer")
	case g.Issuer == nil:
		return credential{}, errBadKey
	case !isJWT:
		return credential{}, unauthorized(errBadKey.message + ", nor an access token in the form of a JWT")
	}
	claims, refused := g.Issuer.verify(ctx, token)
	if refused != nil {
		return credential{}, refused
	}
	if strings.HasPrefix(claims.Get("nonce").Text(), noncePrefix) {
		return credential{}, unauthorized("the token is from a sign-in to the console; send an access token")
	}
	id, refused := g.byToken(claims, access, callers)
	id.token = token
	return id, refused
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// These callers exist without being in the policy.
const (
	Anonymous = "anonymous" // the agent of a gateway without agent keys
	Operator  = "operator"  // whoever has the operator token
)

// Identity is an authenticated caller. The zero value has no role.
type Identity struct {
	lang.Identity
	Role lang.Role `json:"role"`
}

// NewIdentity returns the identity of a caller who has no token.
func NewIdentity(caller, subject string, role lang.Role) Identity {
	return Identity{lang.Identity{Caller: caller, Subject: subject}, role}
}

// Approver is the identity as approvals record it.
func (id Identity) Approver() lang.Approver {
	return lang.Approver{Caller: id.Caller, Subject: id.Subject}
}

// Has reports whether the identity may use a route meant for the given role. A developer may also use members' routes.
func (id Identity) Has(role lang.Role) bool {
	return id.Role != "" && (id.Role == role || id.Role == lang.Developer && role == lang.Member)
}

type identityKey struct{}

func With(ctx context.Context, id Identity) context.Context {
	return context.WithValue(ctx, identityKey{}, id)
}

type tokenKey struct{}

// WithToken adds the verified access token that a request's identity is from, if it is from one.
func WithToken(ctx context.Context, token string) context.Context {
	if token == "" {
		return ctx
	}
	return context.WithValue(ctx, tokenKey{}, token)
}

// TokenFrom returns the access token that ctx carries, or "". It is never a key, and must not be sent to a server.
func TokenFrom(ctx context.Context) string {
	token, _ := ctx.Value(tokenKey{}).(string)
	return token
}

// From returns the identity that ctx carries, or the zero value.
func From(ctx context.Context) Identity {
	id, _ := ctx.Value(identityKey{}).(Identity)
	return id
}
