package login

import (
	"net/http"
	"testing"

	"github.com/mcpfw/mcpfw/internal/oauthtest"
)

func TestPinningAServerThatNeedsAnExchange(t *testing.T) {
	l := newLaptop(t)
	l.provider.AddClient("gateway", "open-sesame")
	l.provider.Set(func(s *oauthtest.Settings) {
		s.Subject = func(token string) string { return map[string]string{"token-of-ada": "ada"}[token] }
		s.Intercept = func(w http.ResponseWriter, r *http.Request) bool {
			isOwn := r.Form.Get("grant_type") == oauthtest.OwnTokens
			if isOwn {
				oauthtest.Refuse(w, http.StatusBadRequest, "unauthorized_client", "only for exchanges")
			}
			return isOwn
		}
	})
	l.setPolicy(l.server.URL,
		`oauth: {flow: exchange, token_url: "`+l.provider.URL+`/token", client_id: gateway, client_secret: "${SECRET}"}`)
	l.env = append(l.env, "SECRET=open-sesame")
	l.run("pin", 2, "MCPFW_CALLER_TOKEN", "unauthorized_client: only for exchanges")
	l.write(".env.mcpfw", "MCPFW_CALLER_TOKEN=token-of-nobody\n")
	l.run("pin --env-file .env.mcpfw", 2, "invalid_grant")
	l.write(".env.mcpfw", "MCPFW_CALLER_TOKEN=token-of-ada\n")
	l.run("pin --env-file .env.mcpfw", 0, "whoami")
	if lists := l.server.Received("tools/list"); lists[len(lists)-1].User != "ada" {
		t.Errorf("the server got %v", lists)
	}
}
