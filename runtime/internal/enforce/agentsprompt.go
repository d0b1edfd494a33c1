package enforce

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

// This file trusts the prompts that hooks and the relay get from an agent, ahead of any call.

// TrustAgentsPrompt is [Enforcer.TrustPrompt] for a prompt that the model may have scheduled.
func (en *Enforcer) TrustAgentsPrompt(ctx context.Context, e *engine.Engine, req Request, prompt string) (err error) {
	call := req.normalized().trustCall()
	if prompt == "" || !namesRun(call) || !e.TrustsPrompts(call) {
		return nil
	}
	en.readTrust(ctx, call, len(prompt), func(r *trustReader) { prompt, err = engine.WithoutScheduled(call, prompt, r) })
	if err != nil {
		return err
	}
	return en.TrustPrompt(ctx, e, call, prompt)
}

const (
	promptNotes = "prompt"
	// promptMemory is as long as Claude Code keeps a session by default.
	promptMemory = 31 * 24 * time.Hour
)

// TrustPromptOnce is [Enforcer.TrustAgentsPrompt] for a prompt that may be sent again at the same place in its run.
func (en *Enforcer) TrustPromptOnce(ctx context.Context, e *engine.Engine, req Request, prompt, place string) error {
	sum := en.store.Secrets.HashBytes(fmt.Appendf(nil, "resent %q %q %s", req.Call.Run, place, prompt))
	note := notes.Note{
		Owner: req.owner(), Kind: promptNotes, Key: hex.EncodeToString(sum[:16]), Expires: time.Now().Add(promptMemory),
	}
	if _, err := en.store.Notes.Get(ctx, note.Owner, note.Kind, note.Key); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if err := en.TrustAgentsPrompt(ctx, e, req, prompt); err != nil {
		return err
	}
	scope := store.Scope{Queue: note.Owner, Locks: []store.Lock{notes.Lock(note.Owner, note.Kind, "")}}
	return en.store.Update(ctx, scope, func(tx *store.Tx) error {
		tx.Notes.PutEvicting(note)
		return nil
	})
}

// InConversation gives a request that names no run one for its trust alone, which it shares with every request whose
// conversation has the same prompts. It reports false, and changes nothing, if the request names a run.
func (en *Enforcer) InConversation(e *engine.Engine, req *Request, prompts string) bool {
	if namesRun(req.normalized().Call) {
		return false
	}
	req.Prompt = prompts
	en.cutPrompt(e, req)
	return true
}
