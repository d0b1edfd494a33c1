package enforce

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

const holdSend = `rules: [{id: ask, tool: s.send, verdict: pending_approval}]`

func (c *court) decide(id string, approve bool, who string) approvals.Approval {
	return must(c.approvals.Decide(c.t.Context(), c.e, id, approval.Ruling{Approve: approve, By: who, Note: "why"}))
}

// approved has a call held, and approves it.
func (c *court) approved(req Request) approvals.Approval {
	c.t.Helper()
	return c.decide(c.want(Held, req).ApprovalID, true, "ann")
}

func (c *court) pending() []approvals.Approval { return must(c.approvals.List(c.t.Context(), c.e, "")) }

// wait makes a call that may wait for approval.
func (c *court) wait(ctx context.Context, wait time.Duration, req Request) Result {
	options := Options{ApprovalWait: wait, Engine: func() *engine.Engine { return c.e }}
	return New(c.store, c.approvals, options).Decide(ctx, c.e, req)
}

// inFakeTime runs a test on SQLite with a clock that jumps.
func inFakeTime(t *testing.T, policy string, test func(t *testing.T, c *court)) {
	e := load(t, policy)
	synctest.Test(t, func(t *testing.T) { test(t, newCourt(t, t.TempDir(), e, approval.Options{})) })
}

func TestRetriesShareOneApprovalAndPassOnce(t *testing.T) {
	onBoth(t, holdSend, func(t *testing.T, c *court) {
		retry := func(i int) Request {
			return ask("s.send", []string{`{"a": 1, "b": "x"}`, `{"b":"\u0078","a":1.0}`}[i%2], in(fmt.Sprint(i)))
		}
		if n := c.passing(32, retry); n != 0 || len(c.pending()) != 1 {
			t.Fatalf("%d passed, with approvals %+v", n, c.pending())
		}
		a := c.decide(c.pending()[0].ID, true, "ann")
		for _, other := range []Request{
			ask("s.send", `{"a": 2, "b": "x"}`), ask("s.send", `{"a": 1, "b": "x", "c": null}`), ask("s.send", `{"a": "1", "b": "x"}`),
			ask("s.send", `{"a": 1, "b": "x"}`, by("other")),
			ask("s.send", `{"a": 1, "b": "x"}`, func(r *Request) { r.Call.Destination = "example.com" }),
			ask("s.send", `{"a": 1, "b": "x"}`, round(`"made up"`, "")), ask("s.send", `{"a": 1, "b": "x"}`, round("", `{"x": {}}`)),
		} {
			c.want(Held, other)
		}
		if n := c.passing(64, retry); n != 1 {
			t.Errorf("%d passed", n)
		}
		if used := must(c.approvals.Get(t.Context(), c.e, a.ID)); used.State != approvals.Used || used.Args != nil {
			t.Errorf("approval = %+v", used)
		}
		if passed := c.events(audit.Filter{Verdict: lang.Allow}); len(passed) != 1 || passed[0].ApprovalID != a.ID {
			t.Errorf("events = %+v", passed)
		}
	})
}

func TestAnApprovalNeverOverridesADeny(t *testing.T) {
	onBoth(t, holdSend+`, guards: [{id: one, tool: s.send, rate: {max: 1, within: 1h}, verdict: deny}]`, func(t *testing.T, c *court) {
		first, second := ask("s.send", `{"n": 1}`), ask("s.send", `{"n": 2}`)
		c.approved(first)
		c.approved(second)
		usual := c.e
		c.e = load(t, `rules: [{id: ask, tool: s.send, verdict: deny}]`)
		c.want(Denied, first)
		c.e = usual
		c.want(NotRefused, first)
		c.want(Denied, second) // the approved call counted
	})
}

func TestRedactionAppliesToAnApprovedCall(t *testing.T) {
	onBoth(t, holdSend+`, guards: [{id: mail, redact: email, verdict: sanitize}]`, func(t *testing.T, c *court) {
		req := ask("s.send", `{"to": "ann@corp.example"}`)
		shown := c.approved(req).Args.Get("to").Text()
		if r := c.want(NotRefused, req); r.Verdict != lang.Sanitize || r.Args.Get("to").Text() != "[redacted:email]" || shown != "[redacted:email]" {
			t.Errorf("shown %q, got %+v", shown, r.Decision)
		}
	})
}

func TestRuleChangedAndApprovers(t *testing.T) {
	guarded := func(guard string) string {
		return holdSend + `, guards: [{id: four-eyes, verdict: pending_approval, ` + guard + `}]`
	}
	onBoth(t, guarded(`approvers: [ann, "sec-*", bot]`), func(t *testing.T, c *court) {
		req := ask("s.send", `{}`)
		id := c.want(Held, req).ApprovalID
		for _, who := range []string{"bob", "bot", "operator"} {
			if _, err := c.approvals.Decide(t.Context(), c.e, id, approval.Ruling{Approve: true, By: who}); approval.Status(err) != 403 {
				t.Errorf("%s: %v", who, err)
			}
		}
		c.e = load(t, strings.Replace(guarded(`approvers: [ann, "sec-*", bot]`), "rules: [", "rules: [{id: other, tool: x.y, verdict: deny}, ", 1))
		if c.pending()[0].RuleChanged {
			t.Error("another rule's edit counts as a change")
		}
		c.e = load(t, guarded(`approvers: "sec-*"`))
		must(c.store.Rules.RecordLoad(t.Context(), c.e.Document(), ""))
		if !c.pending()[0].RuleChanged || !must(c.approvals.Get(t.Context(), nil, id)).RuleChanged {
			t.Error("the edit is not shown")
		}
		c.decide(id, true, "ann") // whom the rule no longer names
		again := c.want(Held, req).ApprovalID
		c.decide(again, true, "sec-eve")
		if c.want(NotRefused, req); again == id {
			t.Error("the approval was not replaced")
		}
	})
}

func TestRejectionAndExpiryAreDistinctAnswers(t *testing.T) {
	inFakeTime(t, holdSend, func(t *testing.T, c *court) {
		req := ask("s.send", `{}`)
		rejected := c.decide(c.want(Held, req).ApprovalID, false, "ann")
		if text := c.want(Rejected, req).RefusalText(); !strings.Contains(text, rejected.ID+" was rejected by ann") || !strings.HasSuffix(text, "why") {
			t.Error(text)
		}
		time.Sleep(approval.DefaultTTL)
		lapsed := c.approved(req)
		time.Sleep(approval.DefaultTTL)
		c.want(InvalidReceipt, ask("s.send", `{}`, with(lapsed.Receipt)))
		held := c.want(Held, req)
		if !strings.Contains(held.RefusalText(), lapsed.ID+", has expired") || held.ApprovalID == lapsed.ID {
			t.Error(held.RefusalText())
		}
		time.Sleep(approval.PendingTTL - time.Second)
		if r := c.wait(t.Context(), time.Minute, req); r.Refusal != Expired || r.Verdict != lang.Deny {
			t.Errorf("got %+v", r)
		}
		if _, err := c.approvals.Decide(t.Context(), c.e, held.ApprovalID, approval.Ruling{Approve: true, By: "ann"}); approval.Status(err) != 409 {
			t.Errorf("approving too late: %v", err)
		}
	})
}

func TestWaiting(t *testing.T) {
	inFakeTime(t, holdSend, func(t *testing.T, c *court) {
		other := c.replica()
		for i, test := range []struct {
			approve           bool
			decideAt, leaveAt time.Duration
			want              Refusal
		}{
			{true, time.Second, time.Hour, NotRefused}, {false, time.Second, time.Hour, Rejected},
			{true, time.Minute, time.Hour, Held}, {true, 2 * time.Second, time.Second, Held},
		} {
			req := ask("s.send", fmt.Sprintf(`{"n": %d}`, i))
			held := c.want(Held, req)
			time.AfterFunc(test.decideAt, func() { other.decide(held.ApprovalID, test.approve, "ann") })
			ctx, cancel := context.WithTimeout(t.Context(), test.leaveAt)
			if r := c.wait(ctx, 45*time.Second, held.Request); r.Refusal != test.want || r.ApprovalID != held.ApprovalID || r.Request.ID != held.Request.ID {
				t.Errorf("%+v: got %+v", test, r)
			}
			cancel()
			if time.Sleep(2 * time.Minute); test.want == Held {
				c.want(NotRefused, req) // a wait that ended spent nothing
			}
		}
	})
}

func TestReceipts(t *testing.T) {
	onBoth(t, holdSend, func(t *testing.T, c *court) {
		oldKey, newKey := strings.Repeat("o", 32), strings.Repeat("n", 32)
		keyed := func(keys ...string) *court { return newCourt(t, c.state, c.e, approval.Options{Keys: keys}) }
		before, during, after := keyed(oldKey), keyed(newKey, oldKey), keyed(newKey)
		req := ask("s.send", `{"n": 1}`)
		issue := func(c *court) string { return must(c.approvals.Issue(t.Context(), c.e, req.Call, "ann", 0)).Receipt }
		receipt := issue(before)

		during.want(Held, req) // it passes only with the receipt
		during.want(InvalidReceipt, ask("s.send", `{"n": 2}`, with(receipt)))
		during.want(InvalidReceipt, ask("s.send", `{"n": 1}`, with(receipt), by("other")))
		during.want(InvalidReceipt, ask("s.send", `{"n": 1}`, with(receipt), round(`"made up"`, "")))
		during.want(InvalidReceipt, ask("s.send", `{"n": 1}`, with(c.pending()[0].ID)))
		after.want(InvalidReceipt, ask("s.send", `{"n": 1}`, with(receipt)))
		during.want(NotRefused, ask("s.send", `{"n": 1}`, with(receipt)))
		during.want(InvalidReceipt, ask("s.send", `{"n": 1}`, with(receipt)))
		after.want(NotRefused, ask("s.send", `{"n": 1}`, with(issue(during))))

		kept := issue(c)
		if n := c.passing(30, func(int) Request { return ask("s.send", `{"n": 1}`, with(kept)) }); n != 1 {
			t.Errorf("a receipt passed %d times", n)
		}
		receipt = c.approved(req).Receipt
		c.want(NotRefused, req)
		c.want(InvalidReceipt, ask("s.send", `{"n": 1}`, with(receipt)))
	})
}

func TestWhatAReviewerSawLeavesTheFiles(t *testing.T) {
	inFakeTime(t, holdSend, func(t *testing.T, c *court) {
		secret := sample.Secret("github_token")
		onDisk := func(text string) (found bool) {
			for _, name := range must(filepath.Glob(filepath.Join(c.state, "state.db*"))) {
				found = found || bytes.Contains(must(os.ReadFile(name)), []byte(text))
			}
			return found
		}
		req := func(word string) Request {
			return ask("s.send", fmt.Sprintf(`{"text": %q}`, secret+strings.Repeat(" "+word, 2000)))
		}
		c.approved(req("used-up"))
		c.want(NotRefused, req("used-up"))
		c.decide(c.want(Held, req("turned-down")).ApprovalID, false, "ann")
		c.want(Held, req("forgotten"))
		if !onDisk("forgotten") || onDisk(secret) {
			t.Error("a pending call is not stored with its secret masked")
		}
		time.Sleep(approval.PendingTTL)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		c.store.Maintain(ctx, 0)
		for _, word := range []string{"used-up", "turned-down", "forgotten"} {
			if onDisk(word) {
				t.Errorf("%q is still on the disk", word)
			}
		}
	})
}

func TestPendingApprovalsAreBounded(t *testing.T) {
	c := newCourt(t, t.TempDir(), load(t, holdSend), approval.Options{})
	req := func(i int) Request { return ask("s.send", fmt.Sprintf(`{"n": %d}`, i)) }
	for i := range 1000 {
		c.want(Held, req(i))
	}
	if r := c.want(Denied, req(1000)); !strings.Contains(r.Reason, "1000 pending approvals") {
		t.Error(r.Reason)
	}
	c.want(Held, ask("s.send", `{}`, by("other")))
	c.approved(req(0))
	c.want(Held, req(1000))
}
