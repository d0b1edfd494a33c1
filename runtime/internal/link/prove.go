package link

import (
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

// ssoStatePrefix tells these pages' sign-ins at the identity provider from the console's. Both return to one address, so
// that an operator registers only one.
const ssoStatePrefix = "link."

// prove handles the buttons with which a browser shows whose it is, or stops being anybody's.
func (v *visit) prove(action string) error {
	here := v.r.URL.EscapedPath()
	switch action {
	case "key":
		proof, err := v.Gate.ProveByKey(v.r.Context(), v.r.PostForm.Get("key"))
		if err != nil {
			return err
		}
		return v.continueAs(proof, here)
	case "sso":
		state := ssoStatePrefix + v.seal([]byte(here), time.Now().Add(stepLifetime), "sso", v.browser)
		address, err := v.Gate.SSOURL(v.r.Context(), state, state)
		if err != nil {
			return err
		}
		if v.proof.Subject != "" {
			address += "&prompt=login" // the provider would otherwise return the same wrong person
		}
		return v.redirect(address)
	case "forget":
		v.setCookie(proofCookie, "")
		v.setCookie(browserCookie, "")
		return v.redirect(here)
	}
	return reply.Errorf(http.StatusBadRequest, "this page has no such button")
}

// continueAs gives the browser a proof, and sends it on.
func (v *visit) continueAs(proof auth.Proof, address string) error {
	data, err := json.Marshal(proof)
	if err != nil {
		return err
	}
	v.setCookie(proofCookie, v.seal(data, time.Now().Add(proofLifetime), "proof", v.browser))
	return v.redirect(address)
}

// ShareSSOReturn is middleware for [auth.CallbackPath]. It serves the returns of the sign-ins that began on these pages.
func (s *Service) ShareSSOReturn(console http.Handler) http.Handler {
	own := s.handle((*visit).finishSSO)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Query().Get("state"), ssoStatePrefix) {
			own.ServeHTTP(w, r)
		} else {
			console.ServeHTTP(w, r)
		}
	})
}

func (v *visit) finishSSO() error {
	query := v.r.URL.Query()
	state := query.Get("state")
	path, ok := v.open(strings.TrimPrefix(state, ssoStatePrefix), "sso", v.browser)
	if !ok {
		return errNotBegunHere
	}
	proof, err := v.Gate.ProveBySSO(v.r.Context(), auth.SignInReturn{
		Ticket: state, Code: query.Get("code"), Error: query.Get("error"), Description: query.Get("error_description"),
	})
	if err != nil {
		return v.show(page{Title: "Not signed in", Back: string(path)}, err)
	}
	return v.continueAs(proof, string(path))
}

var errNotBegunHere = reply.Errorf(http.StatusForbidden,
	"this sign-in did not begin in this browser, is over, or took too long; open your own link again")
