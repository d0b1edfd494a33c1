package signin

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
)

func TestEachOwnerHasTheirOwnSignIn(t *testing.T) {
	r := newRig(t)
	equal(t, "before", reasonOf(r.tokenError(ada)), NotSignedIn)
	r.signIn(ada)
	equal(t, "another subject", reasonOf(r.tokenError(bob)), NotSignedIn)
	r.signIn(bob)
	equal(t, "ada's token", r.user(ada), "ada")
	equal(t, "bob's token", r.user(bob), "bob")
	equal(t, "registrations", r.provider.Count(oauthtest.Registrations), 1)
	equal(t, "nobody", errors.Is(r.tokenError(Person{Owner: Subject("")}), ErrNoOwner), true)

	r.signIn(Person{Owner: Login()})
	equal(t, "a subject named as the login is", reasonOf(r.tokenError(Person{Owner: Subject("login")})), NotSignedIn)
	all := must.Get(r.service.ListAll(t.Context(), SignIn{}, 10))
	equal(t, "sign-ins", len(all), 3)
	equal(t, "the last", all[2].Owner.Subject()+" "+all[2].Issuer+" "+all[2].Key, "bob "+r.provider.URL+" "+r.Key())
}

func TestAnotherReplicaFinishesASignIn(t *testing.T) {
	r := newRig(t)
	pending, query := r.begin(ada)
	var stored Pending
	must.Succeed(t, json.Unmarshal(must.Get(json.Marshal(pending)), &stored))
	must.Get(r.process(r.up.URL, r.server.OAuth).Finish(t.Context(), ada.Owner, &stored, query))
	equal(t, "the token", r.user(ada), "ada")
}

func TestASignInBelongsToTheAddressAndTheClient(t *testing.T) {
	r := newRig(t)
	r.signIn(ada)
	user := r.server.OAuth
	for name, c := range map[string]*Client{
		"path":     r.process(r.up.URL+"/other", user),
		"query":    r.process(r.up.URL+"?tenant=other", user),
		"origin":   r.process(r.provider.NewServer(t, nil).URL, user),
		"client":   r.process(r.up.URL, lang.OAuth{Flow: lang.UserSignIn, ClientID: "other"}),
		"resource": r.process(r.up.URL, lang.OAuth{Flow: lang.UserSignIn, Resource: new("")}),
	} {
		_, err := c.Token(t.Context(), ada)
		equal(t, "with another "+name, reasonOf(err), NotSignedIn)
	}
	r.Client = r.process(r.up.URL, user)
	r.server.Name = "renamed"
	equal(t, "under another name", r.user(ada), "ada")
}

func TestAnswersThatAreNotAccepted(t *testing.T) {
	r := newRig(t)
	for want, spoil := range map[string]func(*Pending, url.Values){
		"another sign-in": func(_ *Pending, q url.Values) { q.Set("state", "guessed") },
		"lacks `iss`":     func(_ *Pending, q url.Values) { q.Del("iss") },
		`/", not from`:    func(_ *Pending, q url.Values) { q.Set("iss", q.Get("iss")+"/") },
		"not from":        func(_ *Pending, q url.Values) { q.Add("iss", "https://other.example") },
		"15 minutes":      func(p *Pending, _ url.Values) { p.Expires = past() },
		"with no code":    func(_ *Pending, q url.Values) { q.Del("code") },
		"access_denied: no thanks": func(_ *Pending, q url.Values) {
			q.Set("error", "access_denied")
			q.Set("error_description", "no thanks")
		},
		`issuer "https://other.example"`: func(p *Pending, q url.Values) {
			p.Attempt.SendsIssuer = false
			q.Set("iss", "https://other.example")
			q.Set("error", "not to be shown")
		},
	} {
		pending, query := r.begin(ada)
		spoil(pending, query)
		sent := r.provider.Count(oauthtest.Codes)
		_, err := r.Finish(t.Context(), ada.Owner, pending, query)
		says(t, err, want)
		equal(t, want+": codes sent", r.provider.Count(oauthtest.Codes), sent)
	}
	pending, query := r.begin(ada)
	_, err := r.Finish(t.Context(), bob.Owner, pending, query)
	says(t, err, "another sign-in")
	_, err = r.process(r.provider.NewServer(t, nil).URL, r.server.OAuth).Finish(t.Context(), ada.Owner, pending, query)
	says(t, err, "another server")
	equal(t, "sign-ins", len(must.Get(r.service.ListAll(t.Context(), SignIn{}, 10))), 0)

	must.Get(r.Finish(t.Context(), ada.Owner, pending, query))
	_, err = r.Finish(t.Context(), ada.Owner, pending, query)
	says(t, err, "invalid_grant")
	equal(t, "the sign-in after a replay", r.user(ada), "ada")
}

func TestResourceInEveryRequestOfASignIn(t *testing.T) {
	r := newRig(t)
	for want, configured := range map[string]*string{r.up.URL: nil, "api://files": new("api://files"), "": new("")} {
		r.configure(lang.OAuth{Flow: lang.UserSignIn, Resource: configured})
		r.signIn(ada)
		r.edit(ada, expire)
		equal(t, "the user", r.user(ada), "ada")
		for _, kind := range []string{oauthtest.Authorizes, oauthtest.Codes, oauthtest.Refreshes} {
			form := r.last(kind)
			equal(t, kind, form.Get("resource"), want)
			equal(t, kind+" has one", form.Has("resource"), want != "")
		}
	}
}

func TestScopes(t *testing.T) {
	r := newRig(t)
	asked := func() string {
		r.begin(ada)
		return r.last(oauthtest.Authorizes).Get("scope")
	}
	equal(t, "from the metadata", asked(), "read")
	r.serve(map[string]http.HandlerFunc{"/mcp": challenging(`Bearer scope="a b a"`)})
	equal(t, "from the challenge", asked(), "a b")
	equal(t, "prompt", r.last(oauthtest.Authorizes).Has("prompt"), false)
	r.configure(lang.OAuth{Flow: lang.UserSignIn, Scopes: []string{"c"}})
	equal(t, "from the policy", asked(), "c")
	r.declare("scopes_supported", []string{"offline_access", "admin"})
	equal(t, "with refresh", asked(), "c offline_access")
	equal(t, "prompt", r.last(oauthtest.Authorizes).Get("prompt"), "consent")
}

func TestStepUp(t *testing.T) {
	r := newRig(t)
	refuse := func(scopes string) error {
		again, err := r.refused(ada, r.token(ada),
			http.StatusForbidden, `Bearer error="insufficient_scope", scope="`+scopes+`"`)
		equal(t, "another token", again, false)
		return err
	}
	r.provider.Set(func(s *oauthtest.Settings) { s.Withheld = []string{"admin"} })
	r.signIn(ada)
	says(t, refuse("write"), string(MoreScopes), "(write)")
	needed, _ := errors.AsType[*NeededError](refuse("admin"))
	equal(t, "sent", needed.Sent, true)
	equal(t, "other tools", r.user(ada), "ada")
	equal(t, "another person's scopes", strings.Join(r.signIn(bob).Scopes, " "), "read")

	r.configure(r.server.OAuth)
	equal(t, "granted", strings.Join(r.signIn(ada).Scopes, " "), "read write")
	equal(t, "asked", r.last(oauthtest.Authorizes).Get("scope"), "read write admin")
	equal(t, "a scope that was withheld", refuse("admin"), nil)
	equal(t, "a scope that it has", refuse("write"), nil)
	equal(t, "a token for a scope", refuse(r.token(ada)), nil)
	equal(t, "no scope", refuse(""), nil)
	equal(t, "a scope that cannot fit", refuse(strings.Repeat("x", maxScopeBytes)), nil)

	r.provider.Revoke("ada")
	r.edit(ada, expire)
	equal(t, "revoked", reasonOf(r.tokenError(ada)), Revoked)
	equal(t, "after a revocation", strings.Join(r.signIn(ada).Scopes, " "), "read write")

	says(t, refuse("unheard-of"), string(MoreScopes))
	pending, query := r.begin(ada)
	query.Set("error", "invalid_scope")
	_, err := r.Finish(t.Context(), ada.Owner, pending, query)
	says(t, err, "invalid_scope", "unheard-of")
	equal(t, "a scope that the provider has refused", refuse("unheard-of"), nil)
	equal(t, "the next sign-in", strings.Join(r.signIn(ada).Scopes, " "), "read write")
}

func TestSignOut(t *testing.T) {
	r := newRig(t)
	other := r.process(r.up.URL, r.server.OAuth)
	r.signIn(ada)
	r.signIn(bob)
	token := r.token(ada)
	equal(t, "the outcome", must.Get(other.SignOut(t.Context(), ada.Owner)), SignOut{Found: true, Revoked: true})
	equal(t, "in another process", reasonOf(r.tokenError(ada)), NotSignedIn)
	user, _ := r.provider.Verify(token, r.up.URL)
	equal(t, "the old token's user", user, "")
	equal(t, "revocations", r.provider.Count(oauthtest.Revocations), 2)
	equal(t, "again", must.Get(other.SignOut(t.Context(), ada.Owner)), SignOut{})

	equal(t, "another person", r.user(bob), "bob")
	r.onGrant("", refusing(http.StatusServiceUnavailable, "", ""))
	says(t, must.Get(r.SignOut(t.Context(), bob.Owner)).Failure, "revocation endpoint", "503")
	equal(t, "though it was not revoked", reasonOf(r.tokenError(bob)), NotSignedIn)
}

func TestSignInsCannotBeBegunWithoutLimit(t *testing.T) {
	r := newRig(t)
	r.limitsOf(ada.Owner).begins = rate.NewLimiter(0, 1)
	equal(t, "the first", r.beginError(), nil)
	equal(t, "the next", r.beginError(), ErrTooOften)
	r.signIn(bob)
}
