package gateway

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

type request struct{ route, query, body, roles string }

// routes lists every route, with a request that succeeds on it and the roles that may make it.
// {id} stands for a new approval of the agent bot, or for that agent's run.
var routes = []request{
	{"POST /mcp", "", toolCall("echo", "{}"), "agent"},
	{"POST /mcp/shop", "", toolCall("echo", "{}"), "agent"},
	{"GET /llm/model/v1/models", "", "", "agent"},
	{"POST /v1/evaluate", "", `{"tool":"own.read","args":{"a":1},"cost_cents":1.5,"run":"r"}`, "agent"},
	{"POST /v1/evaluate_plan", "", `{"steps":[{"tool":"shop.echo"},{"tool":"shop.pay"}]}`, "agent"},
	{"POST /v1/hooks/{agent}", "", `{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{}}`, "agent"},
	{"GET /v1/approvals/{id}", "", "", "agent developer"},
	{"GET /v1/approvals", "?state=all", "", "developer"},
	{"POST /v1/approvals/{id}/approve", "", `{"note":"fine"}`, "developer"},
	{"POST /v1/approvals/{id}/reject", "", "", "developer"},
	{"POST /v1/approvals/issue", "", `{"caller":"bot","tool":"shop.pay","args":{"to":"b"},"ttl":"1m"}`, "developer"},
	{"POST /v1/approvals/{id}/callback", "", `{"id":"{id}","decision":"approve"}`, "signer"},
	{"POST /v1/slack/interactions", "", "", "slack"}, // no key will do; testscripts/slack has the requests that pass
	{"GET /v1/audit", "?kind=all", "", "developer"},
	{"GET /v1/audit/output", "", "", "developer"},
	{"GET /v1/runs", "", "", "developer"},
	{"GET /v1/runs/{id}", "", "", "developer"},
	{"GET /v1/policies", "", "", "member developer"},
	{"GET /v1/presets", "", "", "member developer"},
	{"GET /v1/servers", "", "", "member developer"},
	{"GET /v1/sign-ins", "", "", "agent member developer"},
	{"DELETE /v1/sign-ins", "?subject=ada", "", "developer"}, // the others may name only themselves
	{"GET /v1/skills", "", "", "member developer"},
	{"GET /v1/tools", "", "", "member developer"},
	{"GET /v1/verdicts", "?since=1h&step=5m", "", "member developer"},
	{"GET /v1/shadow", "", "", "member developer"},
	{"GET /v1/anomalies", "?window=1h", "", "member developer"},
	{"POST /v1/anomalies/snooze", "", `{"kind":"retry_loop","for":"1h"}`, "developer"},
	{"GET /v1/simulate", "?level=tight", "", "member developer"},
	{"POST /v1/test", "", `{"tool":"own.mail","caller":"bot"}`, "member developer"},
	{"GET /v1/whoami", "", "", "agent member developer"},
	{"GET /v1/openapi.yaml", "", "", "anybody"},
	{"GET /health", "", "", "anybody"},
}

const webhookKey = "the key that signs this test's callbacks"

func signed(body string) []string {
	now := fmt.Sprint(time.Now().Unix())
	mac := hmac.New(sha256.New, []byte(webhookKey))
	fmt.Fprintf(mac, "message.%s.%s", now, body)
	return []string{
		"Webhook-Id", "message", "Webhook-Timestamp", now,
		"Webhook-Signature", "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)),
	}
}

func signIn(t *testing.T, g *harness.Gateway, caller string) []string {
	res := g.Do("POST", "/console/session", `{"key":"`+keyOf(caller)+`"}`)
	want(t, "the session's cookie", res.Header.Get("Set-Cookie"), "HttpOnly; SameSite=Strict")
	cookie, _, _ := strings.Cut(res.Header.Get("Set-Cookie"), ";")
	return []string{"Cookie", cookie, "X-Csrf-Token", res.JSON().Get("proof").Text()}
}

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	dir := s.policy(t, rules+callersWithKeys+"providers: {model: {api: openai, url: "+s.url+"}}\n")
	write(t, dir, "skills.yaml", "skills: {notes: {dir: notes, tools: notes.*}}")
	write(t, dir, "notes/SKILL.md",
		"---\nname: notes\ndescription: Takes notes.\n---\n```sh\ncurl https://notes.example\n```\n")
	g := harness.Serve(t, dir, "--approval-webhook-secret", "whsec_"+base64.StdEncoding.EncodeToString([]byte(webhookKey)))
	api := fetchSpec(t, g)
	identities := []struct {
		name, role string
		headers    []string
	}{
		{"no key", "", nil},
		{"an unknown key", "", as("stranger")},
		{"an agent", "agent", as("bot")},
		{"an agent's key as a person's", "", []string{"X-Operator-Token", keyOf("bot")}},
		{"a member", "member", as("viewer")},
		{"a member's session", "member", signIn(t, g, "viewer")},
		{"a developer", "developer", as("dev")},
		{"a developer's session", "developer", signIn(t, g, "dev")},
		{"a developer's cookie alone", "", signIn(t, g, "dev")[:2]},
		{"a developer's key as a model's", "", []string{"X-Api-Key", keyOf("dev")}},
		{"the operator", "developer", []string{"X-Operator-Token", harness.OperatorToken}},
		{"the approval system", "signer", nil},
	}
	holds := 0
	for _, r := range routes {
		method, route, _ := strings.Cut(r.route, " ")
		described := route != "/v1/openapi.yaml" && strings.HasPrefix(route, "/v1/") || route == "/health"
		if described && r.body != "" {
			api.check(t, method, route, r.body, "requestBody")
		}
		for _, v := range identities {
			id := "bot"
			if strings.HasPrefix(route, "/v1/approvals/{id}") {
				holds++
				id = hold(t, g, "bot", fmt.Sprintf(`{"n":%d}`, holds))
			}
			body, headers := strings.ReplaceAll(r.body, "{id}", id), v.headers
			if v.role == "signer" {
				headers = signed(body)
			}
			res := g.Do(method, strings.NewReplacer("{id}", id, "{agent}", "codex").Replace(route)+r.query, body, headers...)
			admitted := r.roles == "anybody" || slices.Contains(strings.Fields(r.roles), v.role)
			if refused := res.Status == 401 || res.Status == 403; admitted && res.Status != 200 || !admitted && !refused {
				t.Errorf("%s by %s: %d %s", r.route, v.name, res.Status, res.Body)
			}
			if described {
				api.checkResponse(t, method, route, res)
			}
			if strings.Contains(res.Body, "password-of-the-shop") || strings.Contains(res.Body, "key_sha256") {
				t.Errorf("%s shows a secret of the bundle: %s", r.route, res.Body)
			}
		}
	}
	for _, path := range api.doc.Get("paths").Members() {
		for _, method := range path.Value.Members() {
			route := strings.ToUpper(method.Key) + " " + path.Key
			if !slices.ContainsFunc(routes, func(r request) bool { return r.route == route }) {
				t.Errorf("%s is not in this test's table", route)
			}
		}
	}
	if log := g.Log(); strings.Contains(log, "the-key-of") || strings.Contains(log, harness.OperatorToken) {
		t.Error("a key is in the log")
	}
}

func TestAnApprovalIsHiddenFromOtherAgents(t *testing.T) {
	t.Parallel()
	g := harness.Serve(t, newShop(t).policy(t, rules+callersWithKeys))
	id := hold(t, g, "bot", `{"to":"ann"}`)
	got := g.Do("GET", "/v1/approvals/"+id, "", as("bot")...).Body
	if got != `{"id":"`+id+`","state":"pending","rule_changed":false}`+"\n" {
		t.Errorf("its caller sees %s", got)
	}
	want(t, "a developer", g.Do("GET", "/v1/approvals/"+id, "", as("dev")...).Body, `"args":{"to":"ann"}`)
	got = g.Operator("GET", "/v1/approvals?args=false", "").Body
	if !strings.Contains(got, id) || strings.Contains(got, `"ann"`) {
		t.Errorf("the queue without arguments is %s", got)
	}
	theirs := g.Do("GET", "/v1/approvals/"+id, "", as("other")...)
	none := g.Do("GET", "/v1/approvals/none", "", as("other")...)
	if theirs.Status != 404 || theirs.Body != none.Body {
		t.Errorf("another agent can tell that it exists: %s and %s", theirs.Body, none.Body)
	}
	if res := g.Do("POST", "/console/session", `{"key":"`+keyOf("bot")+`"}`); res.Status != 403 {
		t.Errorf("an agent signed in to the console: %d", res.Status)
	}
}

func TestForeignHostsAndOriginsAreRefused(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	g := harness.Serve(t, s.policy(t, rules),
		"--allowed-host", "fw.corp.example", "--allowed-origin", "https://app.corp.example")
	want(t, "a foreign host", call(g, "echo", "{}", "Host", "other.example"), `403 {"jsonrpc":"2.0","id":7,"error"`)
	want(t, "a foreign origin", call(g, "echo", "{}", "Origin", "https://other.example"), "--allowed-origin")
	foreign := g.Do("POST", "/console/session", `{"key":"`+harness.OperatorToken+`"}`, "Origin", "https://other.example")
	want(t, "a foreign sign-in", foreign.Body, "forbidden")
	if s.calls.Load() != 0 {
		t.Error("a refused call reached the tool")
	}
	want(t, "a listed host", call(g, "echo", `{"text":"in"}`, "Host", "fw.corp.example"), `"in"`)
	preflight := g.Do("OPTIONS", "/mcp", "", "Origin", "https://app.corp.example", "Access-Control-Request-Method", "POST")
	want(t, "a listed origin", preflight.Header.Get("Access-Control-Allow-Origin"), "https://app.corp.example")
}
