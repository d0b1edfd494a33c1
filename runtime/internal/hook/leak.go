package hook

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

// Claude Code lets no hook replace the output of a call that failed. But it fires one more event before it sends a batch
// of results to the model, at which a hook can stop the turn. The output then stays in the conversation, so the
// conversation's next prompt is refused too.

// A leak is a result that a conversation holds, and that the model has not yet seen.
type leak struct {
	Signals []string `json:"signals"`
	// Redactable says that the policy only redacts such findings, which are often samples. The user may then go on.
	Redactable bool `json:"redactable,omitzero"`
}

func leakNote(ev *Event, id lang.Identity) notes.Note {
	return sessionNote("leak", id, ev.session+" "+ev.payload.Get("agent_id").Text()) // a subagent has its own conversation
}

func (l leak) text(ev *Event) string {
	text := "firewall block: this conversation holds a tool's output that must not reach the model (" +
		strings.Join(l.Signals, ", ") + "), and Claude Code lets no hook remove it. Start a new conversation with /clear."
	switch {
	case l.Redactable && ev.isUsersPrompt():
		return text + " If the output has only samples, send your prompt again to go on with it."
	case l.Redactable:
		return text + " If the output has only samples, you may go on with it: your next prompt is refused only once."
	}
	return text
}

// noteLeak records a leak, unless the conversation has a worse one.
func (h *Handler) noteLeak(ctx context.Context, ev *Event, id lang.Identity, l leak) (err error) {
	note := leakNote(ev, id)
	if note.Value, err = json.Marshal(l); err != nil {
		return err
	}
	return h.Store.Update(ctx, note.Scope(), func(tx *store.Tx) error {
		if _, exists := tx.Notes.Get(note.Owner, note.Kind, note.Key); exists && l.Redactable {
			return nil
		}
		return tx.Notes.Put(note)
	})
}

// checkLeak refuses an event after which the agent would send a conversation that holds a leak.
func (h *Handler) checkLeak(ctx context.Context, ev *Event, id lang.Identity) (refusal Answer, isRefused bool) {
	note := leakNote(ev, id)
	stored, err := h.Store.Notes.Get(ctx, note.Owner, note.Kind, note.Key)
	if errors.Is(err, store.ErrNotFound) {
		return Answer{}, false
	}
	var l leak
	if err != nil || json.Unmarshal(stored.Value, &l) != nil {
		return ev.Fail(errState), true
	}
	if l.Redactable && ev.isUsersPrompt() {
		_ = h.Store.Update(ctx, note.Scope(), func(tx *store.Tx) error { // if this fails, the user is refused once more
			tx.Notes.Delete(note)
			return nil
		})
	}
	return ev.refuse(l.text(ev)), true
}

// checkBatch looks at results as the model is about to get them. It so also finds a secret whose replacement the agent
// has ignored, or that no other hook was able to inspect.
func (h *Handler) checkBatch(ctx context.Context, e *engine.Engine, ev *Event, req enforce.Request) Answer {
	for _, call := range ev.payload.Get("tool_calls").Elems() {
		// The call's ID is left out, since a batch also has the calls that the user said no to.
		output := enforce.Output{Request: req, Message: call.Get("tool_response")}
		output.Source.Failed = true // A batch does not say which texts are errors or notices, so none has to be JSON.
		output.Request.Call = e.Resolve(req.Call, lang.Spelling{Agent: ev.agent, Name: call.Get("tool_name").Text()})
		if output.Message == nil || !h.Enforcer.WouldBlock(e, output) {
			continue
		}
		in, err := h.Enforcer.InspectResult(ctx, e, output)
		found := leak{Signals: in.Signals}
		if err != nil || h.noteLeak(ctx, ev, req.Call.Identity(), found) != nil {
			return ev.Fail(errState)
		}
		return ev.refuse(found.text(ev))
	}
	return ev.Pass()
}
