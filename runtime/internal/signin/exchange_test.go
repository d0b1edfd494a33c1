package signin

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
)

func (r *rig) useFlow(flow lang.OAuthFlow, resource *string) {
	r.provider.AddClient("gateway", "open-sesame")
	r.provider.Set(func(s *oauthtest.Settings) {
		s.Subject = func(token string) string { return strings.TrimPrefix(token, "token-of-") }
	})
	r.configure(lang.OAuth{
		Flow: flow, TokenURL: r.provider.URL + "/token", ClientID: "gateway", ClientSecret: "open-sesame",
		Audience: "files", Scopes: []string{"read", "write"}, Resource: resource,
	})
}

func caller(name string) Person { return Person{Token: "token-of-" + name} }

func TestExchange(t *testing.T) {
	r := newRig(t)
	r.useFlow(lang.TokenExchange, nil)
	var wg sync.WaitGroup
	for range 5 {
		for _, name := range []string{"ada", "bob"} {
			wg.Go(func() { equal(t, "the user", r.user(caller(name)), name) })
		}
	}
	wg.Wait()
	equal(t, "exchanges", r.provider.Count(oauthtest.Exchanges), 2)
	form := r.last(oauthtest.Exchanges)
	equal(t, "the request", form.Get("audience")+", "+form.Get("scope")+", "+form.Get("resource"),
		"files, read write, "+r.up.URL)

	old := r.token(caller("ada"))
	must.Get(r.refused(caller("ada"), old, http.StatusUnauthorized, ""))
	equal(t, "after a refusal", r.token(caller("ada")) == old, false)
	equal(t, "a caller with a key", errors.Is(r.tokenError(ada), ErrNoCallerToken), true)
}

func TestAnExchangedTokenDoesNotOutliveTheCallers(t *testing.T) {
	r := newRig(t)
	r.useFlow(lang.TokenExchange, nil)
	p := caller("ada")
	p.Expiry = time.Now().Add(10 * time.Minute)
	r.token(p)
	equal(t, "it is kept until", r.cacheFor(p).token.Load().until, p.Expiry)
	p.Expiry = past()
	says(t, r.tokenError(p), "has expired")

	r.onGrant(oauthtest.Exchanges, sending(object{"access_token": "one that never expires"}))
	r.token(caller("bob"))
	until := r.cacheFor(caller("bob")).token.Load().until
	equal(t, "with no expiry at all", !until.IsZero() && time.Until(until) <= maxExchangeAge, true)
}

func TestTheCallersTokenIsNeitherGivenOutNorShown(t *testing.T) {
	r := newRig(t)
	r.useFlow(lang.TokenExchange, nil)
	p := caller("a+da")
	r.onGrant(oauthtest.Exchanges, sending(object{"access_token": p.Token}))
	says(t, r.tokenError(p), "never goes to a server")
	r.onGrant(oauthtest.Exchanges, refusing(400, "invalid_request", p.Token+" token-of-a%2Bda open-sesame"))
	says(t, r.tokenError(p), "invalid_request: [redacted] [redacted] [redacted];")
	r.onGrant(oauthtest.Exchanges, sending(object{"access_token": "a\r\nHeader: b"}))
	says(t, r.tokenError(p), "does not fit in a header")
}

func TestFailingExchangesAreLimited(t *testing.T) {
	r := newRig(t)
	r.useFlow(lang.TokenExchange, nil)
	unknown := caller("")
	says(t, r.tokenError(unknown), "invalid_grant")
	r.cacheFor(unknown).failures = rate.NewLimiter(0, 1)
	for range 5 {
		says(t, r.tokenError(unknown), "invalid_grant")
	}
	equal(t, "exchanges", r.provider.Count(oauthtest.Exchanges), 2)
	equal(t, "another caller", r.user(caller("bob")), "bob")
}

func TestRefusalsOfResourceNameTheRemedy(t *testing.T) {
	r := newRig(t)
	const entra = "AADSTS9010010: The resource parameter provided in the request doesn't match with the requested scopes."
	for flow, kind := range map[lang.OAuthFlow]string{
		lang.ClientCredentials: oauthtest.OwnTokens, lang.TokenExchange: oauthtest.Exchanges,
	} {
		r.useFlow(flow, nil)
		r.onGrant(kind, refusing(400, "invalid_target", entra+"\r\nTrace ID: 1"))
		says(t, r.tokenError(caller("ada")), "HTTP 400 invalid_target: "+entra+"; Entra", "`oauth.resource`")
		r.onGrant(kind, refusing(400, "invalid_request", "Parameter 'resource' is not supported"))
		says(t, r.tokenError(caller("ada")), "`oauth.resource`", `""`)
		r.onGrant(kind, refusing(401, "invalid_client", "wrong secret"))
		says(t, r.tokenError(caller("ada")), "invalid_client: wrong secret", "`client_secret`")

		r.onGrant("", nil)
		r.useFlow(flow, new(""))
		r.token(caller("ada"))
		equal(t, "a resource is sent", r.last(kind).Has("resource"), false)
	}
	r.configure(lang.OAuth{Flow: lang.UserSignIn})
	pending, query := r.begin(ada)
	query.Set("error", "invalid_target")
	query.Set("error_description", entra)
	_, err := r.Finish(t.Context(), ada.Owner, pending, query)
	says(t, err, entra, "`oauth.resource`")
}
