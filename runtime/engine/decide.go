package engine

import (
	"encoding/hex"
	"fmt"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Outcome is a decision with what its enforcer needs.
type Outcome struct {
	lang.Decision
	// Inputs is to the call's Inputs what Args is to its arguments.
	Inputs *jsonval.Value
	// Increments are to be stored if the call goes through, at once or on approval.
	Increments []Increment
	// Approvers has the caller globs of each rule that holds the call and names some. An approver must fit them all.
	Approvers [][]string
	// RuleDigest changes when a rule that holds the call is edited.
	RuleDigest string
	// Holders has the ids of those rules.
	Holders []string
	// Gap says that no rule covers the call.
	Gap       bool
	CostCents lang.Amount
}

// after gives the outcome after the calls in h.
func (m *evaluation) after(h History) (outcome Outcome) {
	if m.policy == nil {
		return m.fresh // it has failed before
	}
	defer func() {
		if recover() != nil {
			m.refuse("the call could not be evaluated")
			outcome = m.fresh
		}
	}()
	outcome.Signals = m.fresh.Signals
	m.decide(&outcome, h)
	return outcome
}

func (m *evaluation) decide(o *Outcome, h History) {
	enforced := m.judge(h, asWritten)
	o.Gap = enforced.unmatched && (m.policy.otherwise.verdict.Passes() || !m.covered())
	var would ruling
	if m.policy.shadow && stops(enforced.verdict) {
		enforced, would = shadowed(enforced, m.judge(h, firmOnly)), enforced
	} else if m.shadows {
		would = m.judge(h, withShadows)
	}
	m.engine.announce(&o.Decision, m.policy, &enforced, &would)
	o.CostCents = m.cost
	if enforced.verdict == lang.Deny {
		return
	}
	o.Increments = m.marks(h)
	if w := enforced.rewrite; w != nil {
		o.Args, o.Inputs = changed(m.call.Args, w.args), changed(m.call.Inputs, w.inputs)
	}
	if enforced.verdict == lang.PendingApproval {
		o.Approvers, o.RuleDigest = describeHolds(&enforced)
		o.Holders = append(each(enforced.holds, func(r *lang.Rule) string { return r.ID }), enforced.rule)
	}
}

// stops reports whether a verdict blocks, holds or rewrites.
func stops(v lang.Verdict) bool { return v != lang.Allow && v != lang.Audit }

// shadowed is what a policy in shadow enforces, given what it would and what its bases insist on.
func shadowed(would, firm ruling) ruling {
	if stops(firm.verdict) {
		return firm
	}
	return ruling{verdict: lang.Audit, rule: would.rule, reason: fmt.Sprintf("[shadow] would %s: %s", would.verdict, would.reason)}
}

func (e *Engine) announce(d *lang.Decision, p *policy, enforced, would *ruling) {
	d.Verdict, d.Rule, d.Reason, d.Policy, d.Bundle = enforced.verdict, enforced.rule, enforced.reason, p.name, e.digest
	if would.verdict != "" && would.verdict != enforced.verdict {
		d.Would, d.WouldRule = would.verdict, would.rule
	}
}

// covered reports whether a rule lets some calls of this tool through. The rest are then denied on purpose.
func (m *evaluation) covered() bool {
	for r := range m.policy.rules.fitting(m.call.Tool) {
		if r.verdict != lang.Deny && !r.shadow && r.when.misfit(&m.facts) == "" {
			return true
		}
	}
	return false
}

func changed(before, after *jsonval.Value) *jsonval.Value {
	if before == after {
		return nil
	}
	return after
}

func describeHolds(r *ruling) (approvers [][]string, digest string) {
	held := struct {
		Named string
		Rules []*lang.Rule
	}{r.rule, r.holds}
	for _, source := range r.holds {
		if len(source.Approvers) > 0 {
			approvers = append(approvers, source.Approvers)
		}
	}
	sum, err := hashOf(held)
	if err != nil {
		panic(err) // which denies
	}
	return approvers, hex.EncodeToString(sum[:16])
}
