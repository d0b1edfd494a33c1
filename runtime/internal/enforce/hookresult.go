package enforce

import (
	"context"
	"errors"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

// InspectResult is [Enforcer.Inspect] for a result that a hook reports. The result also shows that its call has run, and
// so that the user has confirmed it, if they were asked. After an error, nothing may be delivered.
func (en *Enforcer) InspectResult(ctx context.Context, e *engine.Engine, o Output) (engine.Inspection, error) {
	req := o.Request.normalized()
	in, event, increments := en.scan(e, o)
	if in.Outcome == lang.Blocked && o.CannotWithhold {
		event.Outcome, event.Signals = lang.Flagged, union(event.Signals, []string{"not_withheld"})
	}
	callKey, _ := en.approvals.Identify(onEveryRoute(e, req.Call))
	calls, flag := hookedCallsOf(req, callKey), en.flagCounterOf(e, o, in)
	err := en.updateHookedCalls(ctx, calls, flag.lock(scopeOf(req.owner(), increments)), func(tx *store.Tx) {
		c := calls.findSourceOf(req, callKey)
		if c == nil {
			c = calls.add(req, callKey)
		}
		c.confirm(tx, req.owner(), req.Call.At)
		for _, key := range c.ForMCP { // If the call has not gone through /mcp, no other may use its grant.
			tx.Notes.Delete(notes.Note{Owner: req.owner(), Kind: notes.KindGrant, Key: key})
		}
		flag.count(tx, takeUncounted(increments, &c.Counted), event.Time)
		c.Seen, c.After, c.ForMCP = req.Call.At, union(c.After, []string{req.Hook.Name}), nil
		c.logOnce(tx, event)
	})
	if err != nil {
		return engine.Inspection{Outcome: lang.Blocked}, errors.New(unavailableReason(err))
	}
	en.vouch(ctx, e, o, in)
	return in, nil
}

// findSourceOf returns the call that a result belongs to, or nil.
func (h *hookedCalls) findSourceOf(result Request, callKey store.Lock) *hookedCall {
	if result.Hook.CallID == "" {
		return h.find(func(c *hookedCall) bool { return !slices.Contains(c.After, result.Hook.Name) })
	}
	// An agent may use an ID again, so a call with the same arguments comes first, and one that has no result yet. But
	// the arguments may also differ, since the user or another hook can edit them.
	run, call, tool := digest(result.Call.Run), shortHex(callKey), digest(result.Call.Tool)
	for _, test := range []func(*hookedCall) bool{
		func(c *hookedCall) bool { return c.Call == call && c.After == nil },
		func(c *hookedCall) bool { return c.Call == call },
		func(c *hookedCall) bool { return c.After == nil },
		func(*hookedCall) bool { return true },
	} {
		if c := h.find(func(c *hookedCall) bool { return c.Run == run && c.Tool == tool && test(c) }); c != nil {
			return c
		}
	}
	return nil
}

// WouldBlock reports whether an inspection would block the output. It records nothing.
func (en *Enforcer) WouldBlock(e *engine.Engine, o Output) bool {
	defer en.options.Budget.Account(o.Request.owner()).Judge(o.Message.Size()).End()
	return e.InspectFrom(o.Request.Call, o.Message, o.Source).Outcome == lang.Blocked
}
