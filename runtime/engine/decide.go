package engine

import (
	"encoding/hex"
	"fmt"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Outcome is a decision, with the details that are needed to enforce it.
type Outcome struct {
	lang.Decision
	// Inputs is set if redaction changed the call's Inputs.
	Inputs *jsonval.Value
	// Increments must be stored if the call goes through, at once or after approval.
	Increments []Increment
	// Requirements says what holds the call for approval, and what it takes to release it.
	Requirements Requirements
	// RuleDigest is a hash of the holding rules, so it changes when one of them is edited.
	RuleDigest string
	// Gap says that no rule matched. A default deny is not a gap if some rule lets other calls of the tool through.
	Gap       bool
	CostCents lang.Amount

	isOnlyCoerced bool // Args is set, but nothing in it is redacted
}

// RedactedArgs returns Args, or nil if redaction changed nothing in them.
func (o *Outcome) RedactedArgs() *jsonval.Value {
	if o.isOnlyCoerced {
		return nil
	}
	return o.Args
}

// decideWithHistory returns the outcome, given the earlier calls in h. A panic denies the call.
func (ev *evaluation) decideWithHistory(h History) (outcome Outcome) {
	defer func() {
		if recover() != nil {
			ev.refuse("the call could not be evaluated")
			outcome = ev.withoutHistory
		}
	}()
	outcome.Signals = ev.withoutHistory.Signals
	ev.decide(&outcome, h)
	return outcome
}

// decide evaluates the policy, applies shadow mode, and fills in o.
func (ev *evaluation) decide(o *Outcome, h History) {
	enforced := ev.evaluate(h, withoutShadowRules)
	o.Gap = enforced.unmatched && (ev.policy.defaultVerdict != lang.Deny || !ev.toolHasPassingRule())
	var would partialDecision
	if ev.policy.shadow && intervenes(enforced.verdict) {
		enforced, would = enforcedInShadowMode(enforced, ev.evaluate(h, baseGuardsOnly)), enforced
	} else if ev.hasShadowHit {
		would = ev.evaluate(h, allRules)
	}
	ev.engine.fillDecision(&o.Decision, ev.policy, &enforced, &would)
	o.CostCents = ev.cost
	if o.Verdict != lang.Allow || o.Would != "" {
		o.Untrusted = ev.untrusted
	}
	if enforced.verdict == lang.Deny {
		return
	}
	o.Increments = ev.increments(h)
	if r := enforced.redaction; r != nil {
		o.Args, o.Inputs = nilIfSame(ev.call.Args, r.args), nilIfSame(ev.call.Inputs, r.inputs)
	}
	if enforced.verdict == lang.PendingApproval {
		o.Requirements, o.RuleDigest = requirementsOf(enforced.holds), digestOfHolds(&enforced)
	}
}

// intervenes reports whether a verdict blocks, holds or redacts a call.
func intervenes(v lang.Verdict) bool { return v != lang.Allow && v != lang.Audit }

// enforcedInShadowMode returns the decision of the base guards if they block, hold or redact the call. Otherwise it
// returns the verdict audit, with a reason that says what the policy would have done.
func enforcedInShadowMode(would, baseGuards partialDecision) partialDecision {
	if intervenes(baseGuards.verdict) {
		return baseGuards
	}
	reason := fmt.Sprintf("[shadow] would %s: %s", would.verdict, would.reason)
	return partialDecision{verdict: lang.Audit, rule: would.rule, reason: reason}
}

func (e *Engine) fillDecision(d *lang.Decision, p *policy, enforced, would *partialDecision) {
	d.Verdict, d.Rule, d.Reason = enforced.verdict, enforced.rule, enforced.reason
	d.Policy, d.Bundle = p.name, e.digest
	if would.verdict != "" && would.verdict != enforced.verdict {
		d.Would, d.WouldRule = would.verdict, would.rule
	}
}

// toolHasPassingRule reports whether a rule lets some calls of this tool through, at once or after approval.
func (ev *evaluation) toolHasPassingRule() bool {
	for r := range ev.policy.rules.matching(ev.call.Tool) {
		if r.verdict != lang.Deny && !r.shadow && r.when.failedBasicCondition(&ev.facts) == "" {
			return true
		}
	}
	return false
}

func nilIfSame(before, after *jsonval.Value) *jsonval.Value {
	if before == after {
		return nil
	}
	return after
}

// digestOfHolds returns a hash of the holding rules.
func digestOfHolds(d *partialDecision) string {
	sum, err := hashOf(struct {
		Named string
		Rules []*lang.Rule
	}{d.rule, d.holds})
	if err != nil {
		panic(err) // the evaluation recovers from the panic, and denies the call
	}
	return hex.EncodeToString(sum[:16])
}
