package lint_test

import "testing"

func TestOAuth(t *testing.T) {
	const (
		client   = `client_id: gateway, client_secret: "${SECRET}"`
		own      = client + ", token_url: https://id.example/token"
		exchange = "flow: exchange, " + own
	)
	server := func(url, oauth string, more ...string) string {
		fields := ""
		for _, field := range more {
			fields += ", " + field
		}
		return rules("allow, tool: files.read_file") +
			`servers: {files: {url: "` + url + `", oauth: {` + oauth + "}" + fields + "}}\n"
	}
	keys, tokens := callers("bot:"), callers("bot:", "staff: claims: {groups: staff}")
	for _, c := range [][]string{
		{server("https://a.example", "flow: user")},
		{server("https://a.example", "flow: user, "+own)},
		{server("https://a.example", own)},
		{tokens + server("https://a.example", exchange)},
		{server("http://localhost:${PORT}/mcp", "flow: user")},
		{server("http://[::1]:80/mcp", "flow: user, token_url: http://127.0.0.1/token")},
		{server("http://${HOST}/mcp", "flow: user")},
		{server("${URL}", "flow: user")},

		{server("http://a.example", "flow: user"), "^warning plain-http.*access tokens"},
		{server("HTTP://localhost.a.example", "flow: user"), "^warning plain-http"},
		{server("http://a.example", own), "^info plain-http"},
		{server("https://a.example", "flow: user, token_url: http://id.example/t"), "^warning plain-http.*`token_url`"},
		{server("https://a.example", "flow: user", `headers: {authorization: "${KEY}"}`), "^warning loose-oauth.*replaces"},
		{server("https://a.example", "flow: user, "+client), "^info loose-oauth.*first sign-in"},
		{tokens + server("https://a.example", exchange+`, resource: ""`), "^warning loose-oauth.*other services"},
		{tokens + server("https://a.example", exchange+`, resource: "", audience: files`)},
		{keys + server("https://a.example", exchange), "^warning missing-claim.*every call fails"},
		{server("https://a.example", exchange), "^info missing-claim"},
		{
			server("https://a.example", "flow: user, client_id: a, client_secret: hunter"),
			"^error literal-secret", "^info loose-oauth",
		},
		{server("https://a.example", "flow: user, client_id: $CLIENT_ID"), "^warning taken-literally"},
	} {
		expect(t, c[0], findings(t, c[0], catalog), c[1:]...)
	}
}
