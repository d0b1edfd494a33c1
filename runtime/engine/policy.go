package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// policy is a [lang.Policy] with its rules compiled and indexed.
type policy struct {
	name           string
	shadow         bool
	defaultVerdict lang.Verdict
	rules          toolIndex[*rule]
	guards         toolIndex[*rule]
	methods        match.Methods
	output         []outputLayer
	trust          *policyTrust // nil if the policy has no `trust`
	readingTrust   toolIndex[*conditions]

	counters       toolIndex[*counter]
	flagCounters   toolIndex[*counter]          // for the sequence steps that count flagged results
	spendRetention map[lang.Scope]time.Duration // how long spend is kept, for each scope that counts it
}

// policyBuilder has what the rules of one policy share while they are compiled.
type policyBuilder struct {
	*policy
	*conditionCache
	options Options
	byID    map[counterID]*counter
	use     trustUse // of the rule that is being compiled
}

func (b policyBuilder) compile(source lang.Conditions, permission bool) (conditions, error) {
	c, err := b.conditionCache.compile(source, permission, b.use)
	if c.readsTrust {
		b.readingTrust.add(&c, source.Tool)
	}
	return c, err
}

// minRunSpendRetention keeps a run's spend even if no rule caps it, so that a cap added by a reload can see it.
const minRunSpendRetention = 24 * time.Hour

func newPolicy(name string, source lang.Policy, shared *conditionCache, options Options) (*policy, error) {
	p := &policy{
		name:           name,
		shadow:         options.Shadow || source.Shadow && !options.Enforce,
		defaultVerdict: source.DefaultVerdict,
		methods:        match.NewMethods(source.Methods),
		spendRetention: map[lang.Scope]time.Duration{lang.PerRun: minRunSpendRetention},
	}
	if v := source.DefaultVerdict; v != lang.Allow && v != lang.Audit && v != lang.PendingApproval && v != lang.Deny {
		return nil, fmt.Errorf("default_verdict cannot be %q", source.DefaultVerdict)
	}
	b := policyBuilder{p, shared, options, map[counterID]*counter{}, trustUse{}}
	if err := b.addRules(&p.rules, source.Rules, false); err != nil {
		return nil, err
	}
	if err := b.addRules(&p.guards, source.Guards, true); err != nil {
		return nil, err
	}
	for _, c := range b.byID {
		if c.callerID != nil && b.byID[*c.callerID] != nil { // another rule still counts for the whole caller
			c.callerID = nil
		}
	}
	p.readingTrust.build()
	p.counters.build()
	p.flagCounters.build()
	var err error
	p.output, err = newOutput(source.Output, options)
	return p, err
}

func (b policyBuilder) addRules(index *toolIndex[*rule], sources []lang.Rule, guards bool) error {
	for i := range sources {
		r, err := b.newRule(&sources[i], guards)
		if err != nil {
			return fmt.Errorf("rule %q: %w", sources[i].ID, err)
		}
		index.add(r, sources[i].Tool)
	}
	index.build()
	return nil
}

// ruleFilter selects the parts of a policy that an evaluation applies.
type ruleFilter uint8

const (
	allRules           ruleFilter = iota // including the rules in shadow mode
	withoutShadowRules                   // all but the rules that set `shadow` themselves
	baseGuardsOnly                       // what a policy in shadow mode still enforces
)

func (f ruleFilter) includes(r *rule) bool {
	return f == allRules || !r.shadow && (f == withoutShadowRules || r.baseGuard)
}

type rule struct {
	source    *lang.Rule
	verdict   lang.Verdict // Deny for cap_cost
	reason    string
	shadow    bool
	baseGuard bool // inherited from a base policy, and enforced even if this policy is in shadow mode

	when     conditions
	sequence *sequence
	rate     *counter
	redact   redactor

	// certain is set for a pending_approval rule. Later rules are skipped only if these stricter conditions match too.
	certain *certainHold
}

// certainHold is the conditions of a pending_approval rule, compiled so that they fail on an ambiguous value.
type certainHold struct {
	when     conditions
	sequence *sequence
}

func (b policyBuilder) newRule(source *lang.Rule, guard bool) (*rule, error) {
	r := &rule{
		source:    source,
		verdict:   source.Verdict,
		reason:    cmp.Or(source.Reason, defaultReason(source)),
		shadow:    source.Shadow && !b.options.Enforce,
		baseGuard: guard && source.EnforcedByBase && !b.options.Shadow,
	}
	permission := source.IsPermission(guard)
	b.use = trustUseOf(source, guard)
	if err := checkRule(source, permission); err != nil {
		return nil, err
	}
	var whenErr, sequenceErr, rateErr, err error
	r.when, whenErr = b.compile(source.Conditions, permission)
	r.sequence, sequenceErr = b.newSequence(source.Sequence, permission)
	r.rate, rateErr = b.newRate(source, r.sequence)
	if err := cmp.Or(whenErr, sequenceErr, rateErr); err != nil {
		return nil, err
	}
	switch source.Verdict {
	case lang.CapCost:
		r.verdict = lang.Deny
		b.spendRetention[source.Cap.Per] = max(b.spendRetention[source.Cap.Per], time.Duration(source.Cap.Within))
	case lang.Sanitize:
		r.redact, err = newRedactor(source)
	case lang.PendingApproval:
		if !guard {
			r.certain = b.newCertainHold(source)
		}
	}
	return r, err
}

// newCertainHold returns nil for a rule with `rate` or `detect`, because those cannot be compiled as a permission.
func (b policyBuilder) newCertainHold(source *lang.Rule) *certainHold {
	when, err := b.compile(source.Conditions, true)
	if err != nil || source.Rate != nil {
		return nil
	}
	sequence, err := b.newSequence(source.Sequence, true)
	if err != nil {
		return nil
	}
	return &certainHold{when, sequence}
}

// checkRule refuses a rule that the compiler would never write, since a bundle can come from anywhere.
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

func defaultReason(r *lang.Rule) string {
	switch {
	case r.Cap != nil:
		const format = "this call would take the %s's spend over %s cents in %s"
		return fmt.Sprintf(format, r.Cap.Per, r.Cap.Cents, r.Cap.Within)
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

func (r *rule) coversAllTools() bool {
	c := &r.source.Conditions
	anyName := len(c.Tool) == 0 || slices.Contains(c.Tool, "*")
	return anyName && len(c.ExceptTool) == 0 && c.ReadOnly == nil && !c.ReadsArguments()
}
