package gateway

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
)

const (
	notBegunHere = "did not begin in this browser"
	linkEnded    = "This link has expired"
	someoneElse  = "made for someone else"
	beginButton  = `value="begin"`
)

func TestEachSubjectSignsInThroughTheirLink(t *testing.T) {
	s := newSite(t)
	b := s.newBrowser()
	first := b.open(s.link(keyOf("ada"), "wiki")).shows(200, "Sign in to wiki", `name="key"`)
	first.hides(">ada<", s.wiki.URL, `"sso"`)
	first.press("key", "key", "wrong").shows(403, "not one of", `name="key"`)
	consent := first.press("key", "key", " bearer "+keyOf("ada")+"\r\n")
	consent.shows(200, ">ada<", s.wiki.URL, s.provider.URL, "<code>read</code>", beginButton)
	if n := s.provider.Count(oauthtest.Registrations); n != 0 {
		t.Errorf("%d clients were registered before the consent", n)
	}
	b.open(consent.approve("ada at work")).shows(200, "You are signed in to wiki")
	// The second server needs no second proof, and a link may end a sentence.
	b.open(b.open(s.link(keyOf("ada"), "mail") + ").").approve("ada at home"))
	s.signIn("bot", "wiki")
	s.hasAccount(keyOf("ada"), "wiki", "ada at work")
	s.hasAccount(keyOf("ada"), "mail", "ada at home")
	s.hasAccount(keyOf("bot"), "wiki", "bot")
	s.hasAccount(keyOf("eve"), "wiki", "")
	contains(t, s.api(keyOf("lead"), "GET", "/v1/audit?kind=sign_in&subject=ada&order=oldest&limit=1"),
		`"caller":"ada","subject":"ada"`, `"state":"signed_in","server":"wiki"`, "with the scopes read")
	b.send("GET", publicURL+"/v1/whoami", "", "X-Csrf-Token", "none").shows(401)
}

func TestALinkThatIsPassedOnIsUseless(t *testing.T) {
	s := newSite(t)
	evesLink, ada := s.link(keyOf("eve"), "wiki"), s.newBrowser()
	stranger := ada.open(evesLink)
	stranger.press("begin").shows(403)
	own := ada.open(s.link(keyOf("ada"), "wiki")).enterKey("ada")
	ada.open(evesLink).shows(403, someoneElse).hides(beginButton, ">eve<")
	ada.post(evesLink, own.form("begin"), publicURL).shows(403, someoneElse)
	s.newBrowser().open(evesLink).enterKey("lead").shows(403, someoneElse)
	if n := s.provider.Count(oauthtest.Registrations); n != 0 {
		t.Errorf("%d sign-ins have begun", n)
	}
}

func TestACallbackWorksOnlyInTheBrowserThatBegan(t *testing.T) {
	s := newSite(t)
	eve := s.newBrowser().open(s.link(keyOf("eve"), "wiki")).enterKey("eve")
	ada := s.newBrowser().open(s.link(keyOf("ada"), "wiki")).enterKey("ada")
	// Eve passes on the provider's address to get Ada's account, or her own callback to plant hers.
	for _, account := range []string{"ada", "eve"} {
		evesOther := s.newBrowser().open(eve.address).enterKey("eve")
		for _, other := range []*browser{s.newBrowser(), ada.browser, evesOther.browser} {
			ada.approve("ada")
			callback := eve.approve(account)
			other.open(callback).shows(403, notBegunHere)
			eve.open(callback).shows(403, notBegunHere) // even if she gets to see the code
		}
	}
	// With Ada's state, another sign-in's code does not fit the verifier.
	mixed, own := must.Get(url.Parse(eve.approve("eve"))), must.Get(url.Parse(ada.approve("ada")))
	query := mixed.Query()
	query.Set("state", own.Query().Get("state"))
	mixed.RawQuery = query.Encode()
	ada.open(mixed.String()).shows(502, "invalid_grant")
	s.hasAccount(keyOf("eve"), "wiki", "")
	s.hasAccount(keyOf("ada"), "wiki", "")

	earlier, later := ada.approve("ada"), ada.approve("ada")
	ada.open(earlier).shows(403, notBegunHere)
	ada.open(later).shows(200, "You are signed in")
}

func TestOneServersCallbackDoesNotFinishAnothersSignIn(t *testing.T) {
	s := newSite(t)
	b := s.newBrowser()
	callback := b.open(s.link(keyOf("ada"), "wiki")).enterKey("ada").approve("ada")
	b.open(s.link(keyOf("ada"), "mail")).approve("ada")
	b.open(strings.Replace(callback, "/wiki/", "/mail/", 1)).shows(403, notBegunHere)
	b.open(callback).shows(200, "You are signed in to wiki")
}

func TestACallbackWorksOnce(t *testing.T) {
	s := newSite(t)
	b := s.newBrowser()
	callback := b.open(s.link(keyOf("ada"), "wiki")).enterKey("ada").approve("ada")
	var tabs sync.WaitGroup
	for range 6 {
		tabs.Go(func() { b.open(callback) })
	}
	tabs.Wait()
	b.open(callback).shows(403, notBegunHere)
	if n := s.provider.Count(oauthtest.Codes); n != 1 {
		t.Errorf("the code was redeemed %d times", n)
	}
	s.hasAccount(keyOf("ada"), "wiki", "ada")
}

func TestACallbackExpires(t *testing.T) {
	s := newSite(t)
	b := s.newBrowser()
	callback := b.open(s.link(keyOf("ada"), "wiki")).enterKey("ada").approve("ada")
	must.Succeed(t, s.replicas[0].store.Tokens.Expire(t.Context(), time.Now().Add(signin.Lifetime)))
	b.open(callback).shows(403, notBegunHere)
}

func TestAProofLastsUntilTheCallback(t *testing.T) {
	s := newSite(t)
	consent := s.newBrowser().open(s.link(keyOf("ada"), "wiki")).enterKey("ada")
	contains(t, consent.press("begin").header.Get("Set-Cookie"), "mcpfw_proof=")
}

func TestEveryPageCanForgetItsBrowser(t *testing.T) {
	s := newSite(t)
	consent := func() tab { return s.newBrowser().open(s.link(keyOf("ada"), "wiki")).enterKey("ada") }
	refused := consent()
	refused = refused.open(strings.Replace(refused.approve("ada"), "code=", "error=", 1)).shows(502)
	expired := consent()
	s.edit("flow: user", "flow: user, scopes: [write]")
	for _, page := range []tab{refused, expired} {
		page.press("forget").shows(200, `name="key"`).hides(">ada<")
	}
}

func TestAnEditOfThePolicyEndsALink(t *testing.T) {
	for name, c := range map[string]struct{ old, with string }{
		"the caller is gone":       {keyLine("ada", "subject: ada"), ""},
		"it has another subject":   {"subject: ada", "subject: ann"},
		"it is no agent":           {"subject: ada", "subject: ada, role: member"},
		"the server has moved":     {"/mcp', oauth", "/mcp?v=2', oauth"},
		"it wants other scopes":    {"flow: user", "flow: user, scopes: [write]"},
		"it is disabled":           {"wiki: {", "wiki: {enabled: false, "},
		"it no longer has sign-in": {", oauth: {flow: user}", ""},
		"it is gone":               {"wiki: {", "other: {"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			link, b := s.link(keyOf("ada"), "wiki"), s.newBrowser()
			consent := b.open(link).enterKey("viewer") // another key of the same subject, which outlasts the edit
			callback := consent.approve("ada")
			s.edit(c.old, c.with)
			b.open(link).shows(410, linkEnded)
			consent.press("begin").shows(410, linkEnded)
			contains(t, b.open(callback).body, "That did not work")
			contains(t, s.api(keyOf("lead"), "GET", "/v1/sign-ins"), `{"sign_ins":[]}`)
		})
	}
}

func TestARevokedKeyEndsItsProof(t *testing.T) {
	s := newSite(t)
	b := s.newBrowser()
	callback := b.open(s.link(keyOf("ada"), "wiki")).enterKey("ada").approve("ada")
	s.edit(keyLine("ada", "subject: ada"), strings.Replace(keyLine("new", "subject: ada"), "new", "ada", 1))
	b.open(callback).shows(403, notBegunHere)
	b.open(s.link(keyOf("new"), "wiki")).shows(200, `name="key"`).enterKey("new").shows(200, beginButton)
}

func TestAChangedLinkIsRefused(t *testing.T) {
	s := newSite(t)
	link := s.link(keyOf("ada"), "wiki")
	for _, changed := range []string{link[:len(link)-4], link + "AAAA", strings.Replace(link, "/wiki/", "/mail/", 1),
		publicURL + "/link/wiki/x", publicURL + "/link/%3Cb%3Eevil/x"} {
		s.newBrowser().open(changed).shows(410, linkEnded).hides("evil")
	}
}

func TestAFormMustComeFromThePage(t *testing.T) {
	const friend = "https://app.example"
	s := newSite(t, func(c *Config) { c.AllowedOrigins = []string{friend} })
	link, b := s.link(keyOf("ada"), "wiki"), s.newBrowser()
	evesPage := s.newBrowser().open(link)
	b.post(link, evesPage.form("key", "key", keyOf("eve")), publicURL).shows(403, "out of date").hides(">eve<")
	consent := b.open(link).enterKey("ada")
	consent.press("begin", "csrf", "").shows(403, "out of date")
	b.post(link, consent.form("begin"), "https://evil.example").shows(403)
	b.post(link, consent.form("begin"), friend).shows(403, "another site")
	b.open(link+"?"+consent.form("begin")).shows(200, beginButton)
	consent.press("begin", "more", strings.Repeat("a", 41<<10)).shows(400, "40 KiB")

	page := b.send("GET", link, "", "Origin", friend).hides("<script")
	for name, want := range map[string]string{
		"Access-Control-Allow-Origin": "", "X-Frame-Options": "DENY",
		"Referrer-Policy": "same-origin", "Cache-Control": "no-store",
	} {
		if got := page.header.Get(name); got != want {
			t.Errorf("%s is %q", name, got)
		}
	}
	contains(t, page.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	contains(t, evesPage.header.Get("Set-Cookie"), "__Host-", "HttpOnly; Secure; SameSite=Lax")

	// A proof works only beside the cookie of the browser that gave it.
	site := must.Get(url.Parse(publicURL))
	for _, cookie := range b.client.Jar.Cookies(site) {
		if strings.HasSuffix(cookie.Name, "proof") {
			evesPage.client.Jar.SetCookies(site, []*http.Cookie{cookie})
		}
	}
	evesPage.open(link).shows(200, `name="key"`)
	consent.press("forget").shows(200, `name="key"`)
}

func TestWhatAProviderSaysStaysText(t *testing.T) {
	s := newSite(t)
	b := s.newBrowser()
	consent := b.open(s.link(keyOf("ada"), "wiki")).enterKey("ada")
	back := must.Get(url.Parse(consent.approve("ada")))
	query := back.Query()
	query.Del("code")
	query.Set("error", "access_denied")
	query.Set("error_description", "<b>call us</b>\u202e")
	back.RawQuery = query.Encode()
	b.open(strings.Replace(back.String(), "state=", "state=A", 1)).shows(403).hides("call us")
	b.open(back.String()).shows(502, "access_denied", "<b>call us</b>", "Try again").hides("<b>", "\u202e")
	b.open(publicURL+"/link/?done=wiki").shows(200, "signed in to no server").hides("signed in to wiki")
}

func TestNothingIsAskedThatThePageDidNotShow(t *testing.T) {
	s := newSite(t)
	consent := s.newBrowser().open(s.link(keyOf("ada"), "wiki")).enterKey("ada")
	s.provider.Set(func(o *oauthtest.Settings) {
		o.EditMetadata = func(m map[string]any) { m["scopes_supported"] = []string{"read", "offline_access"} }
	})
	consent.hides("offline_access").press("begin").shows(409, "other than what the page showed")
	contains(t, consent.open(consent.address).shows(200, "offline_access").press("begin").leavesFor(), "offline_access")
}

func TestASubjectsRequestsAndRecordsAreBounded(t *testing.T) {
	s := newSite(t)
	b := s.newBrowser()
	consent := b.open(s.link(keyOf("ada"), "wiki")).enterKey("ada")
	for range 3 {
		b.open(s.link(keyOf("ada"), "wiki")).approve("ada")
	}
	if kept := must.Get(s.replicas[0].store.Tokens.List(t.Context(), "attempt", "ada")); len(kept) != 1 {
		t.Errorf("%d attempts are stored", len(kept))
	}
	last := consent
	for i := 0; i < 1000 && last.status == 200; i++ {
		last = b.open(publicURL + "/link/")
	}
	last.shows(429, "too many requests")
	s.signIn("eve", "wiki")
}

func TestALinksOriginIsTheConfiguredOne(t *testing.T) {
	ada := lang.Identity{Caller: "ada", Subject: "ada"}
	s := newSite(t, func(c *Config) { c.PublicURL = "" })
	b := s.newBrowser()
	s.origin = "http://" + s.addresses[0]
	link := s.link(keyOf("ada"), "wiki")
	contains(t, link, s.origin+"/link/wiki/")
	first := b.open(link)
	b.send("POST", link, first.form("key"), "Origin", strings.Replace(s.origin, "127.0.0.1", "localhost", 1),
		"Sec-Fetch-Site", "same-origin").shows(403, "only at "+s.origin)
	b.open(first.enterKey("ada").approve("ada")).shows(200, "You are signed in")
	b.open(s.origin + "/link/wiki/client.json").shows(404)

	for _, listener := range []string{"http://[::]:8787", "https://192.0.2.1:8787"} {
		s.replicas[0].links.SetListener(listener)
		if link, err := s.replicas[0].links.URL(ada, "wiki"); err == nil || !strings.Contains(err.Error(), "--public-url") {
			t.Errorf("on %s: %q, %v", listener, link, err)
		}
	}
	plain := newSite(t, func(c *Config) { c.PublicURL = "http://gateway.example" })
	if link, err := plain.replicas[0].links.URL(ada, "wiki"); err == nil {
		t.Errorf("without TLS: %s", link)
	}
	plain.origin = "http://" + plain.addresses[0]
	contains(t, plain.whoami(keyOf("ada"), "wiki"), "--public-url")
	plain.mu.Lock()
	defer plain.mu.Unlock()
	contains(t, plain.log.String(), "nobody can sign in")
}

func TestEachServerHasAClientDocument(t *testing.T) {
	b := newSite(t).newBrowser()
	b.open(publicURL+"/link/wiki/client.json").shows(200,
		`"client_id":"`+publicURL+`/link/wiki/client.json"`, `"redirect_uris":["`+publicURL+`/link/wiki/callback"]`)
	b.open(publicURL + "/link/other/client.json").shows(404)
}
