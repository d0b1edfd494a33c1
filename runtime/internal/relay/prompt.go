package relay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/runtime/internal/prompt"
)

// trustPrompt commits the user's new words as trusted, before the model can act on them.
func (x *exchange) trustPrompt() *apiError {
	// An agent offers no tools of its own when it asks on the side, as with a fetched page for the user's message.
	if !x.offersOwnTools || strings.HasSuffix(x.path, "/compact") || !x.engine.TrustsPrompts(x.base.Call) {
		return nil
	}
	turn := x.account.Judge(x.body.Size())
	c := prompt.InMessages(x.req.Header, x.body)
	turn.End()

	var err error
	all := strings.Join(slices.Concat(c.Earlier, c.Latest), "\n")
	switch hasNoRun := x.Enforcer.InConversation(x.engine, &x.base, all); {
	case c.Latest == nil:
	case hasNoRun:
		err = x.Enforcer.TrustAgentsPrompt(x.ctx, x.engine, x.base, all)
	default:
		previous, _ := x.api.TurnIDs(x.body, "")
		place := fmt.Sprint(previous, " ", c.Position)
		err = x.Enforcer.TrustPromptOnce(x.ctx, x.engine, x.base, strings.Join(c.Latest, "\n"), place)
	}
	if err != nil && x.enforced {
		return storeUnavailable()
	}
	return nil
}
