package enforce

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// Refusal says why a call does not go through.
type Refusal uint8

// The kinds of refusal. All but NotRefused, Held and NotSent go with the verdict deny.
const (
	NotRefused Refusal = iota
	Denied
	NotPinned // the tool has no pin, or its definition differs from the pin
	InvalidArgs
	Held
	InvalidReceipt // used, expired, forged or for another call
	Rejected       // by a person
	Expired        // the approval expired while the call waited
	StoreUnavailable
	NotSent // the policy does not deny the call, but its server cannot take it
)

// A NotSentError is a cause for not sending a call that the call's event names. Other causes may quote a server.
type NotSentError struct {
	Err    error
	Reason string // only the gateway's own words
}

func (e *NotSentError) Error() string { return e.Err.Error() }
func (e *NotSentError) Unwrap() error { return e.Err }

// withCause adds to an event's reason why its call was not sent.
func withCause(reason string, cause error) string {
	if e, ok := errors.AsType[*NotSentError](cause); ok {
		return strings.TrimPrefix(reason+"; "+e.Reason, "; ")
	}
	return reason
}

// Result is the decision on a call. A held call that was approved has a passing verdict and an ApprovalID.
type Result struct {
	lang.Decision
	Inputs  *jsonval.Value // after redaction, if that changed them
	Refusal Refusal
	Cause   error   // why the call could not have been sent, if that is known
	Request Request // as it was decided, with its time and ID
	Waited  bool    // the call waited for approval, so its route must check again for changes such as drift
	// Question, if set, asks the user to confirm the held call. It is set only if the request has CanAsk.
	Question string

	parts       []Result // of the calls in a script
	shown       string   // a digest of what Question shows
	unconfirmed string   // why the user has not confirmed a held call, although its rules let them
	callKey     store.Lock
	scope       approval.Scope
	grant       grant
	expiredID   string // the ID of a held call's earlier approval, if that has expired
}

// Passed reports whether the call may be sent to its tool.
func (r Result) Passed() bool { return r.Refusal == NotRefused && r.Verdict.Passes() }

func (r Result) isHeld() bool { return r.Refusal == Held }

// awaitsUser reports whether the call is held, and its rules let the user release it.
func (r Result) awaitsUser() bool { return r.Question != "" || r.unconfirmed != "" }

func (r Result) awaitsApprover() bool { return r.isHeld() && !r.awaitsUser() }

// RefusalText returns the refusal for a model to read.
func (r Result) RefusalText() string {
	if r.Refusal != Held {
		return "firewall deny: " + r.Reason
	}
	text := fmt.Sprintf("firewall hold: %s: %s. The call has not run. ", r.ApprovalID, r.Reason)
	if r.expiredID != "" {
		text += fmt.Sprintf("Its earlier approval, %s, has expired. ", r.expiredID)
	}
	how := "with this id"
	if r.unconfirmed != "" {
		text += r.unconfirmed + " "
	}
	if r.unconfirmed != "" || r.Request.Route == RouteHook {
		how = "which a person (never you) gives in the console or with `mcpfw approvals approve " + r.ApprovalID + "`"
	}
	return text + "Tell the user that it needs a person's approval, " + how +
		"; once it is approved, make exactly the same call again."
}

func refusalOf(d lang.Decision) Refusal {
	switch {
	case d.Verdict.Passes():
		return NotRefused
	case d.Verdict == lang.PendingApproval:
		return Held
	case d.Rule == lang.RulePins:
		return NotPinned
	case d.Rule == lang.RuleSchema:
		return InvalidArgs
	}
	return Denied
}

func expiredReason(id string) string {
	return fmt.Sprintf("approval %s has expired; make the call again to ask for a new one", id)
}

func declinedReason(id string) string {
	return fmt.Sprintf("the user has said no to this call, by choosing no in the client's form (approval %s); "+
		"do not retry it unless they tell you to. It can be put to them again %s after their answer",
		id, lang.Duration(approval.DeclineTTL))
}

func rejectedReason(a approvals.Approval) string {
	if a.Declined() {
		return declinedReason(a.ID)
	}
	reason := fmt.Sprintf("approval %s was rejected by %s; do not retry this call", a.ID, a.Decider())
	if a.Note != "" {
		reason += ". Their note: " + a.Note
	}
	return reason
}

// unavailableReason does not quote the error, which may name hosts and paths.
func unavailableReason(err error) string {
	switch {
	case errors.Is(err, store.ErrLost):
		return "the gateway's state store is unavailable because its data was deleted, replaced or damaged, " +
			"and no call runs unrecorded; tell the gateway's operator"
	case errors.Is(err, store.ErrNoSpace):
		return "the gateway's state store is unavailable because its disk is full, and no call runs unrecorded; try again later"
	case errors.Is(err, context.Canceled) && !errors.Is(err, store.ErrUnavailable):
		return "the request was cancelled"
	}
	return "the gateway's state store is unavailable (it cannot be reached), and no call runs unrecorded; try again later"
}
