package enforce

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

// This file says in a call's event which values were trusted.

// maxAnswers bounds the values for which an event says whether they were trusted.
const maxAnswers = 256

// recordAnswers returns what a replay of the call needs in place of the results and prompts before it. It leaves out each
// value that the masked arguments do not show, since a guess could be tested against its digest.
func recordAnswers(e *engine.Engine, call lang.Call, args, masked *jsonval.Value) *audit.Answers {
	asked := e.TrustQuestions(call)
	if destination := approval.MaskText(call.Destination); len(asked) > 0 &&
		(call.Inputs != nil || destination != call.Destination || !args.Equal(masked)) {
		recorded := call
		recorded.Args, recorded.Inputs, recorded.Destination = masked, nil, destination
		shown := e.TrustQuestions(recorded)
		asked = slices.DeleteFunc(asked[:min(len(asked), maxAnswers)], func(v lang.TrustValue) bool {
			return !slices.Contains(shown, v)
		})
	}
	if len(asked) == 0 {
		return nil
	}
	policy := e.Document().Policies[e.PolicyFor(call.Caller)]
	return audit.NewAnswers(policy.Trust, asked[:min(len(asked), maxAnswers)], call.Trusted)
}

// untrustedForEvent names the arguments whose values were not trusted. It has the values only if the event has the
// arguments.
func (a *attempt) untrustedForEvent() []lang.Untrusted {
	list := a.untrusted
	if !slices.Equal(a.outcome.Untrusted, a.withoutHistory.Untrusted) { // Only then is the call scanned in its transaction.
		list = approval.MaskUntrusted(a.req.Call, a.outcome)
	}
	if a.enforcer.options.RecordArgs {
		return list
	}
	var names []lang.Untrusted
	for _, u := range list {
		if u.Value = ""; !slices.Contains(names, u) {
			names = append(names, u)
		}
	}
	return names
}
