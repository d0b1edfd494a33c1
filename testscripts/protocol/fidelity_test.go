package protocol

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

// A feature sets up the server, and returns the check to run once the gateway has started.
type feature func(r *rig) func(*testing.T, *peer.Client)

// TestFidelity runs each feature of the protocol in every topology, with one gateway for each topology.
func TestFidelity(t *testing.T) {
	features := []struct {
		name string
		feature
	}{
		{"progress arrives while the call runs", progress},
		{"log messages arrive", logging},
		{"an elicitation in mid-call completes", serverRequest("elicitation/create",
			`{"message":"Name?","requestedSchema":{"type":"object","properties":{}}}`,
			`{"action":"accept","content":{"name":"Ada"}}`)},
		{"sampling in mid-call completes", serverRequest("sampling/createMessage",
			`{"messages":[],"maxTokens":9}`,
			`{"role":"assistant","model":"m","content":{"type":"text","text":"Ada"}}`)},
		{"a cancelled call stops upstream", cancellation},
		{"unknown fields and big integers survive", exactJSON},
		{"resources and prompts are routed", resourcesAndPrompts},
		{"changes reach subscribers", changeNotifications},
		{"the specification's errors keep their codes", specErrors},
	}
	forEach(t, allTopologies(), func(t *testing.T, r *rig) {
		var checks []func(*testing.T, *peer.Client)
		for _, f := range features {
			checks = append(checks, f.feature(r))
		}
		c := r.start(allowAll)
		for i, check := range checks {
			t.Log(features[i].name)
			check(t, c)
		}
	})
}

func progress(r *rig) func(*testing.T, *peer.Client) {
	release := make(chan struct{})
	r.up.Tool("work", func(c *peer.Call) string {
		c.Notify("notifications/progress",
			fmt.Sprintf(`{"progressToken":%s,"progress":1}`, c.Params().Get("_meta").Get("progressToken")))
		select {
		case <-release:
		case <-c.Context.Done():
		}
		return peer.Text("done")
	})
	return func(t *testing.T, c *peer.Client) {
		id := c.Start("tools/call", fmt.Sprintf(`{"name":%q,"_meta":{"progressToken":"mine"}}`, r.name("work")))
		equal(t, "the token", c.Expect("notifications/progress").Get("params").Get("progressToken").Text(), "mine")
		close(release)
		m := c.Response(id)
		equal(t, "the result", m.Text(), "done")
		if r.client == peer.HTTP {
			equal(t, "the inspection header", m.Header.Get("Mcp-Firewall-Output-Inspection"), "streamed")
		}
	}
}

func logging(r *rig) func(*testing.T, *peer.Client) {
	r.up.Tool("chat", func(c *peer.Call) string {
		c.Notify("notifications/message", `{"level":"warning","data":"careful"}`)
		return peer.Text("done")
	})
	return func(t *testing.T, c *peer.Client) {
		meta := `{"io.modelcontextprotocol/logLevel":"info"}`
		if r.clientRevision != peer.Stateless {
			meta = "{}"
			equal(t, "setLevel's error", c.Request("logging/setLevel", `{"level":"info"}`).Code(), 0)
		}
		c.Request("tools/call", fmt.Sprintf(`{"name":%q,"_meta":%s}`, r.name("chat"), meta))
		equal(t, "the message", c.Expect("notifications/message").Get("params").Get("data").Text(), "careful")
	}
}

func serverRequest(method, question, answer string) feature {
	tool, _, _ := strings.Cut(method, "/")
	return func(r *rig) func(*testing.T, *peer.Client) {
		r.up.Tool(tool, func(c *peer.Call) string {
			switch {
			case r.serverRevision != peer.Stateless:
				return peer.Text(c.Ask(method, question).Get("result").String())
			case c.Params().Get("requestState").Text() == "round one":
				return peer.Text(c.Params().Get("inputResponses").Get("q").String())
			}
			return fmt.Sprintf(`{"resultType":"input_required","requestState":"round one",`+
				`"inputRequests":{"q":{"method":%q,"params":%s}}}`, method, question)
		})
		return func(t *testing.T, c *peer.Client) {
			id := c.Start("tools/call", fmt.Sprintf(`{"name":%q}`, r.name(tool)))
			if r.clientRevision == peer.Stateless {
				first := c.Response(id).Result()
				if first.Get("inputRequests").Len() != 1 {
					t.Fatalf("the first round gave %s", first)
				}
				asked := first.Get("inputRequests").Child(0)
				equal(t, "the question", asked.Value.Get("params").String(), question)
				id = c.Start("tools/call", fmt.Sprintf(`{"name":%q,"requestState":%s,"inputResponses":{%q:%s}}`,
					r.name(tool), first.Get("requestState"), asked.Key, answer))
			} else {
				asked := c.Expect(method)
				equal(t, "the question", asked.Get("params").String(), question)
				c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, asked.Get("id"), answer))
			}
			equal(t, "what the server was told", c.Response(id).Text(), answer)
		}
	}
}

func cancellation(r *rig) func(*testing.T, *peer.Client) {
	calls := make(chan *peer.Call, 1)
	r.up.Tool("hang", func(c *peer.Call) string {
		calls <- c
		<-c.Context.Done()
		return ""
	})
	return func(t *testing.T, c *peer.Client) {
		id := c.Start("tools/call", fmt.Sprintf(`{"name":%q}`, r.name("hang")))
		harness.Eventually(t, "the call to begin", func() bool { return len(calls) == 1 })
		call := <-calls
		c.Cancel(id)
		harness.Eventually(t, "the call to stop", func() bool { return call.Context.Err() != nil })
	}
}

func exactJSON(r *rig) func(*testing.T, *peer.Client) {
	const odd = `{"z": 9007199254740993, "a": [1.0, 1e400, -0], "s": "\u00e9\/"}`
	r.up.Tool("exact", func(c *peer.Call) string {
		return fmt.Sprintf(`{"content":[],"x-unknown":%s,"structuredContent":%s}`,
			c.Params().Get("x-unknown"), c.Params().Get("arguments"))
	})
	return func(t *testing.T, c *peer.Client) {
		result := c.Request("tools/call",
			fmt.Sprintf(`{"x-unknown":%s,"name":%q,"arguments":%[1]s}`, odd, r.name("exact"))).Result()
		equal(t, "the arguments", result.Get("structuredContent").String(), odd)
		equal(t, "the unknown field", result.Get("x-unknown").String(), odd)
		if r.clientRevision == peer.Stateless {
			equal(t, "resultType", result.Get("resultType").Text(), "complete")
		}
	}
}

func resourcesAndPrompts(r *rig) func(*testing.T, *peer.Client) {
	serve := func(s *peer.Server, who string) {
		s.Handle("resources/list", func(*peer.Call) string {
			return `{"resources":[{"uri":"` + who + `://fixed","name":"f"}]}`
		})
		s.Handle("resources/templates/list", func(*peer.Call) string {
			return `{"resourceTemplates":[{"uriTemplate":"` + who + `://item/{id}","name":"i"}]}`
		})
		s.Handle("resources/read", func(c *peer.Call) string {
			return fmt.Sprintf(`{"contents":[{"uri":%s,"text":%q}],"cacheScope":"public"}`, c.Params().Get("uri"), who)
		})
		s.Handle("prompts/list", func(*peer.Call) string { return `{"prompts":[{"name":"greet"}]}` })
		s.Handle("prompts/get", func(c *peer.Call) string {
			return fmt.Sprintf(`{"messages":[],"description":"%s %s"}`, who, c.Params().Get("name").Text())
		})
		s.Handle("completion/complete", func(c *peer.Call) string {
			return fmt.Sprintf(`{"completion":{"values":["%s %s"]}}`, who, c.Params().Get("ref").Get("name").Text())
		})
	}
	serve(r.up, "up")
	if r.merged {
		serve(r.zoo, "zoo")
	}
	return func(t *testing.T, c *peer.Client) {
		read := c.Request("resources/read", `{"uri":"up://item/7"}`).Result()
		equal(t, "the reader", read.Get("contents").At(0).Get("text").Text(), "up")
		equal(t, "cacheScope", read.Get("cacheScope").Text(), "private")
		firstPrompt := c.Request("prompts/list", "{}").Result().Get("prompts").At(0)
		equal(t, "the first prompt", firstPrompt.Get("name").Text(), r.name("greet"))
		prompt := c.Request("prompts/get", fmt.Sprintf(`{"name":%q}`, r.name("greet"))).Result()
		equal(t, "the prompt", prompt.Get("description").Text(), "up greet")
		completion := c.Request("completion/complete", fmt.Sprintf(`{"ref":{"type":"ref/prompt","name":%q}}`, r.name("greet")))
		contains(t, completion.String(), "up greet")
		if r.merged {
			contains(t, c.Request("resources/list", "{}").String(), "up://fixed", "zoo://fixed")
			contains(t, c.Request("resources/read", `{"uri":"zoo://fixed"}`).String(), `"text":"zoo"`)
			contains(t, c.Request("resources/read", `{"uri":"else://where"}`).Text(), "Resource not found")
			equal(t, "the reads that reached the other server", len(r.zoo.Received("resources/read")), 1)
			equal(t, "the other server's tool", c.Call("zoo__echo", "{}").Text(), "from the zoo")
		}
	}
}

func changeNotifications(r *rig) func(*testing.T, *peer.Client) {
	return func(t *testing.T, c *peer.Client) {
		r.subscribe(c, `{"toolsListChanged":true,"resourceSubscriptions":["up://fixed"]}`)
		if r.clientRevision != peer.Stateless {
			equal(t, "subscribe's error", c.Request("resources/subscribe", `{"uri":"up://fixed"}`).Code(), 0)
		}
		r.up.Broadcast("notifications/tools/list_changed", "{}")
		meta := c.Expect("notifications/tools/list_changed").Get("params").Get("_meta")
		tagged := meta.Get("io.modelcontextprotocol/subscriptionId") != nil
		equal(t, "whether it names a subscription", tagged, r.clientRevision == peer.Stateless)
		r.up.Broadcast("notifications/resources/updated", `{"uri":"up://fixed"}`)
		equal(t, "the resource", c.Expect("notifications/resources/updated").Get("params").Get("uri").Text(), "up://fixed")
	}
}

func specErrors(r *rig) func(*testing.T, *peer.Client) {
	r.up.Tool("picky", func(c *peer.Call) string { return c.Fail(-32602, "not like that") })
	return func(t *testing.T, c *peer.Client) {
		unknown, nobody, picky := c.Request("no/such", "{}"), c.Call(r.name("nobody"), "{}"), c.Call(r.name("picky"), "{}")
		equal(t, "an unknown method's code", unknown.Code(), -32601)
		equal(t, "an unknown tool's code", nobody.Code(), -32602)
		equal(t, "the server's own code", picky.Code(), -32602)
		switch {
		case r.client == peer.Stdio:
		case r.clientRevision != peer.Stateless:
			equal(t, "an unknown method's status in a session", unknown.Status, 200)
		default:
			equal(t, "an unknown method's status", unknown.Status, 404)
			if r.server == peer.Stdio {
				equal(t, "the status of a child's error", picky.Status, 400)
			}
		}
	}
}

func TestTraceContextInMetaIsReplaced(t *testing.T) {
	const trace, parent = "0af7651916cd43dd8448eb211c80319c", "00000000000000b7"
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(collector.Close)
	forEach(t, []topology{statelessHTTP, statelessChild}, func(t *testing.T, r *rig) {
		r.options.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL}
		c := r.start(allowAll)
		meta := `"_meta":{"traceparent":"00-` + trace + "-" + parent + `-01","tracestate":"not well formed"}`
		c.Request("tools/call", `{"name":"echo",`+meta+`}`)
		c.Start("subscriptions/listen", `{"notifications":{},`+meta+`}`)
		c.Expect("notifications/subscriptions/acknowledged")
		for _, method := range []string{"tools/call", "subscriptions/listen"} {
			call := r.up.Received(method)[0]
			sent := call.Params().Get("_meta")
			got := sent.Get("traceparent").Text()
			if !strings.Contains(got, trace) || strings.Contains(got, parent) || sent.Get("tracestate") != nil {
				t.Errorf("%s came with %s", method, sent)
			} else if r.server == peer.HTTP {
				equal(t, "the header of "+method, call.Header.Get("Traceparent"), got)
			}
		}
	})
}
