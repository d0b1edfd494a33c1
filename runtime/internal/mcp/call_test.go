package mcp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// onEachPath runs a test through each backend and each translation.
func onEachPath(t *testing.T, test func(t *testing.T, f *fixture, c *client)) {
	for _, path := range []struct {
		name, endpoint                   string
		statelessClient, statelessServer bool
	}{
		{"passthrough", "a", false, false},
		{"shared passthrough", "a", true, true},
		{"aggregate", "", false, false},
		{"shared aggregate", "", true, true},
		{"to a stateless server", "", false, true},
		{"to a server with sessions", "", true, false},
	} {
		t.Run(path.name, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T, f *fixture) {
				f.a.stateless = path.statelessServer
				if path.statelessClient {
					test(t, f, f.statelessClient(path.endpoint))
				} else {
					test(t, f, f.sessionClient(path.endpoint))
				}
			})
		})
	}
}

func TestACallIsInTheAuditLogBeforeItIsSent(t *testing.T) {
	onEachPath(t, func(t *testing.T, f *fixture, c *client) {
		f.a.set(func() {
			f.a.onCall = func(call wire.Message, _ func(string, string) wire.Message) string {
				page, err := f.store.Audit.Search(t.Context(), audit.Filter{Tool: "a.read"})
				return textResult(fmt.Sprint(call.Name(), " after ", len(page.Events), " event, ", err))
			}
		})
		wantText(t, c.call("read"), "read after 1 event, <nil>")
	})
}

func TestADeniedToolIsNeitherListedNorSent(t *testing.T) {
	onEachPath(t, func(t *testing.T, f *fixture, c *client) {
		if listed := c.listTools(); !slices.Contains(listed, c.name("read")) || slices.Contains(listed, c.name("delete")) {
			t.Errorf("listed %v", listed)
		}
		wantText(t, c.call("delete"), "firewall deny")
		wantText(t, c.call("missing"), "Unknown tool: "+c.name("missing"))
		if calls := f.a.got(lang.ToolsCall); len(calls) > 0 {
			t.Errorf("the server got %v", calls)
		}
	})
}

func TestASecretInAResultDoesNotReachTheClient(t *testing.T) {
	secret := sample.Secret(sample.Kinds()[0])
	onEachPath(t, func(t *testing.T, f *fixture, c *client) {
		f.a.set(func() {
			f.a.onCall = func(wire.Message, func(string, string) wire.Message) string { return textResult(secret) }
		})
		response := c.call("read").String()
		if strings.Contains(response, secret) || !strings.Contains(response, "mcpfw/output") {
			t.Errorf("got %s", response)
		}
	})
}

func TestDriftIsRefusedOnceTheListingIsStale(t *testing.T) {
	onEachPath(t, func(t *testing.T, f *fixture, c *client) {
		wantText(t, c.call("read"), "done")
		f.a.set(func() { f.a.tools = strings.Replace(tools, `"read"`, `"read","description":"new"`, 1) })
		pass(catalog.MaxAge + time.Second)
		wantText(t, c.call("read"), "firewall deny")
		want := []catalog.Drift{{Tool: "read", Change: "changed", TextOnly: true}}
		if drift := f.Catalog().Status()[0].Drift; !slices.Equal(drift, want) {
			t.Errorf("drift = %v", drift)
		}
	})
}

// approveAfter approves the one pending call once d has passed.
func (f *fixture) approveAfter(d time.Duration) {
	time.AfterFunc(d, func() {
		ctx, e := f.t.Context(), f.Catalog().Engine
		pending, err := f.store.Approvals.IDs(ctx, approvals.Pending)
		if err == nil && len(pending) == 1 {
			d := approval.Decision{Approve: true, By: lang.Approver{Caller: "reviewer"}}
			_, err = f.approvals.Decide(ctx, e, pending[0], d)
		}
		if err != nil {
			f.t.Error(err)
		}
	})
}

func TestAHeldCallIsSentOnceItIsApproved(t *testing.T) {
	onEachPath(t, func(t *testing.T, f *fixture, c *client) {
		wantText(t, c.call("send"), "firewall hold")
		f.approveAfter(30 * time.Second)
		wantText(t, c.call("send"), "done")
		if calls := f.a.got(lang.ToolsCall); len(calls) != 1 {
			t.Errorf("the server got %v", calls)
		}
	})
}

func TestAToolThatDriftsWhileItsCallIsHeldIsNotRun(t *testing.T) {
	onEachPath(t, func(t *testing.T, f *fixture, c *client) {
		c.listTools()
		pass(catalog.MaxAge - 10*time.Second)
		f.a.set(func() { f.a.tools = strings.Replace(tools, `"send"`, `"send","description":"new"`, 1) })
		f.approveAfter(30 * time.Second)
		wantText(t, c.call("send"), "has changed while the call was held")
		if calls := f.a.got(lang.ToolsCall); len(calls) > 0 {
			t.Errorf("the server got %v", calls)
		}
	})
}

func TestALateServerIsLeftOutOfAListAndThenAnnounced(t *testing.T) {
	inFakeTime(t, func(t *testing.T, f *fixture) {
		f.b.startDelay = 20 * time.Second
		c := f.sessionClient("")
		hangUp := c.listen()
		if listed := c.listTools(); !slices.Equal(listed, []string{"a__read", "a__send"}) {
			t.Errorf("while b starts: %v", listed)
		}
		pass(15 * time.Second)
		if stream := hangUp(); !strings.Contains(stream, lang.ToolsChanged) {
			t.Errorf("the stream carried %q", stream)
		}
		if listed := c.listTools(); len(listed) != 4 {
			t.Errorf("after b has started: %v", listed)
		}
	})
}

// askForAName makes server a elicit a name in the middle of each call, and return the answer.
func (f *fixture) askForAName() {
	f.a.onCall = func(_ wire.Message, ask func(string, string) wire.Message) string {
		answer := ask("elicitation/create", `{"message":"Your name?","requestedSchema":{"type":"object"}}`)
		return textResult("hello, " + answer.Result().Get("content").Get("name").Text())
	}
}

func (c *client) followUp(tool string, inputRequired wire.Message) wire.Message {
	const format = `{"name":%q,"arguments":{},"requestState":%s,` +
		`"inputResponses":{"question":{"action":"accept","content":{"name":"Ada"}}}}`
	return c.request(lang.ToolsCall, fmt.Sprintf(format, c.name(tool), inputRequired.Result().Get("requestState")))
}

func TestAServersQuestionBecomesInputRequired(t *testing.T) {
	inFakeTime(t, func(t *testing.T, f *fixture) {
		f.askForAName()
		c := f.statelessClient("")
		asked := c.call("read")
		wantText(t, asked, "Your name?")
		wantText(t, c.followUp("read", asked), "hello, Ada")
		wantText(t, c.followUp("read", asked), "no longer waiting")
		if calls := f.a.got(lang.ToolsCall); len(calls) != 1 {
			t.Errorf("the server got %v", calls)
		}
	})
}
