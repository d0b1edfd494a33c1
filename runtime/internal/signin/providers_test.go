package signin

import (
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
)

// metadataAt has the endpoints of a provider, with some fields changed.
func metadataAt(at string, changes object) http.HandlerFunc {
	m := object{
		"issuer": at, "authorization_endpoint": at + "/authorize", "token_endpoint": at + "/token",
		"code_challenge_methods_supported": []string{"S256"},
	}
	maps.Copy(m, changes)
	return sending(m)
}

// Atlassian's metadata under a path declares the host as its issuer, whose own metadata has no registration.
func TestRegistrationOnlyUnderAPath(t *testing.T) {
	r := newRig(t)
	at := r.provider.URL
	r.serve(routes{atPath: resourceDoc(r.up.URL, at+"/tenant")})
	declare := func(changes object) {
		r.provide(routes{oauthDoc: metadataAt(at, nil), oauthDoc + "/tenant": metadataAt(at, changes)})
	}
	declare(object{"registration_endpoint": r.up.Origin + "/register"})
	says(t, r.beginError(), "does not register clients")
	declare(object{"registration_endpoint": at + "/register", "token_endpoint": r.up.Origin + "/token"})
	r.signIn(ada)
	equal(t, "codes at the issuer's own endpoint", r.provider.Count(oauthtest.Codes), 1)
}

func TestAServerThatCopiesItsProvidersMetadata(t *testing.T) {
	r := newRig(t)
	at := r.provider.URL
	declare := func(changes object) {
		r.serve(routes{atPath: resourceDoc(r.up.URL, r.up.Origin), oauthDoc: metadataAt(at, changes)})
	}
	declare(nil)
	r.signIn(ada)
	declare(object{"token_endpoint": r.up.Origin + "/token"})
	says(t, r.beginError(), "is for the issuer")

	// Slack's has declared an issuer whose own metadata is that of another service.
	declare(object{"token_endpoint": at + "/user", "revocation_endpoint": r.up.Origin + "/revoke"})
	says(t, r.beginError(), "is for the issuer", at+"/user", "`oauth.token_url`")
	r.configure(lang.OAuth{Flow: lang.UserSignIn, ClientID: "gateway", TokenURL: at + "/user"})
	_, pending, err := r.Begin(t.Context(), ada.Owner, Redirect{URI: callback})
	must.Succeed(t, err)
	equal(t, "the token endpoint", pending.Attempt.Terms.Endpoint.URL, at+"/user")
	equal(t, "the revocation endpoint", pending.Attempt.Terms.RevocationURL, "")
}

func TestOnlyEntraIsToldTheScopesAgain(t *testing.T) {
	r := newRig(t)
	r.configure(lang.OAuth{Flow: lang.UserSignIn, Scopes: []string{"read"}})
	const entra = "/tenant/oauth2/v2.0/token"
	r.provide(routes{entra: func(w http.ResponseWriter, req *http.Request) {
		req.URL.Path = "/token"
		r.provider.Serve(w, req)
	}})
	for path, want := range map[string]string{"/token": "", entra: "read"} {
		r.declare("token_endpoint", r.provider.URL+path)
		r.signIn(ada)
		r.edit(ada, expire)
		r.token(ada)
		equal(t, "with the code", r.last(oauthtest.Codes).Get("scope"), want)
		equal(t, "with the refresh token", r.last(oauthtest.Refreshes).Get("scope"), want)
	}
}

func TestAuth0IsToldTheAudience(t *testing.T) {
	r := newRig(t)
	r.signIn(ada)
	r.configure(lang.OAuth{Flow: lang.UserSignIn, Audience: "payroll"})
	equal(t, "the sign-in before the edit", reasonOf(r.tokenError(ada)), NotSignedIn)
	r.signIn(ada)
	equal(t, "the audience", r.last(oauthtest.Authorizes).Get("audience"), "payroll")
}

func TestHowARefreshTokenIsAskedFor(t *testing.T) {
	for endpoint, want := range map[string]string{
		"https://id.example/authorize":                         "consent",
		"https://accounts.google.com/o/oauth2/v2/auth":         "consent offline",
		"https://login.microsoftonline.com/a/oauth2/authorize": "",
		"https://id.example/a/oauth2/v2.0/authorize":           "",
	} {
		pending := &Pending{Attempt: attempt{Terms: terms{Asked: []string{offlineAccess}}}}
		address := must.Get(authorizationURL(endpoint, "", pending))
		query := must.Get(url.Parse(address)).Query()
		equal(t, endpoint, strings.TrimSpace(query.Get("prompt")+" "+query.Get("access_type")), want)
	}
}

func TestAProviderThatListsOfflineAccessAndRefusesIt(t *testing.T) {
	for name, refuse := range map[string]func(*rig, url.Values){
		"to the client": func(_ *rig, query url.Values) { query.Set("error", "invalid_scope") },
		"to the person": func(r *rig, _ url.Values) { r.onGrant(oauthtest.Codes, refusing(400, "not_allowed", "")) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			asked := func(p Person, scope string) string {
				r.configure(lang.OAuth{Flow: lang.UserSignIn, Scopes: []string{scope}})
				return strings.Join(must.Get(r.Preview(t.Context(), p.Owner)).Scopes, " ")
			}
			r.declare("scopes_supported", []string{offlineAccess})
			equal(t, "at first", asked(ada, "read"), "read offline_access")
			pending, query := r.begin(ada)
			refuse(r, query)
			_, err := r.Finish(t.Context(), ada.Owner, pending, query)
			says(t, err, "will not add offline_access")
			equal(t, "then", asked(ada, "read"), "read")
			equal(t, "for another person", asked(bob, "read"), "read offline_access")
			equal(t, "with other scopes", asked(ada, "write"), "write offline_access")
		})
	}
}

func TestAClientWithNoSecretStaysWithItsProvider(t *testing.T) {
	r := newRig(t)
	r.provider.AddClient("gateway", "")
	r.configure(lang.OAuth{Flow: lang.UserSignIn, ClientID: "gateway"})
	r.signIn(ada)
	r.serve(routes{
		atPath:   resourceDoc(r.up.URL, r.up.Origin),
		oauthDoc: metadataAt(r.up.Origin, object{"authorization_endpoint": r.provider.URL + "/authorize"}),
	})
	says(t, r.beginError(), "first used for "+r.provider.URL)
}

func TestClientCredentialsGoInTheFormAfterAnyFailure(t *testing.T) {
	for name, failure := range map[string]http.HandlerFunc{
		"invalid_grant": refusing(400, "invalid_grant", ""), "a page": page,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.provider.AddClient("gateway", "open-sesame")
			r.configure(lang.OAuth{TokenURL: r.provider.URL + "/token", ClientID: "gateway", ClientSecret: "open-sesame"})
			r.provide(routes{"/token": func(w http.ResponseWriter, req *http.Request) {
				if req.Form.Has("client_secret") {
					r.provider.Serve(w, req)
				} else {
					failure(w, req)
				}
			}})
			equal(t, "the error", r.tokenError(Person{}), nil)
		})
	}
}

func TestTheServersQueryDoesNotReachItsProvider(t *testing.T) {
	r := newRig(t)
	r.Client = r.process(r.up.URL+"?key=open-sesame", r.server.OAuth)
	r.serve(routes{"/mcp": func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
		} else {
			redirecting(r.provider.URL+"/page")(w, req)
		}
	}})
	referrers := make(chan string, 2)
	r.provide(routes{"/page": func(w http.ResponseWriter, req *http.Request) {
		referrers <- req.Referer()
		_, _ = io.WriteString(w, "Sign in")
	}})
	must.Succeed(t, r.beginError())
	equal(t, "the referrer", <-referrers, "")
	// Sentry refuses a resource that has the query.
	pending, _ := r.begin(ada)
	equal(t, "the resource", pending.Attempt.Terms.Endpoint.Resource, r.up.URL)
}
