package hook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

func TestWhoIsAsked(t *testing.T) {
	r := newRig(t, t.TempDir(), load(t, policy))
	for mode, want := range map[string]string{
		"default": asks, "acceptEdits": asks, "plan": asks, "auto": asks, "bypassPermissions": asks,
		"dontAsk": held, "new": held,
	} {
		r.want(lang.ClaudeCode, strings.Replace(before(mode, "publish"), `"default"`, `"`+mode+`"`, 1), want)
	}
	r.want(lang.ClaudeCode, before("1", "deploy"), held)
	r.client.Unattended = true
	r.want(lang.ClaudeCode, before("2", "publish"), held)
}

func TestAYesIsRecordedOnceTheCallHasRun(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		id := approvalIn(r.fireBoth(lang.ClaudeCode, before("1", "publish limited"), asks))
		r.wantEvents(audit.KindCall, "pending_approval")
		r.fireBoth(lang.ClaudeCode, after("1", "publish limited", "done"), passes)
		r.wantEvents(audit.KindCall, "pending_approval allow")
		if e := r.events(audit.KindCall)[1]; len(e.Approvers) != 1 || !e.Approvers[0].Confirmed || e.ApprovalID != id {
			t.Errorf("the call's event is %+v", e)
		}
		if r.tryToApprove(id) == nil {
			t.Error("the approval can release the call again")
		}
		r.want(lang.ClaudeCode, before("2", "publish limited"), asks)
		r.want(lang.ClaudeCode, claude("PostToolUseFailure", toolUse("2", "Bash", "publish limited")+`,"error":"1"`), passes)
		r.want(lang.ClaudeCode, before("3", "limited"), denied)
	})
}

func TestANoLeavesNothingToRedeem(t *testing.T) {
	r := newRig(t, t.TempDir(), load(t, policy))
	for _, id := range []string{"1", "2"} {
		r.want(lang.ClaudeCode, mcpBefore(id, "publish limited"), asks)
	}
	r.send(lang.ClaudeCode, claude("PostToolBatch", `"tool_calls":[{`+toolUse("1", "t", "")+`,"tool_response":"no, TOKEN"}]`))
	r.wantOnMCP(enforce.Held, "publish limited")
	r.wantOnMCP(enforce.Held, "publish limited", func(req *enforce.Request) { req.CanAsk = true })
	r.wantOnMCP(enforce.Held, "publish limited", func(req *enforce.Request) { req.Hook.CallID = "1" })
	r.want(lang.ClaudeCode, before("4", "limited"), passes)
	for _, e := range r.events(audit.KindAll) {
		if e.Approvers != nil {
			t.Errorf("the audit log has %+v", e)
		}
	}
}

func TestTheQueueReleasesWhatNobodyConfirms(t *testing.T) {
	r := newRig(t, t.TempDir(), load(t, policy))
	r.approve(approvalIn(r.want(lang.ClaudeCode, before("1", "publish"), asks)))
	r.want(lang.ClaudeCode, before("2", "publish"), passes)
	id := approvalIn(r.want(lang.ClaudeCode, before("3", "publish"), asks))

	// An approver and the user both say yes, and that is one run.
	r.approve(id)
	r.want(lang.ClaudeCode, after("3", "publish", "done"), passes)
	r.want(lang.ClaudeCode, before("4", "publish"), asks)
}

func batchOf(id string) string {
	return claude("PostToolBatch", `"tool_calls":[{`+toolUse(id, "Bash", "")+`,"tool_response":"refused"}]`)
}

var nextPrompt = claude("UserPromptSubmit", `"prompt":"go on"`)

func TestALimitCountsCallsThatMayHaveRun(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.fireBoth(lang.ClaudeCode, before("1", "publish limited"), asks)
		r.fireBoth(lang.ClaudeCode, before("2", "publish limited"), asks)
		r.want(lang.ClaudeCode, before("3", "publish limited"), denied+"may have run…")
		r.want(lang.ClaudeCode, strings.Replace(before("3", "limited"), `"s"`, `"other"`, 1), passes)

		r.want(lang.ClaudeCode, after("1", "publish limited", "done"), passes)
		r.want(lang.ClaudeCode, nextPrompt, passes) // after a no, or after a yes and an interruption
		r.want(lang.ClaudeCode, before("4", "limited"), denied)

		r.want(lang.ClaudeCode, batchOf("2"), passes)
		r.want(lang.ClaudeCode, before("5", "limited"), passes)
		r.want(lang.ClaudeCode, before("6", "limited"), denied)
	})
}

func TestACallThatMayHaveRunRestrictsAndDoesNotPermit(t *testing.T) {
	r := newRig(t, t.TempDir(), load(t, `
policies:
  p:
    default_verdict: deny
    rules:
      - {id: ask, tool: Bash, verdict: pending_approval, confirm: user}
      - {id: later, tool: ship, sequence: {after: [{tool: Bash}], within: 1h}, verdict: allow}
      - {id: send, tool: send, verdict: allow}
    guards:
      - {id: not-later, tool: send, sequence: {after: [{tool: Bash}], within: 1h}, verdict: deny}
`))
	call := func(id, tool string) string { return claude("PreToolUse", toolUse(id, tool, "")) }
	r.want(lang.ClaudeCode, call("1", "send"), passes)
	r.want(lang.ClaudeCode, before("2", "ls"), asks)
	r.want(lang.ClaudeCode, call("3", "send"), denied)
	r.want(lang.ClaudeCode, call("4", "ship"), denied)
	must.Get(r.Store.ResetCaller(t.Context(), "bot", store.Reset{By: "lead"}))
	r.want(lang.ClaudeCode, call("5", "send"), passes)
	r.want(lang.ClaudeCode, after("2", "ls", "done"), passes)
	r.want(lang.ClaudeCode, call("6", "ship"), passes)
}

func TestTooManyCallsInDoubtAreOrdinaryHolds(t *testing.T) {
	r := newRig(t, t.TempDir(), load(t, strings.Replace(policy, "max: 2,", "max: 999,", 1)))
	for i := range 256 {
		r.want(lang.ClaudeCode, before(fmt.Sprint(i), "publish limited"), asks)
	}
	r.want(lang.ClaudeCode, before("last", "publish limited"), held)
}

func TestTheNextPromptWithdrawsAnUnansweredHold(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		refused := approvalIn(r.want(lang.ClaudeCode, before("1", "publish a"), asks))
		toldToModel := approvalIn(r.want(lang.ClaudeCode, before("2", "publish b"), asks))
		r.want(lang.ClaudeCode, batchOf("2"), passes)
		elsewhere := approvalIn(r.want(lang.ClaudeCode, strings.Replace(before("3", "publish c"), `"s"`, `"other"`, 1), asks))
		r.want(lang.ClaudeCode, before("4", "publish c"), asks)
		r.want(lang.ClaudeCode, nextPrompt, passes)
		if r.tryToApprove(refused) == nil {
			t.Error("an approver can release what the user has refused")
		}
		r.approve(toldToModel)
		r.approve(elsewhere)
		r.want(lang.ClaudeCode, before("5", "publish a"), asks)
	})
}

func TestAnotherCallsResultConfirmsNothing(t *testing.T) {
	r := newRig(t, t.TempDir(), load(t, policy))
	r.want(lang.ClaudeCode, before("call_0", "publish"), asks)
	r.want(lang.ClaudeCode, before("call_0", "ls"), passes)
	r.fireBoth(lang.ClaudeCode, after("call_0", "ls", "done"), passes)
	r.want(lang.ClaudeCode, mcpAfter("call_0", "publish", "done"), passes)
	r.want(lang.ClaudeCode, after("new", "publish", "done"), passes)
	r.wantEvents(audit.KindCall, "pending_approval allow")
}

func TestAQuestionIsOnePlainLine(t *testing.T) {
	r := newRig(t, t.TempDir(), load(t, strings.Replace(policy, "it publishes", `"a\e[2J\nb"`, 1)))
	r.want(lang.ClaudeCode, before("1", "publish"), asks+`a\\u001b[2J\\nb…`)
}

func claudeCodesCall(id string) func(*enforce.Request) {
	return func(req *enforce.Request) { req.CanAsk, req.Hook.CallID = true, id }
}

func TestMCPDoesNotAskAgain(t *testing.T) {
	fromClaudeCode := claudeCodesCall("1")
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.want(lang.ClaudeCode, mcpBefore("1", "publish limited"), asks)
		r.wantOnMCP(enforce.Held, "publish more", fromClaudeCode)
		r.wantOnMCP(enforce.NotRefused, "publish limited", fromClaudeCode)
		r.want(lang.ClaudeCode, mcpAfter("1", "publish limited", "done"), passes)
		r.wantOnMCP(enforce.Held, "publish limited", fromClaudeCode)
		r.want(lang.ClaudeCode, before("2", "limited"), passes)
		r.want(lang.ClaudeCode, before("3", "limited"), denied)
		r.wantEvents(audit.KindCall, "pending_approval pending_approval allow pending_approval allow deny")
	})
}
