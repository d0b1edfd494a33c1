package state

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestSigningOutEndsASessionOnEveryGateway(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		one, two := r.serve(), r.serve()
		signIn := func() []string {
			res := one.Do("POST", "/console/session", `{"key":"`+harness.OperatorToken+`"}`)
			cookie, _, _ := strings.Cut(res.Header.Get("Set-Cookie"), ";")
			return []string{"Cookie", cookie, "X-Csrf-Token", res.JSON().Get("proof").Text()}
		}
		check := func(session []string, want string) {
			t.Helper()
			response{one.Do("GET", "/v1/whoami", "", session...)}.wantText(t, want)
			response{two.Do("GET", "/v1/whoami", "", session...)}.wantText(t, want)
		}
		copied, other := signIn(), signIn()
		one.Do("DELETE", "/console/session", "", copied[:2]...)
		check(copied, "developer") // the cookie without the CSRF token does not sign out
		response{one.Do("DELETE", "/console/session", "", copied...)}.wantText(t, "{}")
		check(copied, "the session has ended")
		check(other, "developer")
	})
}
