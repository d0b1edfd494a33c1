package signin

import (
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
)

const (
	atRoot   = "/.well-known/oauth-protected-resource"
	atPath   = atRoot + "/mcp"
	oauthDoc = "/.well-known/oauth-authorization-server"
	oidcDoc  = "/.well-known/openid-configuration"
)

type routes = map[string]http.HandlerFunc

func resourceDoc(resource string, issuers ...string) http.HandlerFunc {
	return sending(object{"resource": resource, "authorization_servers": issuers})
}

// providerDoc is metadata with the endpoints of the rig's provider.
func (r *rig) providerDoc(issuer string) http.HandlerFunc {
	at := r.provider.URL
	return sending(object{
		"issuer": issuer, "authorization_endpoint": at + "/authorize", "token_endpoint": at + "/token",
		"registration_endpoint": at + "/register", "code_challenge_methods_supported": []string{"S256"},
	})
}

func redirecting(to string) http.HandlerFunc {
	return http.RedirectHandler(to, http.StatusFound).ServeHTTP
}

func page(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<!doctype html>") }

func TestResourceMetadata(t *testing.T) {
	r := newRig(t)
	origin, issuer := r.up.Origin, r.provider.URL
	good, bare := resourceDoc(r.up.URL, issuer), challenging("Bearer")
	named := challenging(`Basic realm="x", Bearer resource_metadata="` + origin + `/named"`)
	onlyFor := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, req *http.Request) {
			if body, _ := io.ReadAll(req.Body); strings.Contains(req.Method+string(body), text) {
				named(w, req)
			} else if text == http.MethodGet {
				w.WriteHeader(http.StatusMethodNotAllowed)
			}
		}
	}
	for name, c := range map[string]struct {
		routes routes
		want   string // the resource, or a part of the error
	}{
		"the challenge first": {routes{"/mcp": named, "/named": resourceDoc(origin, issuer)}, origin},
		"a sloppy challenge": {routes{
			"/mcp":   challenging(`Bearer scope="" resource_metadata="` + origin + `/named"`),
			"/named": resourceDoc(origin, issuer),
		}, origin},
		"then the path": {routes{
			"/mcp": named, "/named": http.NotFound, atRoot: resourceDoc(origin, issuer),
		}, r.up.URL},
		"then the root":          {routes{"/mcp": bare, atPath: page, atRoot: resourceDoc(origin+"/", issuer)}, origin + "/"},
		"a trailing slash":       {routes{atPath: resourceDoc(r.up.URL+"/", issuer+"/")}, r.up.URL + "/"},
		"open lists":             {routes{"/mcp": sending(object{})}, r.up.URL},
		"a challenge for a GET":  {routes{"/mcp": onlyFor(http.MethodGet), atPath: http.NotFound, "/named": good}, r.up.URL},
		"a challenge for a call": {routes{"/mcp": onlyFor("tools/call"), atPath: http.NotFound, "/named": good}, r.up.URL},
		"a second issuer":        {routes{atPath: resourceDoc(r.up.URL, origin+"/none", issuer)}, r.up.URL},
		"a redirect":             {routes{atPath: redirecting("/moved"), "/moved": good}, r.up.URL},

		"another origin":  {routes{atPath: resourceDoc(issuer+"/mcp", issuer)}, "`oauth.resource`"},
		"another path":    {routes{atPath: resourceDoc(origin+"/mc", issuer)}, "not for the server's `url`"},
		"a longer path":   {routes{atPath: resourceDoc(r.up.URL+"/admin", issuer)}, "not for the server's `url`"},
		"no issuer":       {routes{atPath: resourceDoc(r.up.URL)}, "names no authorization server"},
		"an outage":       {routes{atPath: refusing(503, "", "")}, "answered HTTP 503"},
		"a huge document": {routes{atPath: resourceDoc(strings.Repeat("x", maxMetadataBytes))}, "larger than 1 MiB"},
		"no sign-in":      {routes{"/mcp": sending(object{}), atPath: http.NotFound}, "asks for no sign-in"},
		"a key":           {routes{"/mcp": bare, atPath: http.NotFound, "/register": http.NotFound}, "a key in `headers`"},
		"endless redirects": {routes{
			"/mcp": sending(object{}), atPath: redirecting(atPath),
		}, "asks for no sign-in"},
	} {
		t.Run(name, func(t *testing.T) {
			r.serve(c.routes)
			r.limitsOf(ada.Owner).begins = newLimiter()
			address, _, err := r.Begin(t.Context(), ada.Owner, Redirect{URI: callback})
			if !strings.HasPrefix(c.want, "http") {
				says(t, err, c.want)
				return
			}
			must.Succeed(t, err)
			equal(t, "the resource", must.Get(url.Parse(address)).Query().Get("resource"), c.want)
		})
	}
}

func TestProviderMetadata(t *testing.T) {
	r := newRig(t)
	at := r.provider.URL
	tenant := at + "/a/v2.0"
	r.serve(routes{atPath: resourceDoc(r.up.URL, tenant)})
	good, wrong := r.providerDoc(tenant), r.providerDoc("https://other.example")
	const first, second, third = oauthDoc + "/a/v2.0", oidcDoc + "/a/v2.0", "/a/v2.0" + oidcDoc
	for name, c := range map[string]struct {
		routes routes
		want   string // the issuer, or a part of the error
	}{
		"OAuth first":         {routes{first: good, second: r.providerDoc(tenant + "/")}, tenant},
		"then OpenID":         {routes{second: good, third: r.providerDoc(tenant + "/")}, tenant},
		"then after the path": {routes{first: page, second: sending(object{"error": "x"}), third: good}, tenant},
		"Entra's template":    {routes{third: r.providerDoc(at + "/{tenantid}/v2.0")}, at + "/{tenantid}/v2.0"},
		"Entra's tenant ID":   {routes{third: r.providerDoc(at + "/1"), "/1" + oidcDoc: r.providerDoc(at + "/1")}, at + "/1"},

		"another issuer":     {routes{first: wrong}, `is for the issuer "https://other.example"`},
		"one with no answer": {routes{first: r.providerDoc(at + "/1")}, "is for the issuer"},
		"another's template": {routes{first: r.providerDoc("https://other.example/{tenantid}/v2.0")}, "is for the issuer"},
		"none":               {nil, "has no metadata"},
	} {
		t.Run(name, func(t *testing.T) {
			r.provide(c.routes)
			_, pending, err := r.Begin(t.Context(), ada.Owner, Redirect{URI: callback})
			if !strings.HasPrefix(c.want, "http") {
				says(t, err, c.want)
				return
			}
			must.Succeed(t, err)
			equal(t, "the issuer", pending.Attempt.Terms.Issuer, c.want)
		})
	}
}

func TestAServerThatIsItsOwnProvider(t *testing.T) {
	r := newRig(t)
	own := routes{"/mcp": challenging(""), atPath: http.NotFound, oauthDoc: r.providerDoc(r.up.Origin)}
	r.serve(own)
	address, _, err := r.Begin(t.Context(), ada.Owner, Redirect{URI: callback})
	must.Succeed(t, err)
	equal(t, "with metadata", strings.HasPrefix(address, r.provider.URL+"/authorize?"), true)

	r.serve(routes{"/mcp": challenging(""), atPath: http.NotFound, "/register": r.provider.Serve, "/token": r.provider.Serve})
	address, pending, err := r.Begin(t.Context(), ada.Owner, Redirect{URI: callback})
	must.Succeed(t, err)
	query := must.Get(r.provider.Approve(r.provider.URL+strings.TrimPrefix(address, r.up.Origin), "ada")).Query()
	query.Del("iss")
	must.Get(r.Finish(t.Context(), ada.Owner, pending, query))
	equal(t, "with the default endpoints", r.user(ada), "ada")
}

func TestPKCEIsRequired(t *testing.T) {
	r := newRig(t)
	r.declare("code_challenge_methods_supported", nil)
	says(t, r.beginError(), "PKCE", "`client_id`")
	r.provider.AddClient("gateway", "")
	r.configure(lang.OAuth{Flow: lang.UserSignIn, ClientID: "gateway"})
	r.signIn(ada)
	equal(t, "the method", r.last(oauthtest.Authorizes).Get("code_challenge_method"), "S256")
	r.declare("code_challenge_methods_supported", []string{"plain"})
	says(t, r.beginError(), "PKCE")
}

func TestAnEndpointsOwnQueryCannotReplaceAParameter(t *testing.T) {
	r := newRig(t)
	r.declare("authorization_endpoint", r.provider.URL+"/authorize?policy=a&resource=other&redirect_uri=other#x")
	r.signIn(ada)
	form := r.last(oauthtest.Authorizes)
	equal(t, "the parameters", strings.Join(slices.Concat(form["policy"], form["resource"], form["redirect_uri"]), " "),
		"a "+r.up.URL+" "+callback)
}

func TestHeadersGoOnlyToTheServer(t *testing.T) {
	r := newRig(t)
	r.guard.header = http.Header{"X-Key": {"for the server"}, "Authorization": {"Basic x"}}
	seen := make(chan string, 2)
	note := func(next http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, req *http.Request) {
			seen <- req.Header.Get("X-Key") + req.Header.Get("Authorization")
			next(w, req)
		}
	}
	r.serve(routes{atPath: note(redirecting(r.provider.URL + "/moved"))})
	r.provide(routes{"/moved": note(resourceDoc(r.up.URL, r.provider.URL))})
	r.signIn(ada)
	equal(t, "at the server", <-seen, "for the server")
	equal(t, "elsewhere", <-seen, "")
}
