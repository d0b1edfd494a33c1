package session

import (
	"context"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
)

// A session outlasts its owner's tokens. Each request goes by its own token, and the session's own work by the latest.

// A keptIdentity has its claims as text, since a session may last for hours.
type keptIdentity struct {
	caller, subject, claims string
	token                   string // only if a server needs it for an exchange
}

func (k keptIdentity) parse() lang.Identity {
	id := lang.Identity{Caller: k.caller, Subject: k.subject}
	if k.claims != "" {
		id.Claims, _ = jsonval.ParseString(k.claims, jsonval.Limits{}) // They have been parsed before.
	}
	return id
}

func (s *Session) latestIdentity() keptIdentity {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.identity
}

// cost is what a token adds to a session. Any number of people may have a shared session, so that is charged too.
func (k keptIdentity) cost(shared bool) int {
	if k.claims != "" && shared {
		return sessionCost + len(k.claims) + len(k.token)
	}
	return len(k.claims) + len(k.token)
}

// Identify notes who has made the session's latest request. If their claims have changed, links that name the old
// ones are retired, and the client is told to list its tools again. It fails if there is no memory for the claims.
func (s *Session) Identify(ctx context.Context, id lang.Identity) error {
	next := keptIdentity{caller: id.Caller, subject: id.Subject}
	if id.Claims != nil {
		next.claims = id.Claims.String()
		if s.Catalog().AnyExchanges {
			next.token = auth.TokenFrom(ctx)
		}
	}
	old := s.latestIdentity()
	if old == next {
		return nil
	}
	if cost := next.cost(s.Shared); cost > 0 {
		if err := s.Keep(cost); err != nil {
			if old.claims == "" {
				s.End(err)
			}
			return err
		}
	}
	next.subject, next.claims = strings.Clone(next.subject), strings.Clone(next.claims)
	s.mu.Lock()
	old, s.identity = s.identity, next
	s.mu.Unlock()
	s.Free(old.cost(s.Shared))
	// Several clients may take turns in a shared session. Its key has their headers, and they are told of no change.
	if old.claims == "" || s.Shared {
		return nil
	}
	for _, l := range s.OpenLinks() {
		if headers, _ := l.Server.Upstream.HeadersFor(id); !maps.Equal(headers, l.headers) {
			l.Retire()
		}
	}
	if e := s.Catalog().Engine; !e.ClaimsRead(old.parse().Claims).Equal(e.ClaimsRead(id.Claims)) {
		s.Announce(lang.ToolsChanged)
	}
	return nil
}

// identityFor returns who has made the request that ctx belongs to or, if there is none, the latest request.
func (s *Session) identityFor(ctx context.Context) (_ lang.Identity, token string) {
	if id := auth.From(ctx).Identity; id.Caller != "" {
		return id, auth.TokenFrom(ctx)
	}
	latest := s.latestIdentity()
	return latest.parse(), latest.token
}

// personFor returns whose token a server gets. Only a stdio client has the sign-in of `mcpfw login`.
func (s *Session) personFor(ctx context.Context) signin.Person {
	if s.Stdio {
		return signin.Person{Owner: signin.Login()}
	}
	id, token := s.identityFor(ctx)
	p := signin.Person{Owner: signin.Subject(id.Subject)}
	if id.Subject != "" { // Callers without one share their sessions, and so would share the server's.
		p.Token = token
	}
	if seconds, err := strconv.ParseFloat(id.Claims.Get("exp").Literal(), 64); err == nil {
		p.Expiry = time.Unix(int64(seconds), 0)
	}
	return p
}

// headersFor fills a server's headers.
func (s *Session) headersFor(ctx context.Context, srv *catalog.Server) (upstream.PersonalHeaders, error) {
	if !srv.Upstream.Personal() {
		return nil, nil
	}
	id, _ := s.identityFor(ctx)
	return srv.Upstream.HeadersFor(id)
}
