package protocol

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

func TestClientsWithTheSameRequestIDGetTheirOwnResponses(t *testing.T) {
	topologies := []topology{statelessChild, translatedChild, translatedHTTP, sessionChild, translatedSSE}
	forEach(t, topologies, func(t *testing.T, r *rig) {
		var together sync.WaitGroup
		together.Add(2)
		r.up.Tool("meet", func(c *peer.Call) string {
			together.Done()
			together.Wait()
			c.Notify("notifications/progress", fmt.Sprintf(`{"progressToken":%s,"progress":1,"message":%s}`,
				c.Params().Get("_meta").Get("progressToken"), c.Arg("who")))
			return peer.Text(c.Arg("who").Text())
		})
		r.serve(allowAll)
		clients, ids := map[string]*peer.Client{"ada": r.dial(), "bob": r.dial()}, map[string]string{}
		for who, c := range clients {
			ids[who] = c.Start("tools/call",
				fmt.Sprintf(`{"name":%q,"arguments":{"who":%q},"_meta":{"progressToken":0}}`, r.name("meet"), who))
		}
		equal(t, "the second client's id", ids["bob"], ids["ada"])
		for who, c := range clients {
			equal(t, "the progress", c.Expect("notifications/progress").Get("params").String(),
				fmt.Sprintf(`{"progressToken":0,"progress":1,"message":%q}`, who))
			equal(t, "the answer", c.Response(ids[who]).Text(), who)
		}
	})
}

func TestNoChildOutlivesItsClient(t *testing.T) {
	for name, test := range map[string]struct {
		topology
		leave func(*testing.T, *rig, *peer.Client)
	}{
		"input closes":      {bothStdio, func(_ *testing.T, _ *rig, c *peer.Client) { c.Close() }},
		"session ends":      {sessionChild, func(_ *testing.T, _ *rig, c *peer.Client) { c.Close() }},
		"gateway stops":     {statelessChild, func(_ *testing.T, r *rig, _ *peer.Client) { r.gateway.Stop() }},
		"gateway is killed": {translatedChild, func(_ *testing.T, r *rig, _ *peer.Client) { r.gateway.Kill() }},
		"client vanishes": {sessionChild, func(t *testing.T, _ *rig, c *peer.Client) {
			testenv.Slow(t)
			c.Disconnect(peer.ListeningStream)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, test.topology)
			r.upFields = []string{"env: {" + peer.WithHelper + ": 'yes'}"}
			c := r.start(allowAll)
			equal(t, "the call", c.Call(r.name("echo"), `{"text":"hi"}`).Text(), "hi")
			harness.Eventually(t, "one child and its helper", func() bool {
				children := r.up.Children()
				return len(children) == 2 && children[0].Helper != children[1].Helper
			})
			test.leave(t, r, c)
			harness.Eventually(t, "every process to end", func() bool { return len(r.up.Children()) == 0 })
		})
	}
}

func TestChildSeesOnlyItsOwnEnvironment(t *testing.T) {
	t.Setenv("FOR_THE_SERVER", "handed over")
	t.Setenv("FOR_NOBODY", "kept back")
	r := newRig(t, statelessChild)
	r.upFields = []string{"env: {TOKEN: '${FOR_THE_SERVER}'}"}
	r.start(allowAll).Call("echo", "{}")
	env := r.up.Children()[0].Env
	equal(t, "whether it has its variable", slices.Contains(env, "TOKEN=handed over"), true)
	for _, entry := range env {
		if strings.HasPrefix(entry, "FOR_") || strings.HasPrefix(entry, "MCPFW_") {
			t.Errorf("the child has %s", entry)
		}
	}
}

func TestChildOutputThatIsNotMCPGoesToTheLog(t *testing.T) {
	forEach(t, []topology{statelessChild, bothStdio}, func(t *testing.T, r *rig) {
		r.up.Tool("noisy", func(c *peer.Call) string {
			c.Send("Server ready, with key " + sample.Secret("github_token") + " \x1b[2J")
			c.Send(`{"level":"info","id":` + c.Get("id").String() + `,"msg":"structured"}`)
			return peer.Text("done")
		})
		c := r.start(allowAll)
		equal(t, "the call", c.Call("noisy", "{}").Text(), "done")
		harness.Eventually(t, "the output in the log", func() bool { return strings.Contains(r.log(), "structured") })
		contains(t, r.log(), "Server ready, with key [redacted:github_token]")
		equal(t, "whether the client received it", strings.Contains(c.Transcript(), "Server ready"), false)
		equal(t, "whether the log can clear a terminal", strings.Contains(r.log(), "\x1b"), false)
	})
}

func TestCrashedChildIsRestarted(t *testing.T) {
	forEach(t, []topology{statelessChild, bothStdio, translatedChild, mergedSessionChild}, func(t *testing.T, r *rig) {
		r.up.Tool("crash", func(*peer.Call) string { r.up.Crash(); return "" })
		c := r.start(allowAll)
		if r.clientRevision != peer.Stateless {
			c.Request("logging/setLevel", `{"level":"error"}`)
		}
		if r.gateway != nil {
			harness.Eventually(t, "the gateway to probe its servers", r.serversProbed)
		}
		contains(t, c.Call(r.name("crash"), "{}").Text(), "server up: its process ended")
		harness.Eventually(t, "the server to work again", func() bool {
			return c.Call(r.name("echo"), `{"text":"back"}`).Text() == "back"
		})
		equal(t, "how often the calls were sent", len(r.up.Received("tools/call")), 2)
		if r.clientRevision != peer.Stateless {
			equal(t, "how often the level was set", len(r.up.Received("logging/setLevel")), 2)
		}
	})
}

func TestBrokenServersHarmNoOther(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	for _, revision := range revisions {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			good := peer.NewServer(t, peer.Stdio, peer.Stateless)
			hung, late := peer.NewServer(t, peer.HTTP, peer.SessionBased), peer.NewServer(t, peer.HTTP, peer.Stateless)
			good.Tool("echo", func(c *peer.Call) string { return peer.Text("fine") })
			late.Tool("echo", func(c *peer.Call) string { return peer.Text("better late") })
			hung.Handle("initialize", func(c *peer.Call) string { <-c.Context.Done(); return "" })
			late.Handle("server/discover", func(c *peer.Call) string { c.Writer.WriteHeader(503); return "" })
			g := harness.Serve(t, harness.Dir(t, map[string]string{"policy.yaml": fmt.Sprintf(`
version: 1
servers:
  good: %s
  hung: %s
  late: %s
  dead: {command: [sh, -c, "exit 3"], pinned: false}
  absent: {command: [no-such-program], pinned: false}
`+allowAll, good.Config("pinned: false"), hung.Config("pinned: false", "timeout: 1s"), late.Config("pinned: false"))}))
			c := peer.Dial(t, g.URL+"/mcp", revision)
			if revision == peer.Stateless {
				c.Start("subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`)
				c.Expect("notifications/subscriptions/acknowledged")
			}
			equalList(t, c.Tools(), "good__echo")
			equal(t, "the good server", c.Call("good__echo", "{}").Text(), "fine")
			contains(t, c.Call("hung__echo", "{}").Text(), "server hung: it gave no answer within 1s")
			contains(t, c.Call("dead__echo", "{}").Text(), "server dead: its process ended (exit status 3)")
			contains(t, c.Call("absent__echo", "{}").Text(), "server absent: it cannot be started")
			states := map[string]string{}
			for _, server := range g.Operator("GET", "/v1/servers", "").JSON().Get("servers").Elems() {
				states[server.Get("name").Text()] = server.Get("state").Text()
			}
			equal(t, "the states", fmt.Sprint(states), "map[absent:down dead:down good:up hung:down late:down]")

			late.Handle("server/discover", nil)
			c.Expect("notifications/tools/list_changed")
			equalList(t, c.Tools(), "good__echo", "late__echo")
			equal(t, "the server that came back", c.Call("late__echo", "{}").Text(), "better late")
		})
	}
}

func TestHungCallTimesOutAndIsCancelled(t *testing.T) {
	forEach(t, []topology{statelessHTTP, sessionHTTP, bothStdio}, func(t *testing.T, r *rig) {
		r.upFields = []string{"timeout: 3s"}
		r.up.Tool("hang", func(c *peer.Call) string { <-c.Context.Done(); return "" })
		contains(t, r.start(allowAll).Call("hang", "{}").Text(), "gave no answer within 3s")
		harness.Eventually(t, "the call to stop", func() bool { return r.up.Received("tools/call")[0].Context.Err() != nil })
	})
}

func TestHungChildIsReplaced(t *testing.T) {
	forEach(t, []topology{statelessChild, bothStdio}, func(t *testing.T, r *rig) {
		hang := func(c *peer.Call) string { <-c.Context.Done(); return "" }
		r.upFields = []string{"timeout: 3s"}
		r.up.Tool("hang", hang)
		r.up.Handle("ping", hang)
		c := r.start(allowAll)
		contains(t, c.Call("hang", "{}").Text(), "gave no answer")
		harness.Eventually(t, "the child to be ended", func() bool { return len(r.up.Children()) == 0 })
		harness.Eventually(t, "a new child", func() bool { return c.Call("echo", `{"text":"back"}`).Text() == "back" })
	})
}

func TestClientThatStopsReadingBlocksNoOther(t *testing.T) {
	testenv.Slow(t)
	r := newRig(t, statelessChild)
	r.up.Tool("flood", func(c *peer.Call) string {
		for c.Context.Err() == nil {
			c.Notify("notifications/progress", fmt.Sprintf(`{"progressToken":%s,"message":%q}`,
				c.Params().Get("_meta").Get("progressToken"), strings.Repeat("so far ", 20_000)))
		}
		return ""
	})
	c := r.start(allowAll, "--client-timeout", "10m")
	params := strings.Replace(plainParams, `"t","uri":"a://b","_meta":{`, `"flood","_meta":{"progressToken":1,`, 1)
	body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":` + params + `}`
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, r.gateway.URL+"/mcp", strings.NewReader(body))
	req.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"text/event-stream"},
		"Mcp-Protocol-Version": {peer.Stateless}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"flood"},
	}
	unread, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Body.Close()
	for end := time.Now().Add(8 * time.Second); time.Now().Before(end); {
		equal(t, "another client's call", c.Call("echo", `{"text":"through"}`).Text(), "through")
	}
}

func TestOneCallerCannotTakeAllChildren(t *testing.T) {
	r := newRig(t, sessionChild)
	r.serve(twoCallers + allowAll)
	harness.Eventually(t, "the gateway to probe its servers", r.serversProbed)
	sessions := 0
	for ; sessions < 200; sessions++ {
		if res := r.gateway.Do("POST", "/mcp", initialize("greedy"), as("ada")...); res.JSON().Get("result") == nil {
			contains(t, res.Body, "this caller has its share")
			break
		}
	}
	equal(t, "the first caller's children", sessions, 128)
	equal(t, "another caller's call", r.dial(as("bob")...).Call("echo", `{"text":"room"}`).Text(), "room")
}

func TestOneCallersCrashesBlockNoOther(t *testing.T) {
	r := newRig(t, sessionChild)
	r.up.Handle("initialize", func(c *peer.Call) string {
		if c.Params().Get("clientInfo").Get("name").Text() == "fatal" {
			r.up.Crash()
			return ""
		}
		return `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"peer","version":"1"}}`
	})
	r.serve(twoCallers + allowAll)
	harness.Eventually(t, "the gateway to probe its servers", r.serversProbed)
	harness.Eventually(t, "the server to be left alone", func() bool {
		return strings.Contains(r.gateway.Do("POST", "/mcp", initialize("fatal"), as("ada")...).Body, "it will be tried again")
	})
	equal(t, "another caller's call", r.dial(as("bob")...).Call("echo", `{"text":"fine"}`).Text(), "fine")
}

func initialize(client string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":0,"method":"initialize",`+
		`"params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":%q,"version":"1"}}}`, client)
}
