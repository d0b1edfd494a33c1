package signin

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
)

func age(g *grant) { g.RenewAt = past() }

func TestProcessesShareOneRefresh(t *testing.T) {
	r := newRig(t)
	r.signIn(ada)
	processes := []*Client{r.Client, r.process(r.up.URL, r.server.OAuth), r.process(r.up.URL, r.server.OAuth)}
	const rounds = 4
	for range rounds {
		r.provider.ExpireAccess()
		r.edit(ada, expire)
		var wg sync.WaitGroup
		for i := range 12 {
			wg.Go(func() {
				token, err := processes[i%len(processes)].Token(t.Context(), ada)
				user, _ := r.provider.Verify(token, r.up.URL)
				equal(t, "the error", err, nil)
				equal(t, "the user", user, "ada")
			})
		}
		wg.Wait()
	}
	equal(t, "refreshes", r.provider.Count(oauthtest.Refreshes), rounds)
	equal(t, "reuses", r.provider.Count(oauthtest.Reuses), 0)
}

func TestACancelledRequestDoesNotLoseTheRotatedToken(t *testing.T) {
	r := newRig(t)
	r.signIn(ada)
	r.edit(ada, expire)
	ctx, cancel := context.WithCancel(t.Context())
	left := make(chan struct{})
	r.onGrant(oauthtest.Refreshes, func(w http.ResponseWriter, req *http.Request) {
		cancel()
		<-left
		r.provider.Serve(w, req)
	})
	_, err := r.Token(ctx, ada)
	equal(t, "the request", errors.Is(err, context.Canceled), true)
	close(left)
	r.edit(ada, expire) // It waits for the refresh.
	equal(t, "the next refresh", r.user(ada), "ada")
	equal(t, "refreshes", r.provider.Count(oauthtest.Refreshes), 2)
}

func TestWhatEndsASignIn(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		reason Reason
		kept   bool
	}{
		"no answer":           {hangUp, "", true},
		"503":                 {refusing(503, "", ""), "", true},
		"invalid_grant a 500": {refusing(500, "invalid_grant", ""), "", true},
		"429":                 {refusing(429, "too_many_requests", ""), "", true},
		"a proxy's page":      {http.NotFound, "", true},
		"no token":            {sending(object{}), "", true},
		"Slack is down":       {refusing(200, "internal_error", ""), "", true},
		"a rotated secret":    {refusing(401, "invalid_client", ""), "", true},
		"an unusual code":     {refusing(403, "unauthorized_client", "refresh_token is invalid"), Expired, true},
		"invalid_grant":       {refusing(400, "invalid_grant", ""), Revoked, false},
		"GitHub":              {refusing(200, "bad_refresh_token", ""), Revoked, false},
		"Entra":               {refusing(400, "interaction_required", ""), Revoked, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.provider.AddClient("gateway", "open-sesame")
			r.configure(lang.OAuth{Flow: lang.UserSignIn, ClientID: "gateway", ClientSecret: "open-sesame"})
			r.signIn(ada)
			r.edit(ada, expire)
			sent := make(chan struct{}, 10)
			r.onGrant(oauthtest.Refreshes, func(w http.ResponseWriter, req *http.Request) {
				sent <- struct{}{}
				c.answer(w, req)
			})
			err := r.tokenError(ada)
			equal(t, "it fails", err != nil, true)
			equal(t, "the reason", reasonOf(err), c.reason)
			equal(t, "requests", len(sent), 1)
			r.onGrant("", nil)
			equal(t, "it works again", r.tokenError(ada) == nil, c.kept)
			equal(t, "it is listed as ended", must.Get(r.service.List(t.Context(), ada.Owner))[0].Ended != "", !c.kept)
		})
	}
}

func TestRefreshAheadOfExpiry(t *testing.T) {
	r := newRig(t)
	r.signIn(ada)
	first := r.token(ada)
	failures := make(chan struct{}, 10)
	r.onGrant(oauthtest.Refreshes, func(w http.ResponseWriter, _ *http.Request) {
		failures <- struct{}{}
		w.WriteHeader(http.StatusBadGateway)
	})
	r.edit(ada, age)
	equal(t, "while the provider is down", r.token(ada), first)
	r.edit(ada, func(*grant) {}) // It waits for the refresh.
	equal(t, "the next request", r.token(ada), first)
	equal(t, "attempts", len(failures), 1)

	r.onGrant("", nil)
	r.edit(ada, age)
	r.token(ada)
	r.edit(ada, func(g *grant) { equal(t, "it is renewed", g.Access != first, true) })
}

func TestARefreshTokenThatIsNotRotatedIsKept(t *testing.T) {
	r := newRig(t)
	r.signIn(ada)
	before := must.Get(r.load(t.Context(), ada.Owner))
	r.edit(ada, expire)
	r.onGrant(oauthtest.Refreshes, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(` {"access_token":"sent-as-plain-text","expires_in":"60","token_type":"user"}`))
	})
	equal(t, "the token", r.token(ada), "sent-as-plain-text")
	equal(t, "the refresh token", must.Get(r.load(t.Context(), ada.Owner)).Refresh, before.Refresh)
}

func TestRefusedToken(t *testing.T) {
	r := newRig(t)
	refuse := func(token string) (bool, error) {
		return r.refused(ada, token, http.StatusUnauthorized, `Bearer error="invalid_token"`)
	}
	r.signIn(ada)
	old := r.token(ada)
	for range 2 {
		equal(t, "there is another", must.Get(refuse(old)), true)
	}
	equal(t, "refreshes", r.provider.Count(oauthtest.Refreshes), 1)

	r.Accepted(ada, r.token(ada))
	equal(t, "after a token that has worked", must.Get(refuse(r.token(ada))), true)
	_, err := refuse(r.token(ada))
	equal(t, "after two in a row", reasonOf(err), Revoked)

	r.Accepted(ada, r.token(ada))
	r.onGrant(oauthtest.Refreshes, refusing(503, "", ""))
	_, err = refuse(r.token(ada))
	says(t, err, "503")
	says(t, r.tokenError(ada), "503") // The refused token is not given out again.

	r.onGrant("", nil)
	old = r.token(ada)
	r.provider.Revoke("ada")
	_, err = refuse(old)
	needed, _ := errors.AsType[*NeededError](err)
	equal(t, "revoked", needed.Reason == Revoked && needed.Sent, true)
	needed, _ = errors.AsType[*NeededError](r.tokenError(ada))
	equal(t, "the next request", needed.Reason == Revoked && !needed.Sent, true)
}

func TestWithoutARefreshToken(t *testing.T) {
	r := newRig(t)
	r.provider.Set(func(s *oauthtest.Settings) { s.NoRefresh = true })
	r.signIn(ada)
	r.edit(ada, age)
	equal(t, "near its end", r.user(ada), "ada")
	r.edit(ada, expire)
	equal(t, "after it", reasonOf(r.tokenError(ada)), Expired)
	equal(t, "in the list", must.Get(r.service.List(t.Context(), ada.Owner))[0].Ended, Expired)

	r.signIn(ada)
	_, _ = r.refused(ada, r.token(ada), http.StatusUnauthorized, "")
	equal(t, "once it is refused", reasonOf(r.tokenError(ada)), Revoked)
}

func TestFailingRefreshesAreLimited(t *testing.T) {
	r := newRig(t)
	r.signIn(ada)
	r.edit(ada, expire)
	r.limitsOf(ada.Owner).refreshes = rate.NewLimiter(0, 2)
	r.onGrant(oauthtest.Refreshes, func(w http.ResponseWriter, req *http.Request) {
		req.Form.Set("refresh_token", "counted")
		r.provider.Serve(httptest.NewRecorder(), req)
		oauthtest.Refuse(w, http.StatusBadRequest, "invalid_request", "no")
	})
	for range 5 {
		equal(t, "the reason", reasonOf(r.tokenError(ada)), Expired)
	}
	equal(t, "refreshes", r.provider.Count(oauthtest.Refreshes), 2)
}
