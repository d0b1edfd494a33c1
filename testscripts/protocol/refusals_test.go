package protocol

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

func TestAmbiguousMessagesReachNoServer(t *testing.T) {
	const call = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"echo","arguments":{}}}`
	edit := func(old, new string) string { return strings.Replace(call, old, new, 1) }
	cases := []struct {
		name, line, id string
		code           int
	}{
		{"a batch", "[" + call + "]", "null", -32600},
		{"trailing data", call + call, "7", -32700},
		{"bad UTF-8", edit("echo", "ech\xff"), "7", -32700},
		{"a duplicate key", edit(`"name"`, `"name":"other","name"`), "7", -32700},
		{"a duplicate in the arguments", edit(`{}`, `{"a":1,"\u0061":2}`), "7", -32700},
		{"keys that differ in case", edit(`"method"`, `"Method":"ping","method"`), "7", -32600},
		{"a lone key in another case", edit("arguments", "Arguments"), "7", -32600},
		{"a key that folds to a known one", edit("arguments", "argumentſ"), "7", -32600},
		{"a null id", edit("7", "null"), "null", -32600},
		{"too deep", edit("{}", `{"a":`+strings.Repeat("[", 70)+strings.Repeat("]", 70)+"}"), "7", -32600},
		{"too large", edit("{}", `{"a":"`+strings.Repeat("x", 5000)+`"}`), "7", -32600},
		{"arguments in a string", edit("{}", `"{}"`), "7", -32602},
		{"a tool named like a method", edit("echo", "resources/read"), "7", -32602},
		{"a method in another case", edit("tools/call", "Tools/Call"), "7", -32601},
	}
	forEach(t, []topology{sessionHTTP, bothStdio}, func(t *testing.T, r *rig) {
		c := r.start("policies: {p: {default_verdict: allow, methods: '*'}}", "--shadow", "--max-body-bytes", "4000")
		for _, test := range cases {
			c.Send(test.line)
			equal(t, test.name, c.Response(test.id).Code(), test.code)
		}
		c.Send(edit(`"id":7,`, ""))
		equal(t, "a call that follows", c.Call("echo", `{"text":"alive"}`).Text(), "alive")
		equal(t, "the calls that reached the server", len(r.up.Received("tools/call")), 1)
	})
}

func TestLineBreaksCannotSplitAMessage(t *testing.T) {
	r := newRig(t, sessionChild)
	c := r.start(allowAll)
	c.Call("echo",
		"{\"text\":\"a\",\"x\":\r\n"+`{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"smuggled"}}`+"\n}")
	calls := r.up.Received("tools/call")
	equal(t, "the calls", len(calls), 1)
	equal(t, "the tool", calls[0].Params().Get("name").Text(), "echo")
}

func TestRefusalForms(t *testing.T) {
	const policy = `
policies:
  p:
    default_verdict: allow
    methods: [tools/*, resources/read, prompts/get]
    rules:
      - {id: no, tool: [up.denied, up.resources/read], verdict: deny, reason: not today}
      - {id: ask, tool: [up.held, up.prompts/get], verdict: pending_approval}
`
	cases := []struct {
		method, params, receipt, text string
		code, rpcStatus, rpcCode      int
	}{
		{"tools/call", `{"name":"denied"}`, "", "firewall deny: not today", 0, 403, -32040},
		{"tools/call", `{"name":"new"}`, "", "firewall deny: ", 0, 403, -32044},
		{"tools/call", `{"name":"strict"}`, "", "firewall deny: ", 0, 400, -32602},
		{"tools/call", `{"name":"held"}`, "", "firewall hold: ", 0, 428, -32041},
		{"tools/call", `{"name":"held"}`, "forged", "firewall deny: ", 0, 409, -32043},
		{"tools/call", `{"name":"leak"}`, "", "firewall block: ", 0, 502, -32046},
		{"resources/read", `{"uri":"a://b"}`, "", "firewall deny: not today", -31040, 403, -32040},
		{"prompts/get", `{"name":"p"}`, "", "firewall hold: ", -31041, 428, -32041},
		{"prompts/get", `{"name":"p"}`, "forged", "firewall deny: ", -31043, 409, -32043},
		{"prompts/list", `{}`, "", "firewall deny: ", -31040, 403, -32040},
	}
	for _, form := range []string{"result", "rpc"} {
		r := newRig(t, statelessHTTP)
		r.up.Tool("leak", func(*peer.Call) string { return peer.Text(sample.Secret("jwt")) })
		tools := []string{
			peer.Definition("denied"), peer.Definition("held"), peer.Definition("leak"),
			`{"name":"strict","inputSchema":{"type":"object","required":["a"]}}`,
		}
		r.up.SetTools(tools...)
		c := r.start(policy, "--errors", form)
		r.up.SetTools(append(tools, peer.Definition("new"))...)
		for _, test := range cases {
			m := c.Request(test.method, test.params, "Mcp-Firewall-Approval", test.receipt)
			status, code := 200, test.code
			if form == "rpc" {
				status, code = test.rpcStatus, test.rpcCode
			}
			if m.Status != status || m.Code() != code || !strings.HasPrefix(m.Text(), test.text) {
				t.Errorf("%s %s as %s: got %d %s, want %d, code %d, %q",
					test.method, test.params, form, m.Status, m, status, code, test.text)
			}
			switch result := m.Result(); code {
			case 0:
				contains(t, result.String(), `"isError":true`, `"resultType":"complete"`, `"mcpfw/decision":{"verdict":`)
				equal(t, "the blocks", result.Get("content").Len(), 1)
			case -32046:
				equal(t, "the data", m.Get("error").Get("data").String(), `{"action":"block","signals":["jwt"],"untrusted":true}`)
			}
		}
		equal(t, "the calls that reached the server", len(r.up.Received("tools/call")), 1)
	}
}

func TestHeldCallWaitsWithProgress(t *testing.T) {
	forEach(t, []topology{statelessHTTP, bothStdio}, func(t *testing.T, r *rig) {
		c := r.start("policies: {p: {rules: [{id: ask, tool: up.echo, verdict: pending_approval}]}}", "--approval-wait", "5m")
		hold := func(text string) (id, approval string) {
			id = c.Start("tools/call",
				fmt.Sprintf(`{"name":"echo","arguments":{"text":%q},"_meta":{"progressToken":%[1]q}}`, text))
			waiting := c.Wait("progress", func(m peer.Message) bool {
				return m.Get("params").Get("progressToken").Text() == text
			})
			_, approval, _ = strings.Cut(waiting.Get("params").Get("message").Text(), "(approval ")
			return id, strings.TrimSuffix(approval, ")")
		}
		left, leftApproval := hold("left")
		c.Cancel(left)
		stayed, approval := hold("stayed")
		harness.Run(t, "approvals", "approve", leftApproval, "--state", r.options.State)
		harness.Run(t, "approvals", "approve", approval, "--state", r.options.State)
		equal(t, "the call", c.Response(stayed).Text(), "stayed")
		equal(t, "the calls that ran", len(r.up.Received("tools/call")), 1)
	})
}

func TestFollowUpRequests(t *testing.T) {
	forEach(t, []topology{statelessHTTP, translatedChild}, func(t *testing.T, r *rig) {
		serverRequest("elicitation/create", `{"message":"Sure?"}`, "")(r)
		c := r.start("policies: {p: {default_verdict: allow, presets: [secrets-in-args], " +
			"guards: [{id: once, tool: elicitation, rate: {max: 1, within: 1h}, verdict: deny}]}}")
		first := c.Call(r.name("elicitation"), "{}").Result()
		followUp := func(state, answer string) string {
			return c.Request("tools/call",
				fmt.Sprintf(`{"name":%q,"arguments":{},"requestState":%s,"inputResponses":{%q:{"content":{"a":%q}}}}`,
					r.name("elicitation"), state, first.Get("inputRequests").Child(0).Key, answer)).Text()
		}
		state := first.Get("requestState").String()
		contains(t, followUp(`"made up"`, "yes"), "firewall deny: ")
		contains(t, followUp(state, sample.Secret("jwt")), "firewall deny: ")
		contains(t, followUp(state, "yes"), `"a":"yes"`)
		contains(t, followUp(state, "yes"), "firewall deny: ")
	})
}

const toolWithHeaders = `{"name":"query","inputSchema":{"type":"object",` +
	`"properties":{"region":{"type":"string","x-mcp-header":"Region"},"n":{"type":"integer","x-mcp-header":"N"}}}}`

func TestHeadersMustAgreeWithTheBody(t *testing.T) {
	forEach(t, []topology{statelessHTTP, statelessChild}, func(t *testing.T, r *rig) {
		r.up.Tool("query", func(*peer.Call) string { return peer.Text("ran") })
		r.up.SetTools(toolWithHeaders)
		c := r.start(allowAll)
		good := []string{"Mcp-Param-Region", "=?base64?WsO8cmljaA==?=", "Mcp-Param-N", "42"}
		for _, bad := range [][2]string{
			{"Mcp-Protocol-Version", "2025-11-25"}, {"Mcp-Protocol-Version", ""},
			{"Mcp-Method", "tools/list"}, {"Mcp-Method", ""},
			{"Mcp-Name", "echo"}, {"Mcp-Name", ""}, {"Mcp-Param-Region", "Bern"}, {"Mcp-Param-Region", ""}, {"Mcp-Param-N", "43"},
		} {
			m := c.Call("query", `{"region":"Zürich","n":42.0}`, append(good, bad[:]...)...)
			equal(t, fmt.Sprint("with ", bad), fmt.Sprint(m.Status, m.Code()), "400 -32020")
		}
		bare := r.gateway.Do("POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`,
			"Mcp-Protocol-Version", peer.Stateless, "Mcp-Method", "tools/list")
		equal(t, "with no _meta", fmt.Sprint(bare.Status, " ", bare.JSON().Get("error").Get("code")), "400 -32602")
		equal(t, "with all of them right", c.Call("query", `{"region":"Zürich","n":42.0}`, good...).Text(), "ran")
		equal(t, "the calls that reached the server", len(r.up.Received("tools/call")), 1)
	})
}

func TestHeadersAreMadeFromTheFinalBody(t *testing.T) {
	for _, pinned := range []string{"pinned: true", "pinned: false"} {
		topologies := []topology{statelessHTTP, {peer.Stdio, peer.HTTP, peer.SessionBased, peer.Stateless, true}}
		forEach(t, topologies, func(t *testing.T, r *rig) {
			r.upFields = []string{pinned, "headers: {X-Team: blue}"}
			r.up.Tool("query", func(*peer.Call) string { return peer.Text("ran") })
			r.up.SetTools(toolWithHeaders)
			c := r.start("policies: {p: {rules: [{id: clean, tool: '*', verdict: sanitize, redact: [email]}]}}")
			c.Call(r.name("query"), `{"region":"ada@corp.example"}`,
				"Mcp-Param-Region", "ada@corp.example", "Mcp-Param-Other", "kept", "Cookie", "a=b", "X-Own", "mine")
			h := r.up.Received("tools/call")[0].Header
			equal(t, "the headers", fmt.Sprint(h["Mcp-Name"], h["Mcp-Param-Region"], h["X-Team"], h["Cookie"], h["X-Own"]),
				"[query] [[redacted:email]] [blue] [] []")
			if r.client == peer.HTTP && pinned == "pinned: true" {
				equal(t, "a header that the schema does not name", h.Get("Mcp-Param-Other"), "kept")
			}
		})
	}
}

func TestClientAndUpstreamCredentialsStaySeparate(t *testing.T) {
	r := newRig(t, statelessHTTP)
	issued := 0
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		id, secret, _ := req.BasicAuth()
		if id != "gateway" || secret != "open-sesame" ||
			req.FormValue("scope") != "read" || req.FormValue("resource") != r.up.URL {
			t.Errorf("the token request was %v", req.Form)
		}
		issued++
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"token-%d","token_type":"Bearer","expires_in":3600}`, issued)
	}))
	defer issuer.Close()
	elsewhere := peer.NewServer(t, peer.HTTP, peer.Stateless)
	t.Setenv("CLIENT_SECRET", "open-sesame")
	const oauth = "oauth: {token_url: %q, client_id: gateway, client_secret: '${CLIENT_SECRET}', scopes: [read]}"
	r.upFields = []string{fmt.Sprintf(oauth, issuer.URL)}
	r.up.Tool("whoami", func(c *peer.Call) string { return peer.Text(c.Header.Get("Authorization")) })
	r.up.Tool("revoke", func(c *peer.Call) string { c.Writer.WriteHeader(http.StatusUnauthorized); return "" })
	r.up.Tool("moved", func(c *peer.Call) string {
		c.Writer.Header().Set("Location", elsewhere.URL)
		c.Writer.WriteHeader(http.StatusTemporaryRedirect)
		return ""
	})
	r.serve(twoCallers + "policies: {p: {default_verdict: allow, output: {secrets: ignore}}}")
	c := r.dial(as("ada")...)
	equal(t, "the token", c.Call("whoami", "{}").Text(), "Bearer token-2") // `mcpfw pin` used token-1
	refused := c.Call("revoke", "{}")
	contains(t, refused.Text(), "HTTP 401")
	equal(t, "the status, which must not make the client doubt its own key", refused.Status, 200)
	equal(t, "the next token", c.Call("whoami", "{}").Text(), "Bearer token-3")
	contains(t, c.Call("moved", "{}").Text(), elsewhere.URL+", which is another origin")
	equal(t, "the calls that were redirected", len(elsewhere.Received("tools/call")), 0)
	equal(t, "how often the calls were sent", len(r.up.Received("tools/call")), 4)
}

// A session-based server has no follow-up requests, so it would run the tool again.
func TestAFollowUpRequestCannotRunTheToolAgain(t *testing.T) {
	forEach(t, []topology{translatedChild}, func(t *testing.T, r *rig) {
		r.up.Tool("pay", func(c *peer.Call) string {
			if c.Params().Get("requestState") == nil {
				c.Ask("elicitation/create", `{"message":"A receipt?"}`)
			}
			return peer.Text("paid")
		})
		c := r.start("policies: {p: {default_verdict: allow, " +
			"guards: [{id: once, tool: pay, rate: {max: 1, within: 1h}, verdict: deny}]}}")
		followUp := fmt.Sprintf(`{"name":"up__pay","arguments":{},"requestState":%s}`,
			c.Call("up__pay", "{}").Result().Get("requestState"))
		contains(t, peer.Dial(t, r.gateway.URL+"/mcp", peer.SessionBased).Request("tools/call", followUp).Text(),
			"firewall deny: ")
		equal(t, "runs", len(r.up.Received("tools/call")), 1)
	})
}

func TestAGlobForTheProtocolsMethodsAdmitsNoOthers(t *testing.T) {
	for methods, runs := range map[string]int{`["tools/*"]`: 0, `["*"]`: 0, `[tools/*, tools/execute]`: 1} {
		r := newRig(t, statelessHTTP)
		r.up.Handle("tools/execute", func(*peer.Call) string { return peer.Text("ran") })
		r.start("policies: {p: {default_verdict: deny, methods: "+methods+"}}").Request("tools/execute", "{}")
		equal(t, "the runs under "+methods, len(r.up.Received("tools/execute")), runs)
	}
}

func TestACustomMethodPassesAndIsRecorded(t *testing.T) {
	for _, args := range [][]string{nil, {"--shadow"}} {
		r := newRig(t, statelessHTTP)
		r.up.Handle("acme/run", func(*peer.Call) string { return peer.Text("ran") })
		c := r.start("policies: {p: {default_verdict: allow, methods: [acme/run*]}}", args...)
		equal(t, fmt.Sprint("the named method with ", args), c.Request("acme/run", "{}").Text(), "ran")
		c.Request("acme/run"+strings.Repeat("x", 300), "{}")
		equal(t, "the long methods that passed", len(r.up.Received("acme/run"+strings.Repeat("x", 300))), 0)
		equal(t, "another's code", c.Request("acme/other", "{}").Code(), -32601)
		contains(t, harness.Run(t, "events", "--state", r.options.State, "--format", "json"), `"tool":"up.acme/run"`)
	}
}
