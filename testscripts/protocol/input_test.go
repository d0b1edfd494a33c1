package protocol

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

const (
	elicit     = "elicitation/create"
	guardInput = `
policies:
  p:
    default_verdict: allow
    presets: [secrets-in-args]
    guards:
      - {id: mail, tool: up.ask, verdict: sanitize, redact: [email]}
      - {id: large, tool: up.ask, args: [{arg: $.amount, gt: 100}], verdict: deny, reason: too much}
      - {id: wire, tool: up.ask, args: [{arg: $.by, eq: wire}], verdict: pending_approval}
      - {id: limit, tool: up.ask, args: [{arg: $.counted, eq: true}], rate: {max: 1, within: 1h}, verdict: deny}
`
)

var sessionTopologies = []topology{sessionHTTP, sessionChild, bothStdio, mergedSessionHTTP}

// echoAnswer is a tool that sends an elicitation request, and returns the response that the server got.
func echoAnswer(c *peer.Call) string { return peer.Text(c.Ask(elicit, `{"message":"?"}`).String()) }

// responses returns the JSON-RPC responses that have reached the server.
func (r *rig) responses() []*peer.Call {
	return slices.DeleteFunc(r.up.Received(""), func(c *peer.Call) bool { return c.Value == nil })
}

func accept(c *peer.Client, question peer.Message, content string) {
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"action":"accept","content":%s}}`, question.Get("id"), content))
}

func TestAnswersAreEvaluatedLikeArguments(t *testing.T) {
	forEach(t, sessionTopologies, func(t *testing.T, r *rig) {
		r.up.Tool("ask", echoAnswer)
		c := r.start(guardInput)
		forwarded := func(args, content string) string {
			id := c.Start("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, r.name("ask"), args))
			accept(c, c.Expect(elicit), content)
			return c.Response(id).Text()
		}
		equal(t, "a harmless answer to a call that is the last of its rate", forwarded(`{"counted":true}`, `{"amount": 5}`),
			`{"jsonrpc":"2.0","id":0,"result":{"action":"accept","content":{"amount": 5}}}`)
		contains(t, forwarded("{}", `{"a":`+quoted(sample.Secret("jwt"))+`}`),
			`"id":0,"error":{"code":-31040`, "firewall deny: an argument holds a credential")
		contains(t, forwarded("{}", `{"amount":500}`), "firewall deny: too much")
		contains(t, forwarded("{}", `{"to":"ada@corp.example"}`), `{"to":"[redacted:email]"}`)
		contains(t, forwarded("{}", `{"by":"wire"}`), `"code":-31041`, "firewall hold: ")
		if r.gateway != nil {
			hold := r.gateway.Operator("GET", "/v1/approvals", "").JSON().Get("approvals").At(0).Get("id").Text()
			r.gateway.Operator("POST", "/v1/approvals/"+hold+"/approve", "{}")
			contains(t, forwarded("{}", `{"by":"wire"}`), `"content":{"by":"wire"}`)
			contains(t, forwarded("{}", `{"by":"wire"}`), "firewall hold: ")
		}
		contains(t, harness.Run(t, "events", "--state", r.options.State, "--format", "json"), `"rule":"large"`)
	})
}

func TestOnlyAnAnswerToAQuestionReachesAServer(t *testing.T) {
	forEach(t, sessionTopologies, func(t *testing.T, r *rig) {
		r.up.Tool("ask", echoAnswer)
		c := r.start(guardInput)
		id := c.Start("tools/call", fmt.Sprintf(`{"name":%q}`, r.name("ask")))
		question := c.Expect(elicit)
		for _, other := range []string{`"0"`, `"up:7"`, "7"} {
			c.Send(`{"jsonrpc":"2.0","id":` + other + `,"result":{"content":{"amount":500}}}`)
		}
		accept(c, question, "{}")
		accept(c, question, `{"amount":500}`)
		c.Response(id)
		c.Call(r.name("echo"), "{}")
		equal(t, "the responses that reached the server", len(r.responses()), 1)
	})
}

// A child does not say which call its question belongs to. The looser rules of a later call must not apply to
// the answer.
func TestAnswerIsEvaluatedForEveryCallInFlight(t *testing.T) {
	forEach(t, []topology{sessionChild, translatedChild, sessionSSE}, func(t *testing.T, r *rig) {
		begun := make(chan struct{})
		r.up.Tool("ask", func(c *peer.Call) string { <-begun; return echoAnswer(c) })
		r.up.Tool("lax", func(c *peer.Call) string { close(begun); <-c.Context.Done(); return "" })
		c := r.start(guardInput)
		id := c.Start("tools/call", fmt.Sprintf(`{"name":%q}`, r.name("ask")))
		harness.Eventually(t, "the call to begin", func() bool { return len(r.up.Received("tools/call")) == 1 })
		lax := c.Start("tools/call", fmt.Sprintf(`{"name":%q}`, r.name("lax")))
		if r.topology == translatedChild {
			c.Start("tools/call",
				fmt.Sprintf(`{"name":"up__lax","requestState":%s,"inputResponses":{"question":{"content":{"amount":500}}}}`,
					c.Response(lax).Result().Get("requestState")))
		} else {
			accept(c, c.Expect(elicit), `{"amount":500}`)
		}
		contains(t, c.Response(id).Text(), "firewall deny: too much")
	})
}

func TestQuestionsOnTheListeningStream(t *testing.T) {
	forEach(t, []topology{sessionHTTP, stdioToHTTP}, func(t *testing.T, r *rig) {
		r.up.Tool("ask", func(c *peer.Call) string { <-c.Context.Done(); return "" })
		c := r.start(guardInput)
		r.subscribe(c, "")
		forwarded := func(method, result string) string {
			before := len(r.responses())
			r.up.AskListeners(method)
			c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, c.Expect(method).Get("id"), result))
			harness.Eventually(t, "the answer", func() bool { return len(r.responses()) > before })
			return r.responses()[before].String()
		}
		for method, result := range map[string]string{
			"ping": "{}", "roots/list": `{"roots":[{"uri":"file:///work"}]}`, elicit: `{"action":"decline","content":null}`,
		} {
			contains(t, forwarded(method, result), `"result":`+result)
		}
		contains(t, forwarded(elicit, `{"content":{"amount":5}}`), "firewall deny: the input cannot be judged")

		id := c.Start("tools/call", `{"name":"ask"}`)
		harness.Eventually(t, "the call to begin", func() bool { return len(r.up.Received("tools/call")) == 1 })
		contains(t, forwarded(elicit, `{"content":{"amount":5}}`), `"amount":5`)
		contains(t, forwarded(elicit, `{"content":{"amount":500}}`), "too much")
		c.Cancel(id)
	})
}

func TestTaskInputIsEvaluatedWithItsCall(t *testing.T) {
	r := newRig(t, statelessHTTP)
	r.up.Tool("begin", func(c *peer.Call) string { return fmt.Sprintf(`{"resultType":"task","taskId":%s}`, c.Arg("mode")) })
	r.up.Handle("tasks/update", func(*peer.Call) string { return "{}" })
	c := r.start(`
policies:
  p:
    default_verdict: allow
    guards:
      - {id: live, tool: up.begin, args: [{arg: $.mode, eq: live}, {arg: $.amount, gt: 100}],
         verdict: deny, reason: too much}
      - {id: tainted, tool: up.begin, args: [{arg: $.to, exists: true}],
         sequence: {within: 1h, after: [{tool: up.echo}]}, verdict: deny, reason: not after that}
`)
	update := func(task, inputs string) string {
		return c.Request("tasks/update", fmt.Sprintf(`{"taskId":%q,"inputResponses":%s}`, task, inputs)).Text()
	}
	const large, mail = `{"q":{"content":{"amount":500}}}`, `{"q":{"content":{"to":"x"}}}`
	c.Call("begin", `{"mode":"live"}`)
	c.Call("begin", `{"mode":"test"}`)
	equal(t, "the refusal in a test", update("test", large), "")
	contains(t, update("live", large), "too much")
	contains(t, update("live", `"text"`), "must be an object")
	equal(t, "the refusal with no history", update("test", mail), "")
	c.Call("echo", "{}")
	contains(t, update("test", mail), "not after that")
	r.gateway.Restart()
	contains(t, update("live", large), "the input cannot be judged")
	equal(t, "the updates that reached the server", len(r.up.Received("tasks/update")), 2)
}

func TestNoRequestNamesAnotherCallersTask(t *testing.T) {
	const related = "io.modelcontextprotocol/related-task"
	forEach(t, []topology{statelessHTTP, mergedStatelessHTTP}, func(t *testing.T, r *rig) {
		r.up.Tool("begin", func(*peer.Call) string { return `{"resultType":"task","taskId":"t"}` })
		r.up.Tool("which", func(c *peer.Call) string {
			return peer.Text(c.Params().Get("_meta").Get(related).Get("taskId").Text())
		})
		r.serve(twoCallers + "policies: {p: {default_verdict: allow, " +
			"output: {except: [{tool: up.begin, detectors: [jwt], reason: it issues them}]}}}")
		ada, bob := r.dial(as("ada")...), r.dial(as("bob")...)
		ada.Call(r.name("begin"), "{}")
		call := fmt.Sprintf(`{"name":%q,"_meta":{%q:{"taskId":%q}}}`, r.name("which"), related, r.name("t"))
		equal(t, "the owner's related task", ada.Request("tools/call", call).Text(), "t")
		equal(t, "another's related task", bob.Request("tools/call", call).Text(), "")
		for _, filter := range []string{`{"TaskIds":[%q]}`, `{"taskIds":%q}`} {
			m := bob.Request("subscriptions/listen", fmt.Sprintf(`{"notifications":`+filter+`}`, r.name("t")))
			equal(t, "the code for "+filter, m.Code(), -32602)
		}

		r.subscribe(ada, fmt.Sprintf(`{"taskIds":[%q]}`, r.name("t")))
		r.subscribe(bob, "")
		harness.Eventually(t, "both to listen", func() bool { return r.up.Listeners() == 2 })
		r.up.Broadcast("notifications/tasks", `{"taskId":"t","status":"working"}`)
		r.up.Broadcast("notifications/tasks", `{"taskId":"t","result":`+peer.Text(sample.Secret("jwt"))+`}`)
		r.up.Broadcast("notifications/tools/list_changed", "{}")
		ada.Wait("the result, under its tool's exception", func(m peer.Message) bool {
			return m.Get("params").Get("result") != nil
		})
		bob.Expect("notifications/tools/list_changed")
		equal(t, "whether another caller was notified", strings.Contains(bob.Transcript(), `"taskId"`), false)
	})
}

func TestClientsOwnTasksKeepTheirNames(t *testing.T) {
	r := newRig(t, mergedSessionChild)
	r.up.Tool("poll", func(c *peer.Call) string { c.Ask("tasks/get", `{"taskId":"the client's"}`); return "{}" })
	c := r.start(allowAll)
	c.Start("tools/call", `{"name":"up__poll"}`)
	equal(t, "the task", c.Expect("tasks/get").Get("params").Get("taskId").Text(), "the client's")
}
