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

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

// Every request of a console session needs both a cookie, which scripts cannot read, and a CSRF token. The page sends
// the token as a header, so no other site can forge a request. Browsers also send the cookie to other ports of the same
// host, but a server there cannot use it without the token.
const (
	cookieName      = "mcpfw_session"
	csrfHeader      = "X-Csrf-Token"
	signOutKind     = "signout"
	sessionLifetime = 12 * time.Hour
)

// SignOuts is the part of the store that remembers, for all replicas, which console sessions have been signed out.
type SignOuts interface {
	Put(context.Context, notes.Note) error
	Get(ctx context.Context, owner, kind, key string) (notes.Note, error)
}

var errUnknownKey = reply.Errorf(http.StatusUnauthorized, "that is not the operator token or the key of a caller")

// SignIn sets a session cookie for the caller who has the key, and returns a CSRF token. Errors have a [reply.Status].
func (g *Gate) SignIn(w http.ResponseWriter, r *http.Request, key string) (Identity, string, error) {
	// Trim the key, as HTTP trims a header. Refuse an empty key: a policy may contain the hash of "" by mistake.
	key = strings.TrimSpace(key)
	holder, ok := g.state.Load().callers.byKey(key)
	if !ok || key == "" {
		return Identity{}, "", errUnknownKey
	}
	if !holder.Has(lang.Member) {
		const message = "that is an agent's key; the console is for members and developers"
		return Identity{}, "", reply.Errorf(http.StatusForbidden, message)
	}
	sessionID := strconv.FormatInt(time.Now().Add(sessionLifetime).Unix(), 10) + "." + rand.Text()
	g.setCookie(w, r, sessionID, int(sessionLifetime.Seconds()))
	name := base64.RawURLEncoding.EncodeToString([]byte(holder.Caller))
	return holder.Identity, name + "." + g.sessionMAC(sessionID, holder), nil
}

// SignOut deletes the browser's cookie, and revokes the session so that a stolen cookie stops working too. It is not
// rate limited, because a thief could then use up the limit to block the sign-out.
func (g *Gate) SignOut(w http.ResponseWriter, r *http.Request) error {
	g.setCookie(w, r, "", -1)
	s, ok := g.session(r, g.state.Load().callers)
	if !ok {
		return nil
	}
	ctx := context.WithoutCancel(r.Context())
	if _, err := g.SignOuts.Get(ctx, s.Caller, signOutKind, s.sessionID); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return g.SignOuts.Put(ctx, notes.Note{Owner: s.Caller, Kind: signOutKind, Key: s.sessionID, Expires: s.expires})
}

func (g *Gate) setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}

// sessionMAC binds a session ID to a caller's key, so that the session ends when that key is removed from the policy.
func (g *Gate) sessionMAC(sessionID string, holder credential) string {
	mac := hmac.New(sha256.New, g.CookieKey)
	mac.Write(holder.hash[:])
	mac.Write([]byte(sessionID))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

var errNoSession = unauthorized("the session has ended; sign in again")

func (g *Gate) bySession(r *http.Request, callers *Callers) (credential, *refusal) {
	s, ok := g.session(r, callers)
	if !ok {
		return credential{}, errNoSession
	}
	_, err := g.SignOuts.Get(r.Context(), s.Caller, signOutKind, s.sessionID)
	switch {
	case err == nil:
		return credential{}, errNoSession
	case !errors.Is(err, store.ErrNotFound):
		return credential{}, unavailable("the session cannot be checked: the gateway's store cannot be reached")
	}
	return s.credential, nil
}

type session struct {
	credential
	sessionID string
	expires   time.Time
}

// session checks the cookie and the CSRF token without the store, so that forged requests cause no database load.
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
	encoded, mac, _ := strings.Cut(r.Header.Get(csrfHeader), ".")
	name, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return session{}, false
	}
	for _, holder := range callers.keys {
		if holder.Caller == string(name) && holder.Has(lang.Member) &&
			hmac.Equal([]byte(mac), []byte(g.sessionMAC(cookie.Value, holder))) {
			return session{holder, cookie.Value, time.Unix(unix, 0)}, true
		}
	}
	return session{}, false
}
