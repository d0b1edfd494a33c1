package gateway

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// listed returns the sign-ins that a caller sees, as SUBJECT/SERVER. It reads them one a page.
func (s *site) listed(caller, query string) string {
	var all []string
	for cursor := ""; ; {
		answer := s.api(keyOf(caller), "GET", "/v1/sign-ins?limit=1&cursor="+url.QueryEscape(cursor)+query)
		page := jsonval.MustParse(strings.TrimPrefix(answer, "200 "))
		for _, e := range page.Get("sign_ins").Elems() {
			all = append(all, e.Get("subject").Text()+"/"+e.Get("server").Text())
		}
		cursor = page.Get("next").Text()
		if cursor == "" {
			slices.Sort(all)
			return strings.Join(all, " ")
		}
	}
}

func TestWhoSeesAndEndsWhichSignIns(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s := newSite(t, func(c *Config) { c.State, c.TokenKeys = state, []string{strings.Repeat("k", 32)} })
		s.signIn("ada", "wiki")
		link := s.link(keyOf("ada"), "mail")
		s.signIn("ada", "mail")
		s.signIn("eve", "wiki")
		s.signIn("bot", "mail")
		for _, c := range []struct{ caller, query, want string }{
			{"lead", "", "ada/mail ada/wiki eve/wiki key:bot/mail"},
			{"lead", "&server=wiki", "ada/wiki eve/wiki"},
			{"lead", "&subject=eve", "eve/wiki"},
			{"lead", "&subject=ad", ""},
			{"viewer", "", "ada/mail ada/wiki"},
			{"eve", "", "eve/wiki"},
		} {
			if got := s.listed(c.caller, c.query); got != c.want {
				t.Errorf("%s with %q sees %q, want %q", c.caller, c.query, got, c.want)
			}
		}
		contains(t, s.api(keyOf("viewer"), "GET", "/v1/servers"), `"flow":"user","sign_ins":2`)
		if got := s.api(keyOf("eve"), "GET", "/v1/sign-ins?cursor=:ada"); strings.Contains(got, `"ada"`) {
			t.Errorf("a cursor leads to another's sign-ins: %s", got)
		}
		for _, method := range []string{"GET", "DELETE"} {
			contains(t, s.api(keyOf("eve"), method, "/v1/sign-ins?subject=ada"), "403 ")
			contains(t, s.api(keyOf("viewer"), method, "/v1/sign-ins?subject=eve"), "403 ")
		}
		for _, query := range []string{"", "?server=wiki", "?subject=", "?subject=ada&server=", "?subject=ada&sever=wiki"} {
			contains(t, s.api(keyOf("lead"), "DELETE", "/v1/sign-ins"+query), "400 ")
		}

		contains(t, s.api(keyOf("eve"), "DELETE", "/v1/sign-ins?subject=eve&server=wiki"), `200 {"sign_ins":[{"subject":"eve"`)
		s.hasAccount(keyOf("eve"), "wiki", "")
		s.hasAccount(keyOf("ada"), "wiki", "ada")
		calls := s.wiki.Received("tools/call")

		// Offboarding also ends a sign-in that has only begun.
		b := s.newBrowser()
		callback := b.open(link).enterKey("ada").approve("ada")
		contains(t, s.api(keyOf("lead"), "DELETE", "/v1/sign-ins?subject=ada"), `"server":"wiki"`, `"server":"mail"`)
		b.open(callback).shows(403, notBegunHere)
		s.hasAccount(keyOf("ada"), "wiki", "")
		s.hasAccount(keyOf("ada"), "mail", "")
		s.hasAccount(keyOf("bot"), "mail", "bot")
		if user, _ := s.provider.Verify(calls[len(calls)-1].Token, s.wiki.URL); user != "" {
			t.Error("the token was not revoked")
		}
		contains(t, s.api(keyOf("lead"), "GET", "/v1/audit?kind=sign_in&subject=ada"),
			`"state":"signed_out","server":"wiki","by":"lead","by_subject":"key:lead"`)
	})
}

func TestAPersonSignsOutOnThePage(t *testing.T) {
	s := newSite(t)
	s.signIn("ada", "wiki")
	s.signIn("eve", "wiki")
	s.signIn("eve", "mail")
	stranger := s.newBrowser().open(publicURL+"/link").shows(200, `name="key"`).hides("wiki")
	stranger.press("unlink", "server", "wiki").shows(403)
	own := stranger.enterKey("ada").shows(200, "Sign out of wiki").hides("mail")
	own.press("unlink", "csrf", "").shows(403, "Sign out of wiki")
	own.press("unlink").shows(200, "You are signed out of wiki.").hides("not revoked", "Sign out of")
	own.press("unlink").shows(200, "already")
	s.hasAccount(keyOf("ada"), "wiki", "")
	s.hasAccount(keyOf("eve"), "wiki", "eve")
}

func TestASignOutSaysIfNothingWasRevoked(t *testing.T) {
	refuse := func(s *site) {
		s.provider.Set(func(o *oauthtest.Settings) {
			o.Intercept = func(w http.ResponseWriter, _ *http.Request) bool {
				oauthtest.Refuse(w, 503, "temporarily_unavailable", "")
				return true
			}
		})
	}
	for name, c := range map[string]struct {
		change             func(*site)
		server, notRevoked string
	}{
		"renamed":  {func(s *site) { s.edit("wiki: {", "docs: {") }, "docs", ""},
		"disabled": {func(s *site) { s.edit("wiki: {", "wiki: {enabled: false, ") }, "wiki", ""},
		"moved":    {func(s *site) { s.edit("/mcp', oauth", "/mcp?v=2', oauth") }, "wiki", "no server of the policy"},
		"refused":  {refuse, "wiki", "answered HTTP 503"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.signIn("ada", "wiki")
			c.change(s)
			answer := s.api(keyOf("lead"), "DELETE", "/v1/sign-ins?subject=ada&server="+c.server)
			contains(t, answer, `"server":"`+c.server+`"`, c.notRevoked)
			contains(t, s.api(keyOf("lead"), "GET", "/v1/audit?kind=sign_in"), "signed_out", c.notRevoked)
			if strings.Contains(answer, "not_revoked") != (c.notRevoked != "") || s.listed("lead", "") != "" {
				t.Errorf("after %s, %q is left", answer, s.listed("lead", ""))
			}
			if c.notRevoked == "" && s.provider.Count(oauthtest.Revocations) == 0 {
				t.Error("the provider was not asked")
			}
		})
	}
}
