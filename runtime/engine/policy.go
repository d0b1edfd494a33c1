package engine

import (
	"fmt"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

type policy struct {
	name      string
	shadow    bool
	otherwise ruling // the default verdict
	rules     indexed[*rule]
	guards    indexed[*rule]
	methods   match.Methods
	output    []outputLayer

	counters indexed[*counter]
	flags    indexed[*counter] // the steps that count flagged results
	spend    map[lang.Scope]time.Duration
}

// builder holds what the rules of one policy share while they are compiled.
type builder struct {
	*policy
	lists   map[string][]string
	options Options
	shared  map[meaning]*counter
}

// runSpendKept is how long a run's spend is kept with no cap on it, so that a cap added by a reload knows it.
const runSpendKept = 24 * time.Hour

func newPolicy(name string, source lang.Policy, lists map[string][]string, options Options) (*policy, error) {
	p := &policy{
		name:      name,
		shadow:    options.Shadow || source.Shadow && !options.Enforce,
		otherwise: ruling{verdict: source.DefaultVerdict, rule: lang.RuleDefault, reason: "no rule matches this call"},
		methods:   match.NewMethods(source.Methods),
		spend:     map[lang.Scope]time.Duration{lang.PerRun: runSpendKept},
	}
	switch source.DefaultVerdict {
	case lang.Allow, lang.Audit:
	case lang.Deny:
		p.otherwise.reason = "no rule allows this call"
	default:
		return nil, fmt.Errorf("default_verdict cannot be %q", source.DefaultVerdict)
	}
	b := builder{p, lists, options, map[meaning]*counter{}}
	if err := b.addRules(&p.rules, source.Rules, false); err != nil {
		return nil, err
	}
	if err := b.addRules(&p.guards, source.Guards, true); err != nil {
		return nil, err
	}
	p.counters.seal()
	p.flags.seal()
	var err error
	p.output, err = newOutput(source.Output, options)
	return p, err
}

func (b builder) addRules(list *indexed[*rule], sources []lang.Rule, guards bool) error {
	for i := range sources {
		r, err := b.newRule(&sources[i], guards)
		if err != nil {
			return fmt.Errorf("rule %q: %w", sources[i].ID, err)
		}
		list.add(r, sources[i].Tool)
	}
	list.seal()
	return nil
}

// view says which parts of a policy take part in a ruling.
type view uint8

const (
	withShadows view = iota // all of it
	asWritten               // all but the rules that are in shadow themselves
	firmOnly                // what a policy in shadow still enforces
)

func (v view) sees(r *rule) bool {
	return v == withShadows || !r.shadow && (v == asWritten || r.firm)
}
