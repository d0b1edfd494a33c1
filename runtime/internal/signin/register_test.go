package signin

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
)

func (r *rig) clientFor(redirect Redirect) string {
	r.Helper()
	address, _, err := r.Begin(r.Context(), ada.Owner, redirect)
	must.Succeed(r, err)
	return must.Get(url.Parse(address)).Query().Get("client_id")
}

func TestOrderOfClients(t *testing.T) {
	r := newRig(t)
	public := Redirect{URI: "https://gateway.example/callback", Document: "https://gateway.example/client.json"}
	r.clientFor(public)
	equal(t, "the type", r.last(oauthtest.Registrations).Get("application_type"), "web")
	r.clientFor(Redirect{URI: callback})
	equal(t, "the type on loopback", r.last(oauthtest.Registrations).Get("application_type"), "native")

	r.declare("client_id_metadata_document_supported", true)
	equal(t, "a document", r.clientFor(public), public.Document)
	equal(t, "it names itself", strings.Contains(string(ClientDocument(public)), `"client_id":"`+public.Document), true)
	private := Redirect{URI: "https://gateway.internal/callback", Document: "https://gateway.internal/client.json"}
	equal(t, "a document that cannot be fetched", r.clientFor(private) == private.Document, false)

	r.configure(lang.OAuth{Flow: lang.UserSignIn, ClientID: "gateway"})
	equal(t, "a configured client", r.clientFor(public), "gateway")

	r.configure(lang.OAuth{Flow: lang.UserSignIn})
	r.declare("registration_endpoint", nil)
	says(t, r.beginError(), "does not register clients", callback, "`client_id`")
}

func TestARegistrationIsKeptWhileItServes(t *testing.T) {
	r := newRig(t)
	r.declare("token_endpoint_auth_methods_supported", []string{"client_secret_basic", "client_secret_post"})
	r.signIn(ada)
	r.configure(r.server.OAuth)
	r.signIn(bob)
	equal(t, "in another process", r.provider.Count(oauthtest.Registrations), 1)

	const otherPort = "http://127.0.0.1:7001/callback"
	equal(t, "the port to prefer", r.RegisteredURI(t.Context(), otherPort), callback)
	r.clientFor(Redirect{URI: otherPort})
	equal(t, "on another port", r.provider.Count(oauthtest.Registrations), 2)
	r.edit(ada, expire)
	equal(t, "a sign-in of the client before", r.user(ada), "ada")

	r.signIn(ada)
	r.provider.ForgetClients()
	r.edit(ada, expire)
	equal(t, "a sign-in of a forgotten client", reasonOf(r.tokenError(ada)), Revoked)
	r.signIn(ada)
	equal(t, "once it is forgotten", r.provider.Count(oauthtest.Registrations), 4)
}

func TestARegistrationWhoseSecretExpiresIsRenewed(t *testing.T) {
	r := newRig(t)
	register := func(id string, expiry time.Time) string {
		r.provider.AddClient(id, "s")
		r.provide(routes{"/register": sending(object{
			"client_id": id, "client_secret": "s", "client_secret_expires_at": expiry.Unix(),
		})})
		return r.clientFor(Redirect{URI: callback})
	}
	register("first", time.Now().Add(time.Minute))
	equal(t, "near the end", register("second", time.Unix(0, 0)), "second")
	equal(t, "with no end", register("third", time.Unix(0, 0)), "second")
}

func TestARefusedRegistration(t *testing.T) {
	r := newRig(t)
	r.provide(routes{"/register": refusing(403, "invalid_redirect_uri", "not on our list")})
	says(t, r.beginError(), "HTTP 403", "not on our list", "`client_id`")
	r.provide(routes{"/register": refusing(400, "invalid_redirect_uri", "not on our list")})
	says(t, r.beginError(), "HTTP 400 invalid_redirect_uri: not on our list", "`client_id`")
	r.provide(routes{"/register": sending(object{"client_id": 7, "client_secret": "not-to-be-shown"})})
	err := r.beginError()
	says(t, err, "gave no client")
	equal(t, "the secret is shown", strings.Contains(err.Error(), "not-to-be-shown"), false)
}

func TestSecretsStayWithTheirProvider(t *testing.T) {
	r := newRig(t)
	registered := r.Client
	r.signIn(bob)
	configured := lang.OAuth{Flow: lang.UserSignIn, ClientID: "gateway", ClientSecret: "open-sesame"}
	r.provider.AddClient("gateway", "open-sesame")
	r.configure(configured)
	r.signIn(ada)

	other := oauthtest.NewProvider(t)
	r.serve(routes{atPath: resourceDoc(r.up.URL, other.URL)})
	r.configure(configured)
	says(t, r.beginError(), "first used for "+r.provider.URL, "`oauth.token_url`")
	r.edit(ada, expire)
	equal(t, "a refresh", r.user(ada), "ada")
	_, _, err := registered.Begin(t.Context(), bob.Owner, Redirect{URI: callback})
	equal(t, "a new registration", err == nil && other.Count(oauthtest.Registrations) == 1, true)
	equal(t, "token requests to the other", other.Count(oauthtest.Codes)+other.Count(oauthtest.Refreshes), 0)

	configured.TokenURL = r.provider.URL + "/token"
	r.configure(configured)
	says(t, r.beginError(), other.URL+"/token", "not the `token_url`")
	configured.TokenURL = other.URL + "/token"
	r.configure(configured)
	equal(t, "once the policy names it", r.beginError(), nil)
}

func TestSecretsDoNotGoToAnothersRevocationEndpoint(t *testing.T) {
	r := newRig(t)
	r.provider.AddClient("gateway", "open-sesame")
	r.configure(lang.OAuth{
		Flow: lang.UserSignIn, ClientID: "gateway", ClientSecret: "open-sesame", TokenURL: r.provider.URL + "/token",
	})
	other := oauthtest.NewProvider(t)
	other.Set(func(s *oauthtest.Settings) {
		s.EditMetadata = func(m map[string]any) {
			m["authorization_endpoint"], m["token_endpoint"] = r.provider.URL+"/authorize", r.provider.URL+"/token"
			delete(m, "authorization_response_iss_parameter_supported")
		}
	})
	r.serve(routes{atPath: resourceDoc(r.up.URL, other.URL)})
	pending, query := r.begin(ada)
	query.Del("iss")
	must.Get(r.Finish(t.Context(), ada.Owner, pending, query))
	says(t, must.Get(r.SignOut(t.Context(), ada.Owner)).Failure, "not at the origin")
	equal(t, "requests to it", other.Count(oauthtest.Revocations), 0)
}

func TestAProviderThatTakesTheSecretOnlyInTheForm(t *testing.T) {
	r := newRig(t)
	r.provider.AddClient("gateway", "open-sesame")
	r.configure(lang.OAuth{Flow: lang.UserSignIn, ClientID: "gateway", ClientSecret: "open-sesame"})
	inHeader := make(chan struct{}, 10)
	r.provide(routes{"/token": func(w http.ResponseWriter, req *http.Request) {
		if req.Form.Has("client_secret") {
			r.provider.Serve(w, req)
			return
		}
		inHeader <- struct{}{}
		oauthtest.Refuse(w, http.StatusOK, "incorrect_client_credentials", "")
	}})
	r.signIn(ada)
	r.edit(ada, expire)
	equal(t, "the user", r.user(ada), "ada")
	equal(t, "attempts with the header", len(inHeader), 1)
}
