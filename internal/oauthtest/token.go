package oauthtest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

func (p *Provider) newGrant(user, client string, form url.Values) *grant {
	isWithheld := func(scope string) bool { return slices.Contains(p.settings.Withheld, scope) }
	scopes := slices.DeleteFunc(strings.Fields(form.Get("scope")), isWithheld)
	return &grant{user: user, client: client, resource: form.Get("resource"), scopes: scopes}
}

// authenticate returns the ID of a request's client, or refuses the request and returns "".
func (p *Provider) authenticate(w http.ResponseWriter, r *http.Request) string {
	id, secret := r.Form.Get("client_id"), r.Form.Get("client_secret")
	if user, password, ok := r.BasicAuth(); ok {
		id, _ = url.QueryUnescape(user)
		secret, _ = url.QueryUnescape(password)
	}
	if c, known := p.clients[id]; !known || c.secret != secret {
		Refuse(w, http.StatusUnauthorized, "invalid_client", "unknown client or wrong secret")
		return ""
	}
	return id
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	id := p.authenticate(w, r)
	if id == "" {
		return
	}
	g := p.grantFor(id, r.Form)
	if g == nil || g.revoked || g.client != id {
		Refuse(w, http.StatusBadRequest, "invalid_grant", "the grant is unknown, used or revoked")
		return
	}
	if g.resource != r.Form.Get("resource") {
		Refuse(w, http.StatusBadRequest, "invalid_target", "the resource is not that of the grant")
		return
	}
	token, lifetime := p.newSecret("at-"), cmp.Or(p.settings.Lifetime, time.Hour)
	p.access[token] = access{g, time.Now().Add(lifetime)}
	answer := map[string]any{
		"access_token": token, "token_type": "bearer", "expires_in": int(lifetime.Seconds()),
		"scope": strings.Join(g.scopes, " "),
	}
	switch kind := r.Form.Get("grant_type"); {
	case kind == Exchanges:
		answer["issued_token_type"] = "urn:ietf:params:oauth:token-type:access_token"
	case kind != OwnTokens && !p.settings.NoRefresh:
		g.refresh = p.newSecret("rt-")
		p.refresh[g.refresh], answer["refresh_token"] = g, g.refresh
	}
	JSON(w, http.StatusOK, answer)
}

// grantFor returns the grant that a token request proves, or nil.
func (p *Provider) grantFor(client string, form url.Values) *grant {
	switch form.Get("grant_type") {
	case Codes:
		c := p.codes[form.Get("code")]
		delete(p.codes, form.Get("code"))
		challenge := oauth2.S256ChallengeFromVerifier(form.Get("code_verifier"))
		if c.challenge == challenge && c.redirect == form.Get("redirect_uri") {
			return c.grant
		}
	case Refreshes:
		g := p.refresh[form.Get("refresh_token")]
		if g != nil && g.refresh != form.Get("refresh_token") {
			g.revoked = true
			p.requests[Reuses] = append(p.requests[Reuses], form)
		}
		return g
	case Exchanges:
		subjectOf := p.settings.Subject
		if subjectOf == nil {
			subjectOf = jwtSubject
		}
		if user := subjectOf(form.Get("subject_token")); user != "" && form.Has("subject_token_type") {
			return p.newGrant(user, client, form)
		}
	case OwnTokens:
		return p.newGrant(client, client, form)
	}
	return nil
}

func jwtSubject(token string) string {
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, _ := base64.RawURLEncoding.DecodeString(encoded)
	var claims struct{ Sub string }
	_ = json.Unmarshal(payload, &claims)
	return claims.Sub
}

func (p *Provider) revoke(w http.ResponseWriter, r *http.Request) {
	id, token := p.authenticate(w, r), r.Form.Get("token")
	if g := p.refresh[token]; g != nil && g.client == id {
		g.revoked = true
	}
	if a, known := p.access[token]; known && a.client == id {
		delete(p.access, token)
	}
}

// Verify returns the user and the scopes of a token that is good for a resource. The user is "" if it is not.
// A token that was asked for with no resource, or with a name that is no web address, is good for all.
func (p *Provider) Verify(token, resource string) (user string, scopes []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	a, known := p.access[token]
	if !known || a.revoked || time.Now().After(a.expiry) ||
		strings.HasPrefix(a.resource, "http") && !strings.HasPrefix(resource+"/", strings.TrimSuffix(a.resource, "/")+"/") {
		return "", nil
	}
	return a.user, a.scopes
}
