package engine

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/mcpfw/mcpfw/lang"
)

// rule is a rule or a guard.
type rule struct {
	source       *lang.Rule
	verdict      lang.Verdict // Deny for a cap
	reason       string
	shadow, firm bool

	when     conditions
	sequence *sequence
	rate     *counter
	redact   redactor

	// sure is a hold's conditions as permissions. Only if they hold too does it end the search.
	sure *sureHold
}

type sureHold struct {
	when     conditions
	sequence *sequence
}

func (b builder) newRule(source *lang.Rule, guard bool) (*rule, error) {
	r := &rule{
		source:  source,
		verdict: source.Verdict,
		reason:  cmp.Or(source.Reason, plainReason(source)),
		shadow:  source.Shadow && !b.options.Enforce,
		firm:    guard && source.Firm && !b.options.Shadow,
	}
	permission := source.IsPermission(guard)
	if err := checkRule(source, permission); err != nil {
		return nil, err
	}
	var err error
	if r.when, err = newConditions(source.Conditions, b.lists, permission); err != nil {
		return nil, err
	}
	if r.sequence, err = b.newSequence(source.Sequence, permission); err != nil {
		return nil, err
	}
	if r.rate, err = b.newRate(source, r.sequence); err != nil {
		return nil, err
	}
	switch source.Verdict {
	case lang.CapCost:
		r.verdict = lang.Deny
		b.spend[source.Cap.Per] = max(b.spend[source.Cap.Per], time.Duration(source.Cap.Within))
	case lang.Sanitize:
		r.redact, err = newRedactor(source)
	case lang.PendingApproval:
		if !guard {
			r.sure = b.newSureHold(source)
		}
	}
	return r, err
}

// newSureHold returns nil for a rule that cannot be read as a permission: one with `rate` or `detect`.
func (b builder) newSureHold(source *lang.Rule) *sureHold {
	when, err := newConditions(source.Conditions, b.lists, true)
	if err != nil || source.Rate != nil {
		return nil
	}
	sequence, err := b.newSequence(source.Sequence, true)
	if err != nil {
		return nil
	}
	return &sureHold{when, sequence}
}

// checkRule refuses what the compiler never writes, since a bundle can come from anywhere.
func checkRule(source *lang.Rule, permission bool) error {
	switch v := source.Verdict; {
	case v != lang.Deny && v != lang.CapCost && v.Strictness() == lang.Deny.Strictness():
		return fmt.Errorf("unknown verdict %q", v)
	case (v == lang.CapCost) != (source.Cap != nil):
		return errors.New("cap_cost and cap_cents go together")
	case permission && source.Rate != nil:
		return errors.New("rate is for restrictions only")
	case source.Cap != nil:
		return checkWindow(source.Cap.Within, source.Cap.Per)
	}
	return nil
}

// plainReason speaks for a rule that gives no reason of its own.
func plainReason(r *lang.Rule) string {
	switch {
	case r.Cap != nil:
		return fmt.Sprintf("this call would take the %s's spend over %s cents in %s", r.Cap.Per, r.Cap.Cents, r.Cap.Within)
	case r.Rate != nil && r.Rate.Sum != "":
		return fmt.Sprintf("over the limit of %s for %s in %s", r.Rate.Max, r.Rate.Sum, r.Rate.Within)
	case r.Rate != nil:
		return fmt.Sprintf("over the limit of %s calls in %s", r.Rate.Max, r.Rate.Within)
	}
	switch r.Verdict {
	case lang.Allow:
		return "allowed by rule " + r.ID
	case lang.Audit:
		return "marked for review by rule " + r.ID
	case lang.Sanitize:
		return "redacted by rule " + r.ID
	case lang.PendingApproval:
		return "rule " + r.ID + " needs a person's approval"
	}
	return "denied by rule " + r.ID
}
