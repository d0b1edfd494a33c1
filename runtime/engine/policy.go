package engine

import (
	"fmt"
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

	counters       toolIndex[*counter]
	flagCounters   toolIndex[*counter]          // for the sequence steps that count flagged results
	spendRetention map[lang.Scope]time.Duration // how long spend is kept, for each scope that counts it
}

// policyBuilder has what the rules of one policy share while they are compiled.
type policyBuilder struct {
	*policy
	hostLists map[string][]string // the document's `egress`
	options   Options
	byID      map[counterID]*counter
}

// minRunSpendRetention keeps a run's spend even if no rule caps it, so that a cap added by a reload can see it.
const minRunSpendRetention = 24 * time.Hour

func newPolicy(name string, source lang.Policy, hostLists map[string][]string, options Options) (*policy, error) {
	p := &policy{
		name:           name,
		shadow:         options.Shadow || source.Shadow && !options.Enforce,
		defaultVerdict: source.DefaultVerdict,
		methods:        match.NewMethods(source.Methods),
		spendRetention: map[lang.Scope]time.Duration{lang.PerRun: minRunSpendRetention},
	}
	if v := source.DefaultVerdict; v != lang.Allow && v != lang.Audit && v != lang.Deny {
		return nil, fmt.Errorf("default_verdict cannot be %q", source.DefaultVerdict)
	}
	b := policyBuilder{p, hostLists, options, map[counterID]*counter{}}
	if err := b.addRules(&p.rules, source.Rules, false); err != nil {
		return nil, err
	}
	if err := b.addRules(&p.guards, source.Guards, true); err != nil {
		return nil, err
	}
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
