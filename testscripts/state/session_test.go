package state

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestSigningOutEndsASessionOnEveryGateway(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		one, two := r.serve(), r.serve()
		signIn := func() []string {
			res := one.Do("POST", "/console/session", `{"key":"`+harness.OperatorToken+`"}`)
			cookie, _, _ := strings.Cut(res.Header.Get("Set-Cookie"), ";")
			return []string{"Cookie", cookie, "X-Csrf-Token", res.JSON().Get("proof").Text()}
		}
		check := func(session []string, want string) {
			t.Helper()
			answer{one.Do("GET", "/v1/whoami", "", session...)}.says(t, want)
			answer{two.Do("GET", "/v1/whoami", "", session...)}.says(t, want)
		}
		copied, other := signIn(), signIn()
		one.Do("DELETE", "/console/session", "", copied[:2]...)
		check(copied, "developer") // half a session ends nothing
		answer{one.Do("DELETE", "/console/session", "", copied...)}.says(t, "{}")
		check(copied, "the session has ended")
		check(other, "developer")
	})
}
