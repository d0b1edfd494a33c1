package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A console session has two halves, and every request needs both. The cookie
// is out of a script's reach. The proof is kept by the page and sent as a
// header, so no other site can forge a request; it also makes the cookie
// worthless to a server on another port of the host, which browsers send it to.
const (
	cookieName  = "mcpfw_session"
	proofHeader = "X-Csrf-Token"
	sessionLife = 12 * time.Hour
)

// SignOuts remembers, for all replicas, the sessions that were ended before their time.
type SignOuts interface {
	Add(ctx context.Context, caller, ticket string, until time.Time) error
	Has(ctx context.Context, caller, ticket string) (bool, error)
}

// Reasons that SignIn fails.
var (
	ErrUnknownKey = errors.New("that is not the operator token or the key of a caller")
	ErrAgentKey   = errors.New("that is an agent's key; the console is for members and developers")
)

// SignIn sets a session's cookie for the holder of key, and returns the proof.
func (g *Gate) SignIn(w http.ResponseWriter, r *http.Request, key string) (Identity, string, error) {
	// As in a header. The hash of a variable that was not set must open nothing.
	key = strings.TrimSpace(key)
	holder, ok := g.state.Load().callers.byKey(key)
	if !ok || key == "" {
		return Identity{}, "", ErrUnknownKey
	}
	if !holder.Has(Member) {
		return Identity{}, "", ErrAgentKey
	}
	ticket := strconv.FormatInt(time.Now().Add(sessionLife).Unix(), 10) + "." + rand.Text()
	g.setCookie(w, r, ticket, int(sessionLife.Seconds()))
	return holder.Identity, base64.RawURLEncoding.EncodeToString([]byte(holder.Caller)) + "." + g.seal(ticket, holder), nil
}

// SignOut has the browser drop the cookie, and ends the session for any copy of it.
// It is not rate limited, or whoever had a copy could keep the session from ending.
func (g *Gate) SignOut(w http.ResponseWriter, r *http.Request) error {
	g.setCookie(w, r, "", -1)
	s, ok := g.session(r, g.state.Load().callers)
	if !ok {
		return nil
	}
	ctx := context.WithoutCancel(r.Context())
	if ended, err := g.SignOuts.Has(ctx, s.Caller, s.ticket); ended || err != nil {
		return err
	}
	return g.SignOuts.Add(ctx, s.Caller, s.ticket, s.end)
}

func (g *Gate) setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}

// seal binds a ticket to a key, so that a session ends when its key is removed.
func (g *Gate) seal(ticket string, holder keyHolder) string {
	mac := hmac.New(sha256.New, g.CookieKey)
	mac.Write(holder.hash[:])
	mac.Write([]byte(ticket))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

var errNoSession = refused(http.StatusUnauthorized, "the session has ended; sign in again")

func (g *Gate) bySession(r *http.Request, callers *Callers) (keyHolder, *refusal) {
	s, ok := g.session(r, callers)
	if !ok {
		return keyHolder{}, errNoSession
	}
	switch ended, err := g.SignOuts.Has(r.Context(), s.Caller, s.ticket); {
	case err != nil:
		return keyHolder{}, refused(http.StatusServiceUnavailable, "the session cannot be checked: the gateway's store cannot be reached")
	case ended:
		return keyHolder{}, errNoSession
	}
	return s.keyHolder, nil
}

type session struct {
	keyHolder
	ticket string
	end    time.Time
}

// session checks both halves without the store, so that a stranger costs it nothing.
func (g *Gate) session(r *http.Request, callers *Callers) (session, bool) {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return session{}, false
	}
	end, _, _ := strings.Cut(cookie.Value, ".")
	unix, err := strconv.ParseInt(end, 10, 64)
	if err != nil || time.Now().Unix() >= unix {
		return session{}, false
	}
	encoded, seal, _ := strings.Cut(r.Header.Get(proofHeader), ".")
	name, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return session{}, false
	}
	for _, holder := range callers.keys {
		if holder.Caller == string(name) && holder.Has(Member) && hmac.Equal([]byte(seal), []byte(g.seal(cookie.Value, holder))) {
			return session{holder, cookie.Value, time.Unix(unix, 0)}, true
		}
	}
	return session{}, false
}
