package auth

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

// Limiter counts a caller's requests. It is safe for concurrent use.
type Limiter interface {
	Allow(ctx context.Context, caller string) (retryAfter time.Duration, ok bool)
}

// OverLimit is the error of a caller that must wait so long.
type OverLimit time.Duration

func (o OverLimit) seconds() int { return max(1, int(math.Ceil(time.Duration(o).Seconds()))) }

func (o OverLimit) Error() string {
	return fmt.Sprintf("this caller is over the gateway's rate limit; try again in %d s", o.seconds())
}

// Config is what a Gate keeps across reloads.
type Config struct {
	Issuer    *Issuer // nil without OIDC
	Limiter   Limiter // nil for no limit
	Site      *Site
	CookieKey []byte // signs the console's sessions
	SignOuts  SignOuts
}

// Gate authenticates requests, checks their role and limits their rate.
type Gate struct {
	Config
	state atomic.Pointer[gateState]
}

type gateState struct {
	callers *Callers
	open    bool
	tenures map[keyHolder]tenure
}

// A tenure lasts for as long as the policies name an identity with that key, or with claims.
type tenure struct {
	context.Context
	end context.CancelFunc
}

var anyAgent = keyHolder{Identity: Identity{Anonymous, Agent}}

// NewGate returns a gate that admits nobody until Switch is called.
func NewGate(cfg Config) *Gate {
	g := &Gate{Config: cfg}
	g.state.Store(&gateState{callers: &Callers{}})
	return g
}

// Switch replaces the callers; while open, agent routes need no key. It ends
// the requests of withdrawn callers and keys, runs between, and only then admits new ones.
func (g *Gate) Switch(callers *Callers, open bool, between func()) {
	old, next := g.state.Load(), &gateState{callers, open, map[keyHolder]tenure{}}
	ids := callers.holders()
	if open {
		ids = append(ids, anyAgent)
	}
	for _, id := range ids {
		t, ok := old.tenures[id]
		if !ok {
			t.Context, t.end = context.WithCancel(context.Background())
		}
		next.tenures[id] = t
	}
	for id, t := range old.tenures {
		if _, stays := next.tenures[id]; !stays {
			t.end()
		}
	}
	between()
	g.state.Store(next)
}

// Open reports whether agent routes need no key.
func (g *Gate) Open() bool { return g.state.Load().open }

// Access says who may use a route.
type Access struct {
	Roles  []Role
	APIKey bool          // the key may also come as X-Api-Key
	Refuse reply.Refuser // reply.Error unless set
}

func (a Access) admits(id Identity) bool { return slices.ContainsFunc(a.Roles, id.Has) }

// forPeople reports whether a member or a developer can use the route.
func (a Access) forPeople() bool { return a.admits(Identity{Role: Developer}) }

type refusal struct {
	status  int
	message string
	scopes  []string // that would let the token in
}

func refused(status int, message string) *refusal { return &refusal{status: status, message: message} }

var (
	errNoKey  = refused(http.StatusUnauthorized, "this route needs a key; send it as `Authorization: Bearer KEY`")
	errBadKey = refused(http.StatusUnauthorized, "the key is not one of the loaded policy's callers")
)

// Require passes to next the requests that access admits, with their Identity
// in the context and their credentials removed.
func (g *Gate) Require(access Access, next http.Handler) http.Handler {
	refuse := access.Refuse
	if refuse == nil {
		refuse = reply.Error
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		state := g.state.Load()
		id, no := g.authorize(r, access, state)
		if no == nil && state.tenures[id].Err() != nil {
			no = errBadKey
		}
		if no != nil {
			if no.status == http.StatusUnauthorized || no.scopes != nil {
				w.Header().Set("WWW-Authenticate", g.challenge(r, no))
			}
			refuse(w, r, no.status, no.message)
			return
		}
		if g.Limiter != nil {
			if wait, ok := g.Limiter.Allow(r.Context(), id.Caller); !ok {
				w.Header().Set("Retry-After", strconv.Itoa(OverLimit(wait).seconds()))
				refuse(w, r, http.StatusTooManyRequests, OverLimit(wait).Error())
				return
			}
		}
		for _, name := range [...]string{"Authorization", "X-Api-Key", "X-Operator-Token", "Cookie", proofHeader} {
			r.Header.Del(name)
		}
		ctx, cancel := context.WithCancel(With(r.Context(), id.Identity))
		defer cancel()
		defer context.AfterFunc(state.tenures[id].Context, cancel)()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

func (g *Gate) authorize(r *http.Request, access Access, state *gateState) (keyHolder, *refusal) {
	id, no := g.identify(r, access, state.callers)
	person := access.forPeople() && asPerson(r)
	switch {
	case no == nil && access.admits(id.Identity):
		return id, nil
	case state.open && slices.Contains(access.Roles, Agent) && !person:
		// Whatever key was sent: model SDKs insist on some.
		return anyAgent, nil
	case no != nil:
		return keyHolder{}, no
	}
	return keyHolder{}, refused(http.StatusForbidden, fmt.Sprintf("this route needs the %s role, and the caller's role is %s", access.Roles[0], id.Role))
}

func asPerson(r *http.Request) bool {
	return r.Header.Get("X-Operator-Token") != "" || r.Header.Get(proofHeader) != ""
}

func (g *Gate) identify(r *http.Request, access Access, callers *Callers) (keyHolder, *refusal) {
	if len(r.Header["Authorization"]) > 1 || len(r.Header["X-Api-Key"]) > 1 || len(r.Header["X-Operator-Token"]) > 1 {
		return keyHolder{}, refused(http.StatusUnauthorized, "the request repeats a key's header; send one key")
	}
	if key := r.Header.Get("X-Operator-Token"); key != "" && access.forPeople() {
		if holder, ok := callers.byKey(key); ok {
			if holder.Role == Agent {
				return keyHolder{}, refused(http.StatusForbidden, "X-Operator-Token is for people, and this is an agent's key")
			}
			return holder, nil
		}
		return keyHolder{}, errBadKey
	}
	if r.Header.Get(proofHeader) != "" && access.forPeople() {
		return g.bySession(r, callers)
	}
	key := bearer(r)
	if other := r.Header.Get("X-Api-Key"); other != "" && access.APIKey {
		key = other
	}
	if key == "" {
		return keyHolder{}, errNoKey
	}
	if holder, ok := callers.byKey(key); ok {
		return holder, nil
	}
	if g.Issuer == nil || strings.Count(key, ".") != 2 {
		return keyHolder{}, errBadKey
	}
	claims, no := g.Issuer.verify(r.Context(), key)
	if no != nil {
		return keyHolder{}, no
	}
	id, no := callers.byClaims(claims, access)
	return keyHolder{Identity: id}, no
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
