// Package hook answers the hooks of coding agents: before a call, after it, and on a prompt.
//
// Start at [Read] and [Handler.Answer]. Each agent's wire format is a [form], in a file of its own. An agent goes on
// after almost any answer that it does not expect, so an error is never returned to it: see [Event.Fail].
package hook

import (
	"context"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

// Handler judges events. It is safe for concurrent use.
type Handler struct {
	Enforcer *enforce.Enforcer
	Store    *store.Store
}

// Client is what is known about an event besides its payload.
type Client struct {
	lang.Identity
	// Trusted says that the folders count, those in the payload too, and that a prompt is the user's.
	Trusted       bool
	Home, Project string
	// Hook tells apart the hooks that one call fires.
	Hook string
	// Unattended says that nobody is there to answer the agent's prompts.
	Unattended bool
	// HasStopHook says that the agent has a hook whose reason it would report just like a prompt of the user's.
	HasStopHook bool
	// Wait is how long a held call waits for approval.
	Wait time.Duration
}

var errState = errors.New("its state cannot be read or written")

// Answer judges an event with engine e.
func (h *Handler) Answer(ctx context.Context, e *engine.Engine, ev *Event, c Client) (answer Answer) {
	defer func() {
		if recover() != nil {
			answer = ev.Fail(errors.New("the hook has failed inside"))
		}
	}()
	if ev.IsIgnored() {
		return ev.Pass()
	}
	call := lang.Call{Args: ev.args, Run: ev.session, MayRunElsewhere: ev.mayRunElsewhere}.MadeBy(c.Identity)
	trustsPrompt := c.Trusted && ev.isUsersPrompt() && e.TrustsPrompts(call) &&
		(!c.HasStopHook || h.startsSession(ctx, ev, c.Identity))
	if c.Trusted {
		call.Folders = ev.folders.FoldersOr(lang.Folders{Home: c.Home, Project: c.Project})
		var err error
		if call.Project, err = h.project(ctx, ev, c.Identity, call.Folders); err != nil {
			return ev.Fail(errState)
		}
	}
	req := enforce.Request{Call: call, Route: enforce.RouteHook, Hook: enforce.Hook{CallID: ev.callID, Name: c.Hook}}
	if ev.stage == onPrompt || ev.stage == beforeModel {
		if err := h.endQuestions(ctx, ev, call); err != nil {
			return ev.Fail(errState)
		}
		if refusal, isRefused := h.checkLeak(ctx, ev, c.Identity); isRefused {
			return refusal
		}
		if trustsPrompt && h.Enforcer.TrustAgentsPrompt(ctx, e, req, ev.usersWords()) != nil {
			return ev.Fail(errState)
		}
	}
	if ev.tool != "" {
		req.Call = e.Resolve(call, lang.Spelling{Agent: ev.agent, Name: ev.tool})
	}
	switch {
	case ev.stage == beforeCall:
		req.CanAsk, req.Hook.Wait = ev.canAsk && !c.Unattended, c.Wait
		return h.decide(ctx, e, ev, req)
	case ev.stage == beforeModel:
		return h.checkBatch(ctx, e, ev, req)
	case ev.result != nil:
		return h.inspect(ctx, e, ev, req)
	}
	return ev.Pass()
}

// endQuestions acts on an event which shows that Claude Code's user is no longer being asked about some calls.
func (h *Handler) endQuestions(ctx context.Context, ev *Event, call lang.Call) error {
	if ev.agent != lang.ClaudeCode {
		return nil
	}
	if ev.isUsersPrompt() {
		return h.Enforcer.WithdrawQuestions(ctx, call)
	}
	var ended []string
	for _, c := range ev.payload.Get("tool_calls").Elems() {
		ended = append(ended, c.Get("tool_use_id").Text())
	}
	return h.Enforcer.ForgetUnrun(ctx, call, ended)
}

func (h *Handler) decide(ctx context.Context, e *engine.Engine, ev *Event, req enforce.Request) Answer {
	req.Hook.CanRewrite = func(args *jsonval.Value) bool { return ev.isKnown && ev.form.rewrite(ev, args) != nil }
	if args := e.Coerce(req.Call).Args; args != req.Call.Args {
		req.Call.MayRunAsSent = !req.Hook.CanRewrite(args) || !args.SurvivesFloat64()
	}
	switch r := h.Enforcer.Decide(ctx, e, req); {
	case r.Question != "":
		return Answer{JSON: askUser(r.Question, r.Args)}
	case !r.Passed():
		return ev.refuse(r.RefusalText())
	case r.Args != nil:
		return Answer{JSON: ev.form.rewrite(ev, r.Args)}
	}
	return ev.Pass()
}

func (h *Handler) inspect(ctx context.Context, e *engine.Engine, ev *Event, req enforce.Request) Answer {
	output := enforce.Output{
		Request: req, Message: ev.result, Source: ev.source(), ToolOutputAt: ev.outputAt(),
		MayHaveFailed: ev.agent == lang.Codex && !ev.isServersTool(), // it does not give a command's exit status
		CannotRedact:  !ev.isKnown || ev.form.redact(ev, ev.result) == nil, CannotWithhold: ev.cannotWithhold,
	}
	in, err := h.Enforcer.InspectResult(ctx, e, output)
	switch {
	case err != nil:
		return ev.Fail(err)
	case in.Outcome == lang.Redacted:
		if answer := ev.form.redact(ev, in.Value); answer != nil {
			return Answer{JSON: answer}
		}
	case in.Outcome != lang.Blocked:
		return ev.Pass()
	case ev.cannotWithhold:
		return ev.refuse("firewall: this result holds what the policy keeps from the model (" + in.Cause() +
			"), and the agent lets no hook remove it. Do not use or repeat that part, and tell the user.")
	case ev.agent == lang.ClaudeCode && ev.stage == afterFailure:
		output.CannotRedact = false
		found := leak{Signals: in.Signals, Redactable: !h.Enforcer.WouldBlock(e, output)}
		if err := h.noteLeak(ctx, ev, req.Call.Identity(), found); err != nil {
			return ev.Fail(errState)
		}
		return ev.refuse(found.text(ev))
	}
	return ev.refuse("firewall block: the tool ran, but its result is withheld (" + in.Cause() + ")")
}
