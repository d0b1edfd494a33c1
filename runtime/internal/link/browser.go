package link

import (
	"crypto/hmac"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

// The console reads neither cookie, and these pages do not read the console's.
const (
	// browserCookie is random. Forms, proofs and sign-ins in progress are bound to it.
	browserCookie = "mcpfw_browser"
	// proofCookie has a sealed [auth.Proof].
	proofCookie = "mcpfw_proof"

	proofLifetime = 30 * time.Minute // longer than a sign-in may take
	stepLifetime  = 10 * time.Minute // at an identity provider
	// maxFormBytes has room for the longest access token.
	maxFormBytes = 40 << 10
)

// A visit is one request of a browser.
type visit struct {
	*Service
	w       http.ResponseWriter
	r       *http.Request
	origin  *url.URL
	browser string     // the value of browserCookie
	proof   auth.Proof // zero until the browser has shown whose it is
}

// cookieName adds, over https, the prefix that keeps other hosts of the same domain from setting the cookie.
func (v *visit) cookieName(name string) string {
	if v.origin.Scheme == "https" {
		return "__Host-" + name
	}
	return name
}

func (v *visit) cookie(name string) string {
	found := v.r.CookiesNamed(v.cookieName(name))
	if len(found) != 1 { // a second one was planted
		return ""
	}
	return found[0].Value
}

// setCookie sets a cookie until the browser closes, or deletes it if the value is empty. It is Lax, since it must come
// along when a provider sends the person back.
func (v *visit) setCookie(name, value string) {
	cookie := &http.Cookie{
		Name: v.cookieName(name), Value: value, Path: "/",
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: v.origin.Scheme == "https",
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(v.w, cookie)
}

func (v *visit) readCookies() {
	v.browser = v.cookie(browserCookie)
	// Another site's POST comes without the cookie. Setting one then would end the person's sign-in.
	if v.browser == "" {
		v.browser = rand.Text()
		if v.r.Method != http.MethodPost {
			v.setCookie(browserCookie, v.browser)
		}
	}
	var proof auth.Proof
	data, ok := v.open(v.cookie(proofCookie), "proof", v.browser)
	if ok && json.Unmarshal(data, &proof) == nil && v.Gate.Accepts(proof) {
		v.proof = proof
	}
}

// csrfToken also covers the subject, so that a form cannot act for another person than the one it names.
func (v *visit) csrfToken() string {
	return base64.RawURLEncoding.EncodeToString(v.mac("csrf", v.browser, v.proof.Subject))
}

var errStaleForm = reply.Errorf(http.StatusForbidden,
	"nothing was done, because the page was out of date or this browser keeps no cookies; try again")

// readForm parses a POST, if it comes from a page that this browser got from the gateway.
func (v *visit) readForm() error {
	// The gate lets each --allowed-origin through, and those are no more trusted here than any other site.
	var sameOrigin http.CrossOriginProtection
	if v.r.Header.Get("Origin") != v.origin.String() && sameOrigin.Check(v.r) != nil {
		return reply.Errorf(http.StatusForbidden, "nothing was done, because the form came from another site")
	}
	// The cookies of another name of the gateway would not come along when a provider sends the person back.
	if sent, _ := url.Parse(v.r.Header.Get("Origin")); sent != nil && sent.Host != "" &&
		!strings.EqualFold(sent.Hostname(), v.origin.Hostname()) {
		return reply.Errorf(http.StatusForbidden, "this page works only at %s; open it there", v.origin)
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	if err := v.r.ParseForm(); err != nil {
		return reply.Errorf(http.StatusBadRequest, "the form cannot be read, or is larger than %d KiB", maxFormBytes>>10)
	}
	if !hmac.Equal([]byte(v.r.PostForm.Get("csrf")), []byte(v.csrfToken())) {
		return errStaleForm
	}
	return nil
}
