package protocol

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

const (
	hidePolicy = "policies: {p: {default_verdict: allow, output: {hide: [{tool: up.*, fields: [$..dob, $..id]}]}}}\n"
	record     = `{"name": "Ann", "dob": "born-1990"}`
)

func TestAFieldIsHiddenInAllThatAServerSends(t *testing.T) {
	topologies := []topology{statelessHTTP, sessionHTTP, bothStdio, translatedChild, mergedStatelessHTTP, sessionSSE}
	forEach(t, topologies, func(t *testing.T, r *rig) {
		r.up.Tool("get", func(c *peer.Call) string { return places[c.Arg("place").Text()](c, record) })
		r.up.Tool("slow", func(c *peer.Call) string {
			c.Notify("notifications/progress", fmt.Sprintf(`{"progressToken":%s,"progress":1,"message":%s}`,
				c.Params().GetPath("_meta", "progressToken"), quoted("at "+record)))
			return peer.Text("{}")
		})
		r.up.Handle("resources/list", func(*peer.Call) string { return `{"resources":[{"uri":"a://b","name":"b"}]}` })
		r.up.Handle("resources/read", func(*peer.Call) string {
			return `{"contents":[{"uri":"a://b","text":` + quoted(record) + `}]}`
		})
		c := r.start(hidePolicy)
		for _, place := range []string{"text", "structured", "resource", "error", "inner JSON"} {
			contains(t, c.Call(r.name("get"), `{"place":"`+place+`"}`).String(), "Ann", "[redacted:field]")
		}
		c.Request("tools/call", `{"name":"`+r.name("slow")+`","_meta":{"progressToken":"p"}}`)
		contains(t, c.Expect("notifications/progress").String(), "Ann", "[redacted:field]")
		uri := c.Request("resources/list", "{}").Result().Get("resources").At(0).Get("uri")
		contains(t, c.Request("resources/read", `{"uri":`+uri.String()+`}`).String(), "Ann", "[redacted:field]")
		contains(t, c.Call(r.name("echo"), `{"text":"Ann, born-1990"}`).Text(), "firewall block", "a result that is all JSON")
		equal(t, "whether the client got the value", strings.Contains(c.Transcript(), "born-1990"), false)

		if r.gateway != nil {
			events := r.gateway.Operator("GET", "/v1/audit/output", "").Body
			contains(t, events, `"hidden:$..dob"`, `"not_json"`)
			equal(t, "whether an event has the value", strings.Contains(events, "born-1990"), false)
		}
	})
}

func TestAFieldIsHiddenInATasksResult(t *testing.T) {
	forEach(t, []topology{statelessHTTP, mergedSessionHTTP}, func(t *testing.T, r *rig) {
		method, started, result := "tasks/result", `{"task":{"taskId":"1"}}`, "%s"
		if r.clientRevision == peer.Stateless {
			method, started = "tasks/get", `{"resultType":"task","taskId":"1"}`
			result = `{"taskId":"1","status":"completed","result":%s}`
		}
		texts := make(chan string, 1)
		r.up.Tool("begin", func(*peer.Call) string { return started })
		r.up.Handle(method, func(*peer.Call) string { return fmt.Sprintf(result, peer.Text(<-texts)) })
		c := r.start(hidePolicy)
		c.Call(r.name("begin"), "{}")
		get := func(text string) string {
			texts <- text
			return c.Request(method, `{"taskId":"`+r.name("1")+`"}`).String()
		}
		contains(t, get(record), "Ann", "[redacted:field]")
		contains(t, get("Ann, born-1990"), "not_json")
		equal(t, "whether the client got the value", strings.Contains(c.Transcript(), "born-1990"), false)
	})
}
