package signin

import (
	"errors"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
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
