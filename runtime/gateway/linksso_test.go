package gateway

import (
	"crypto/ed25519"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
)

// An issuer is the gateway's own identity provider. Its code is the authorization request, with the person who signed in.
type issuer struct {
	url string
	key ed25519.PrivateKey
}

func newIssuer(t *testing.T) *issuer {
	i, mux := &issuer{key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}, http.NewServeMux()
	server := httptest.NewUnstartedServer(mux)
	i.url = "http://" + server.Listener.Addr().String()
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		oauthtest.JSON(w, 200, map[string]string{
			"issuer": i.url, "jwks_uri": i.url + "/keys", "token_endpoint": i.url + "/token", "authorization_endpoint": i.url,
		})
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		oauthtest.JSON(w, 200, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: i.key.Public()}}})
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		asked, _ := url.ParseQuery(r.FormValue("code"))
		if oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != asked.Get("code_challenge") {
			oauthtest.Refuse(w, 400, "invalid_grant", "")
			return
		}
		id := i.sign(map[string]any{"aud": "console", "sub": asked.Get("person"), "nonce": asked.Get("nonce")})
		oauthtest.JSON(w, 200, map[string]string{"access_token": "opaque", "token_type": "Bearer", "id_token": id})
	})
	server.Start()
	t.Cleanup(server.Close)
	return i
}

func (i *issuer) sign(claims map[string]any) string {
	claims["iss"], claims["exp"] = i.url, time.Now().Add(time.Hour).Unix()
	signer := must.Get(jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: i.key}, nil))
	return must.Get(must.Get(signer.Sign(must.Get(json.Marshal(claims)))).CompactSerialize())
}

func (i *issuer) agentToken(subject string) string {
	return i.sign(map[string]any{"aud": "gateway", "azp": "agent", "sub": subject})
}

func (i *issuer) forTokens(c *Config) { c.OIDC = OIDC{Issuer: i.url, Audiences: []string{"gateway"}} }
func withSSO(c *Config)               { c.OIDC.ClientID = "console" }

// ssoReturn presses the button for single sign-on, and returns the address to which the person is sent back.
func (t tab) ssoReturn(person string) string {
	t.Helper()
	asked := must.Get(url.Parse(t.press("sso").leavesFor())).Query()
	asked.Set("person", person)
	return asked.Get("redirect_uri") + "?" + url.Values{"state": {asked.Get("state")}, "code": {asked.Encode()}}.Encode()
}

func TestAnAgentsPersonProvesWhoTheyAreBySingleSignOn(t *testing.T) {
	i := newIssuer(t)
	s := newSite(t, i.forTokens, withSSO)
	link, b := s.link(i.agentToken("<b>ann"), "wiki"), s.newBrowser()
	first := b.open(link).shows(200, "Use single sign-on").hides(`name="key"`)
	first.press("key", "key", i.agentToken("<b>ann")).shows(403, "use single sign-on")
	wrong := b.open(first.ssoReturn("eve")).shows(403, someoneElse).hides(beginButton)
	contains(t, wrong.press("sso").leavesFor(), "prompt=login")

	consent := b.open(wrong.ssoReturn("<b>ann")).shows(200, "<b>ann", "<code>staff</code>").hides("<b>")
	done := b.open(consent.approve("ann")).shows(200, "You are signed in to wiki")
	s.hasAccount(i.agentToken("<b>ann"), "wiki", "ann")
	s.hasAccount(i.agentToken("eve"), "wiki", "")
	b.send("GET", publicURL+"/v1/servers", "", "X-Csrf-Token", must.Get(url.ParseQuery(done.form(""))).Get("csrf")).shows(401)

	// A key's subject may be a person's too, unless it is the default one.
	b.open(b.open(s.link(keyOf("ada"), "wiki")).shows(403, `name="key"`).ssoReturn("ada")).shows(200, beginButton)
	forKey := b.open(s.link(keyOf("bot"), "wiki")).hides("Use single sign-on")
	b.open(forKey.ssoReturn("key:bot")).shows(403, "as only a key's subject may")

	s.edit("  staff: {claims: {azp: agent}}\n", "")
	b.open(link).shows(410, linkEnded)
}

func TestNobodyCanPlantTheirSingleSignOn(t *testing.T) {
	i := newIssuer(t)
	s := newSite(t, i.forTokens, withSSO)
	link, eve, ann := s.link(i.agentToken("eve"), "wiki"), s.newBrowser(), s.newBrowser()
	eves, anns := eve.open(link).ssoReturn("eve"), ann.open(link).ssoReturn("ann")
	ann.open(eves+"&error=x&error_description=planted").shows(403, notBegunHere).hides("planted")
	evesCode, _, _ := strings.Cut(eves, "&state=")
	_, annsState, _ := strings.Cut(anns, "&state=")
	ann.open(evesCode+"&state="+annsState).shows(502, "invalid_grant")
	ann.open(anns+"&error=access_denied").shows(403, "access_denied", "Try again")
	ann.open(link).shows(200, "Use single sign-on")
	ann.open(publicURL+"/console/callback?state=other").shows(200, "/console/app.js")
}

func TestWithoutSingleSignOnAnAccessTokenIsTheProof(t *testing.T) {
	i := newIssuer(t)
	s := newSite(t, i.forTokens)
	b := s.newBrowser()
	first := b.open(s.link(i.agentToken("ann"), "wiki")).shows(200, "Access token").hides("single sign-on")
	first.press("sso").shows(404, "is off")
	foreign := i.sign(map[string]any{"aud": "other", "azp": "agent", "sub": "ann"})
	first.press("key", "key", foreign).shows(403, "another audience")
	first.press("key", "key", i.agentToken("")).shows(403, "no subject")
	wrong := first.press("key", "key", i.agentToken("eve")).shows(403, someoneElse)
	b.open(wrong.press("key", "key", i.agentToken("ann")).approve("ann"))
	s.hasAccount(i.agentToken("ann"), "wiki", "ann")
}
