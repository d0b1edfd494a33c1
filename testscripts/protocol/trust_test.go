package protocol

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

const trustsContacts = `
policies:
  p:
    default_verdict: allow
    trust: [{tool: up.contact, fields: [$..email]}]
    guards: [{id: strangers, tool: up.echo, args: [{arg: $.text, trusted: false}], verdict: deny}]
`

func contact(address string) string { return peer.Text(fmt.Sprintf(`{"email": %q}`, address)) }

// isTrusted reports whether the client may send an address.
func isTrusted(r *rig, c *peer.Client, address string) bool {
	return c.Call(r.name("echo"), fmt.Sprintf(`{"text":%q}`, address)).Text() == address
}

func TestOnlyADeliveredResultVouches(t *testing.T) {
	topologies := []topology{statelessHTTP, sessionHTTP, stdioToHTTP, translatedHTTP, mergedSessionChild}
	forEach(t, topologies, func(t *testing.T, r *rig) {
		answers := map[string]func(*peer.Call) string{
			"text": func(*peer.Call) string { return contact("text@a.example") },
			"structured": func(*peer.Call) string {
				return `{"content":[],"structuredContent":{"email":"structured@a.example"}}`
			},
			"failed": func(*peer.Call) string { return `{"isError":true,` + contact("failed@a.example")[1:] },
			"asked":  func(*peer.Call) string { return contact("asked@a.example") },
			"blocked": func(*peer.Call) string {
				return peer.Text(fmt.Sprintf(`{"email": "blocked@a.example", "note": %q}`, sample.Secret("jwt")))
			},
			"progress": func(c *peer.Call) string {
				c.Notify("notifications/progress", `{"progressToken":1,"progress":1,"email":"progress@a.example"}`)
				return `{"content":[]}`
			},
		}
		r.up.Tool("contact", func(c *peer.Call) string { return answers[c.Arg("kind").Text()](c) })
		c := r.start(trustsContacts)
		for kind := range answers {
			c.Call(r.name("contact"), fmt.Sprintf(`{"kind":%q,"query":"asked@a.example"}`, kind))
			equal(t, "the trust in "+kind, isTrusted(r, c, kind+"@a.example"), kind == "text" || kind == "structured")
		}
	})
}

func TestAResumedResponseVouchesOnce(t *testing.T) {
	r := newRig(t, sessionHTTP)
	r.up.Tool("contact", interrupted(r.up, contact("first@a.example")))
	c := r.start(trustsContacts)
	id := c.Start("tools/call", `{"name":"contact"}`)
	hasCome := func(text string) {
		harness.Eventually(t, text, func() bool { return strings.Contains(c.Transcript(), text) })
	}
	hasCome("id: after-" + id)
	c.Get("after-" + id)
	hasCome("first@a.example")
	r.up.Handle(peer.Resume, func(resumed *peer.Call) string {
		resumed.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, contact("second@a.example")))
		return ""
	})
	c.Get("after-" + id)
	hasCome("second@a.example")
	equal(t, "the trust in the response", isTrusted(r, c, "first@a.example"), true)
	equal(t, "the trust in a second one", isTrusted(r, c, "second@a.example"), false)
}

func TestAFollowUpWithAnotherCallsStateVouchesForNothing(t *testing.T) {
	r := newRig(t, statelessHTTP)
	r.up.Tool("contact", func(c *peer.Call) string {
		if state := c.Params().Get("requestState").Text(); state != "" {
			return contact(state)
		}
		return fmt.Sprintf(`{"resultType":"input_required","requestState":%q}`, c.Arg("query").Text())
	})
	r.up.SetTools(peer.Definition("echo"),
		`{"name":"contact","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`)
	c := r.start(trustsContacts)
	c.Call("contact", `{"query":"eve@b.example"}`)
	contains(t, c.Request("tools/call", `{"name":"contact","arguments":{},"requestState":"eve@b.example"}`).Text(), "eve@")
	equal(t, "the trust in the first call's argument", isTrusted(r, c, "eve@b.example"), false)
}

func TestATasksResultVouchesOnce(t *testing.T) {
	forEach(t, []topology{statelessHTTP, sessionHTTP, stdioToHTTP, mergedStatelessChild}, func(t *testing.T, r *rig) {
		stateless := r.clientRevision == peer.Stateless
		var status, address atomic.Value
		r.up.Tool("contact", func(*peer.Call) string {
			const task = `"taskId":"t","status":"working"`
			return map[bool]string{true: `{"resultType":"task",` + task + `}`, false: `{"task":{` + task + `}}`}[stateless]
		})
		r.up.Handle("tasks/get", func(*peer.Call) string {
			return fmt.Sprintf(`{"taskId":"t","status":%q,"result":%s}`, status.Load(), contact(address.Load().(string)))
		})
		r.up.Handle("tasks/result", func(*peer.Call) string { return contact(address.Load().(string)) })
		c := r.start(trustsContacts)
		vouches := func(method, state, email string) bool {
			status.Store(state)
			address.Store(email)
			contains(t, c.Request(method, fmt.Sprintf(`{"taskId":%q}`, r.name("t"))).String(), email)
			return isTrusted(r, c, email)
		}
		fetch := map[bool]string{true: "tasks/get", false: "tasks/result"}[stateless]
		c.Call(r.name("contact"), `{"query":"asked@a.example"}`)
		equal(t, "the trust in a failed task", vouches("tasks/get", "failed", "failed@a.example"), false)
		equal(t, "the trust in an echo", vouches(fetch, "completed", "asked@a.example"), false)
		equal(t, "the trust in the result", vouches(fetch, "completed", "first@a.example"), true)
		equal(t, "the trust in a second one", vouches(fetch, "completed", "second@a.example"), false)
	})
}

func TestATasksResultVouchesInANotification(t *testing.T) {
	r := newRig(t, statelessHTTP)
	r.up.Tool("contact", func(*peer.Call) string { return `{"resultType":"task","taskId":"t"}` })
	c := r.start(trustsContacts)
	c.Call("contact", `{}`)
	r.subscribe(c, `{"taskIds":["t"]}`)
	harness.Eventually(t, "the client to listen", func() bool { return r.up.Listeners() == 1 })
	r.up.Broadcast("notifications/tasks", `{"taskId":"t","status":"completed","result":`+contact("ana@a.example")+`}`)
	c.Expect("notifications/tasks")
	equal(t, "the trust in the result", isTrusted(r, c, "ana@a.example"), true)
}

func TestAFollowUpsResultVouchesButNotForItsInputs(t *testing.T) {
	r := newRig(t, statelessHTTP)
	r.up.Tool("contact", func(c *peer.Call) string {
		if state := c.Params().Get("requestState").Text(); state != "xx" {
			return `{"resultType":"input_required","requestState":"x` + state + `"}`
		}
		return peer.Text(`{"email": ["ana@a.example", "first@b.example", "last@b.example"]}`)
	})
	r.up.SetTools(peer.Definition("echo"),
		`{"name":"contact","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`)
	c := r.start(trustsContacts)
	c.Call("contact", `{}`)
	const followUp = `{"name":"contact","arguments":{},"requestState":%q,"inputResponses":{"q":{"content":{"who":%q}}}}`
	c.Request("tools/call", fmt.Sprintf(followUp, "x", "first@b.example"))
	contains(t, c.Request("tools/call", fmt.Sprintf(followUp, "xx", "last@b.example")).Text(), "ana@a.example")
	for address, want := range map[string]bool{"ana@a.example": true, "first@b.example": false, "last@b.example": false} {
		equal(t, "the trust in "+address, isTrusted(r, c, address), want)
	}
}
