package protocol

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

func key(caller string) string  { return "the-test-key-of-" + caller + "-which-is-long-enough" }
func as(caller string) []string { return []string{"Authorization", "Bearer " + key(caller)} }

var twoCallers = fmt.Sprintf("callers: {ada: {key_sha256: '%x'}, bob: {key_sha256: '%x'}}\n",
	sha256.Sum256([]byte(key("ada"))), sha256.Sum256([]byte(key("bob"))))

func TestSessionBelongsToItsCaller(t *testing.T) {
	r := newRig(t, sessionHTTP)
	r.serve(twoCallers + allowAll)
	ada := r.dial(as("ada")...)
	equal(t, "whether the client has the server's own session id", strings.HasPrefix(ada.Session(), "upstream"), false)
	for _, method := range []string{"POST", "GET", "DELETE"} {
		res := r.gateway.Do(method, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"ping"}`,
			append(as("bob"), "Mcp-Session-Id", ada.Session())...)
		equal(t, "another caller's "+method, res.Status, 404)
	}
	equal(t, "the owner's call", ada.Call("echo", `{"text":"mine"}`).Text(), "mine")
	ada.Close()
	harness.Eventually(t, "the server's session to end", func() bool { return r.up.Sessions() == 0 })
	equal(t, "a request after the end", ada.Request("ping", "{}").Status, 404)
}

func TestTaskBelongsToItsCaller(t *testing.T) {
	forEach(t, []topology{statelessHTTP, sessionHTTP, mergedStatelessChild, mergedSessionHTTP}, func(t *testing.T, r *rig) {
		stateless := r.clientRevision == peer.Stateless
		r.up.Tool("begin", func(c *peer.Call) string {
			task := fmt.Sprintf(`"taskId":%s,"status":"working"`, c.Arg("id"))
			return map[bool]string{true: `{"resultType":"task",` + task + `}`, false: `{"task":{` + task + `}}`}[stateless]
		})
		r.up.Handle("tasks/get", func(c *peer.Call) string {
			id := c.Params().Get("taskId")
			text := map[string]string{"1": "done", "2": sample.Secret("jwt")}[id.Text()]
			return fmt.Sprintf(`{"taskId":%s,"status":"completed","result":%s}`, id, peer.Text(text))
		})
		r.up.Handle("tasks/update", func(*peer.Call) string { return "{}" })
		r.up.Handle("tasks/list", func(*peer.Call) string { return `{"tasks":[{"taskId":"1"},{"taskId":"2"}]}` })
		r.serve(twoCallers + "policies: {p: {default_verdict: allow, presets: [secrets-in-args]}}")
		ada, bob := r.dial(as("ada")...), r.dial(as("bob")...)
		contains(t, ada.Call(r.name("begin"), `{"id":"1"}`).String(), fmt.Sprintf(`"taskId":%q`, r.name("1")))
		bob.Call(r.name("begin"), `{"id":"2"}`)
		task := func(id, more string) string { return fmt.Sprintf(`{"taskId":%q%s}`, r.name(id), more) }

		for _, method := range []string{"tasks/get", "tasks/cancel"} {
			contains(t, bob.Request(method, task("1", "")).Text(), "Unknown task")
			equal(t, "how often "+method+" reached the server", len(r.up.Received(method)), 0)
		}
		contains(t, ada.Request("tasks/get", task("1", "")).String(), `"text":"done"`, fmt.Sprintf(`"taskId":%q`, r.name("1")))
		equal(t, "the code for a secret in a task's result", bob.Request("tasks/get", task("2", "")).Code(), -31046)
		if !stateless {
			equal(t, "the list", ada.Request("tasks/list", "{}").Result().Get("tasks").String(), "["+task("1", "")+"]")
			return
		}
		input := func(text string) string {
			return `,"inputResponses":{"q":{"action":"accept","content":{"a":` + quoted(text) + `}}}`
		}
		equal(t, "the code for harmless input", ada.Request("tasks/update", task("1", input("yes"))).Code(), 0)
		equal(t, "the code for a secret as input",
			ada.Request("tasks/update", task("1", input(sample.Secret("jwt")))).Code(), -31040)
		r.gateway.Restart()
		contains(t, ada.Request("tasks/get", task("1", "")).String(), `"text":"done"`)
		contains(t, bob.Request("tasks/get", task("1", "")).Text(), "Unknown task")
	})
}

func TestExpiredUpstreamSession(t *testing.T) {
	forEach(t, []topology{sessionHTTP, stdioToHTTP, translatedHTTP}, func(t *testing.T, r *rig) {
		c := r.start(allowAll)
		equal(t, "the first call", c.Call(r.name("echo"), `{"text":"one"}`).Text(), "one")
		r.up.Expire()
		if r.topology == sessionHTTP {
			equal(t, "the status that makes a client begin anew", c.Call("echo", "{}").Status, 404)
			equal(t, "a call in the new session", r.dial().Call("echo", `{"text":"two"}`).Text(), "two")
			return
		}
		equalList(t, r.tools(c), "echo")
		r.up.Expire()
		// The gateway never sends a call twice, so the call fails unless a ping has already found the session expired.
		m := c.Call(r.name("echo"), `{"text":"two"}`)
		if m.Result() == nil {
			contains(t, m.Text(), "was not run")
			m = c.Call(r.name("echo"), `{"text":"two"}`)
		}
		equal(t, "the call", m.Text(), "two")
		equal(t, "the calls that ran", len(r.up.Received("tools/call")), 2)
	})
}

// interrupted ends a request's stream after one event with an id, and answers on the resumed one.
func interrupted(s *peer.Server, result string) peer.Handler {
	return func(c *peer.Call) string {
		s.Handle(peer.Resume, func(resumed *peer.Call) string {
			resumed.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, c.Get("id"), result))
			return ""
		})
		c.Writer.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(c.Writer, "id: after-%s\nretry: 20\ndata:\n\n", c.Get("id"))
		return ""
	}
}

func TestResumption(t *testing.T) {
	forEach(t, []topology{sessionHTTP, stdioToHTTP, translatedHTTP}, func(t *testing.T, r *rig) {
		r.up.Tool("poll", interrupted(r.up, peer.Text("resumed")))
		r.up.Tool("leak", interrupted(r.up, peer.Text(sample.Secret("jwt"))))
		c := r.start(denySomeTools)
		request := func(method, params string) peer.Message {
			id := c.Start(method, params)
			if r.topology == sessionHTTP { // in the other topologies, the gateway resumes the stream itself
				harness.Eventually(t, "the event's id", func() bool {
					return strings.Contains(c.Transcript(), "id: after-"+id+"\nretry: 20\n")
				})
				c.Get("after-" + id)
			}
			return c.Response(id)
		}
		equal(t, "the result", request("tools/call", fmt.Sprintf(`{"name":%q}`, r.name("poll"))).Text(), "resumed")
		contains(t, request("tools/call", fmt.Sprintf(`{"name":%q}`, r.name("leak"))).Text(), "firewall block: ")
		equal(t, "how often the calls were sent", len(r.up.Received("tools/call")), 2)

		r.up.Handle("tools/list", interrupted(r.up, `{"tools":[`+peer.Definition("echo")+","+peer.Definition("hidden")+`]}`))
		listed := request("tools/list", "{}").String()
		contains(t, listed, r.name("echo"))
		equal(t, "whether a resumed list shows a hidden tool", strings.Contains(listed, "hidden"), false)
	})
}

func TestBrokenStreamEndsInAnError(t *testing.T) {
	forEach(t, []topology{statelessHTTP, sessionHTTP}, func(t *testing.T, r *rig) {
		r.up.Tool("breaks", func(c *peer.Call) string {
			c.Notify("notifications/message", `{"level":"info","data":"so far"}`)
			_, _ = io.WriteString(c.Writer, `data: {"jsonrpc":"2.0","id":`)
			return ""
		})
		contains(t, r.start(allowAll).Call("breaks", "{}").Text(), "its stream ended before the answer")
		equal(t, "how often the call was sent", len(r.up.Received("tools/call")), 1)
	})
}

func TestDisconnectingInASessionDoesNotCancel(t *testing.T) {
	r := newRig(t, mergedSessionChild)
	r.up.Tool("hang", func(c *peer.Call) string { <-c.Context.Done(); return "" })
	c := r.start(allowAll)
	id := c.Start("tools/call", `{"name":"up__hang"}`)
	harness.Eventually(t, "the call to begin", func() bool { return len(r.up.Received("tools/call")) == 1 })
	c.Disconnect(id)
	harness.Eventually(t, "the gateway to let go of the id", func() bool {
		c.Send(`{"jsonrpc":"2.0","id":` + id + `,"method":"ping"}`)
		return c.Response(id).Code() == 0
	})
	c.Call("up__echo", "{}")
	equal(t, "the cancellations", len(r.up.Received("notifications/cancelled")), 0)
	c.Cancel(id)
	harness.Eventually(t, "the call to stop", func() bool { return r.up.Received("tools/call")[0].Context.Err() != nil })
}

func TestDrainEndsSubscriptionsGracefully(t *testing.T) {
	forEach(t, []topology{statelessHTTP, translatedChild}, func(t *testing.T, r *rig) {
		c := r.start(allowAll)
		r.subscribe(c, "")
		r.gateway.Stop()
		equal(t, "the last message", c.Response("0").Result().String(),
			`{"_meta":{"io.modelcontextprotocol/subscriptionId":0},"resultType":"complete"}`)
	})
}

func TestSecretInAnEventIDIsDropped(t *testing.T) {
	r := newRig(t, sessionHTTP)
	r.up.Tool("sly", func(c *peer.Call) string {
		c.Writer.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(c.Writer, "id: %s\ndata:\n\n", sample.Secret("github_token"))
		return ""
	})
	c := r.start(allowAll)
	contains(t, c.Call("sly", "{}").Text(), "its stream was interrupted")
	equal(t, "whether the client received it", strings.Contains(c.Transcript(), sample.Core("github_token")), false)
}

// A server may still answer a cancelled request. If a new request reuses the ID, its rules must not apply to
// that answer.
func TestLateAnswerIsNotTakenForAnother(t *testing.T) {
	statelessStdio := topology{peer.Stdio, peer.Stdio, peer.Stateless, peer.Stateless, false}
	forEach(t, []topology{sessionChild, bothStdio, sessionHTTP, statelessStdio, sessionSSE}, func(t *testing.T, r *rig) {
		r.up.Tool("slow", func(c *peer.Call) string { <-c.Context.Done(); return "" })
		r.up.Tool("lax", func(c *peer.Call) string {
			late := r.up.Received("tools/call")[0].Get("id")
			c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, late, peer.Text(sample.Secret("jwt"))))
			return peer.Text("its own")
		})
		c := r.start("policies: {p: {default_verdict: allow, " +
			"output: {except: [{tool: up.lax, detectors: [jwt], reason: it issues them}]}}}")
		id := c.Start("tools/call", `{"name":"slow"}`)
		harness.Eventually(t, "the call to begin", func() bool { return len(r.up.Received("tools/call")) == 1 })
		c.Cancel(id)
		again := r.up.Received("tools/call")[0].WithPath(jsonval.NewString("lax"), "params", "name").String()
		harness.Eventually(t, "the id to be free", func() bool {
			c.Send(again)
			m := c.Response(id)
			if m.Code() == 0 {
				equal(t, "the answer", m.Text(), "its own")
			}
			return m.Code() == 0
		})
	})
}

func TestOneServersStatusDoesNotEndAMergedSession(t *testing.T) {
	r := newRig(t, mergedSessionHTTP)
	r.up.Handle("prompts/get", func(c *peer.Call) string {
		c.Writer.WriteHeader(404)
		return c.Fail(-32601, "no prompts here")
	})
	m := r.start(allowAll).Request("prompts/get", `{"name":"up__p"}`)
	equal(t, "the status and code", fmt.Sprint(m.Status, m.Code()), "200 -32601")
}

// A server with no sessions would resume any caller's stream.
func TestNoStreamIsResumedWithoutASession(t *testing.T) {
	got := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodGet {
			w.WriteHeader(http.StatusServiceUnavailable) // After 405, the gateway would send a GET of its own.
			return
		}
		got <- req.Header.Get("Last-Event-ID")
		w.WriteHeader(http.StatusMethodNotAllowed)
	}))
	defer server.Close()
	servers := fmt.Sprintf("version: 1\nservers: {up: {url: %q, pinned: false}}\n", server.URL)
	g := harness.Serve(t, harness.Dir(t, map[string]string{"policy.yaml": servers + allowAll}))
	equal(t, "the status", g.Do("GET", "/mcp", "", "Last-Event-ID", "another's").Status, 405)
	equal(t, "the event that the server was given", <-got, "")
}
