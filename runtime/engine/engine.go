// Package engine decides calls. It does no I/O and reads no clock, so the same inputs give the same decision in a
// test and in the gateway.
//
// Start with [New]. [Engine.Match] does the costly work, and says which counts of earlier calls (history) it needs.
// [Match.Decide] reads them, and is cheap enough to run under a lock. verdict.go applies rules, decide.go shadow mode.
//
// A call is held when it needs a person's approval. A guard is a rule that applies on top of the first matching rule,
// and can only make the verdict stricter. A base guard is inherited from a base policy. A condition is in doubt when a
// value is unreadable or ambiguous. It then fails in a permission, such as an allow rule, and matches in a restriction.
package engine

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// Options overrides a document's `shadow` settings.
type Options struct {
	// Shadow puts every policy in shadow mode, including the guards of base policies, so nothing is enforced.
	Shadow bool
	// Enforce ignores every `shadow`, as tests do.
	Enforce bool
}

// Engine is a policy document, prepared for deciding calls. It never changes, so goroutines may share it.
type Engine struct {
	doc           *lang.Document
	digest        string
	options       Options
	policies      map[string]*policy
	byCaller      map[string]*policy
	defaultPolicy *policy // nil if there is no enabled default
	pins          map[string]*pin
	readOnly      map[string]bool // the coding agents' read-only tools
	resolver      lang.ToolResolver
	conditions    compiledConditions
	skills        toolIndex[*skill]
	costs         toolIndex[lang.Cost]
	headers       map[string][]namedHeader
	claimNames    func() []string
	sending       *sending          // nil if no policy trusts results
	protection    *match.Protection // nil without [Engine.WithOwnFiles]
}

// New prepares doc, which must not change afterwards. The digest is copied to the Bundle field of each decision.
func New(doc *lang.Document, digest string, options Options) (*Engine, error) {
	return build(doc, digest, options, newPins(doc), nil, nil)
}

// WithDocument returns an engine for another document, with the same digest and options.
func (e *Engine) WithDocument(doc *lang.Document) (*Engine, error) {
	return build(doc, e.digest, e.options, newPins(doc), nil, e.protection)
}

// WithPolicies returns an engine for the same document with other policies. The two engines share their compiled
// schemas, and the conditions that they have in common.
func (e *Engine) WithPolicies(policies map[string]lang.Policy, options Options) (*Engine, error) {
	doc := *e.doc
	doc.Policies = policies
	return build(&doc, e.digest, options, e.pins, e.conditions, e.protection)
}

func build(
	doc *lang.Document, digest string, options Options, pins map[string]*pin, compiled compiledConditions,
	protection *match.Protection,
) (*Engine, error) {
	e := &Engine{
		doc: doc, digest: digest, options: options, protection: protection,
		policies: map[string]*policy{}, byCaller: map[string]*policy{},
		pins: pins, skills: newSkills(doc), conditions: compiledConditions{}, readOnly: map[string]bool{},
		resolver:   lang.NewToolResolver(doc),
		claimNames: sync.OnceValue(func() []string { return match.ClaimNames(doc) }),
	}
	for _, tool := range doc.ReadOnlyTools {
		e.readOnly[tool] = true
	}
	var err error
	e.headers, err = newHeaders(doc)
	if err != nil {
		return nil, err
	}
	maps.Copy(e.conditions, compiled)
	shared := &conditionCache{doc.Egress, e.conditions}
	for name, source := range doc.Policies {
		p, err := newPolicy(name, source, shared, options)
		if err == nil {
			p.trust, err = newPolicyTrust(name, doc.Policies)
		}
		if err != nil {
			return nil, fmt.Errorf("policy %q: %w", name, err)
		}
		e.policies[name] = p
		if source.Default && !source.Disabled {
			if e.defaultPolicy != nil {
				other := e.defaultPolicy.name
				return nil, fmt.Errorf("policies %q and %q are both the default", min(name, other), max(name, other))
			}
			e.defaultPolicy = p
		}
	}
	for name, caller := range doc.Callers {
		if _, ok := doc.Policies[caller.Policy]; !ok && caller.Policy != "" {
			return nil, fmt.Errorf("caller %q: there is no policy %q", name, caller.Policy)
		}
		e.byCaller[name] = e.policies[doc.PolicyFor(name)]
	}
	for _, cost := range doc.Costs {
		e.costs.add(cost, cost.Tool)
	}
	e.costs.build()
	e.sending = newSending(doc, e.policies)
	return e, nil
}

// Document returns the document that the engine was made from. Callers must not change it.
func (e *Engine) Document() *lang.Document { return e.doc }

func (e *Engine) Digest() string { return e.digest }

func (e *Engine) Options() Options { return e.options }

// PolicyFor returns the name of the policy that applies to a caller, or "" if none does.
func (e *Engine) PolicyFor(caller string) string {
	if p := e.policyOf(&lang.Call{Caller: caller}); p != nil {
		return p.name
	}
	return ""
}

// Enforces reports whether any of a caller's calls, tools or results can be blocked, held, hidden or redacted.
func (e *Engine) Enforces(caller string) bool {
	p := e.policyOf(&lang.Call{Caller: caller})
	return p.enforces() || p == nil && e.protection != nil && !e.options.Shadow
}

func (p *policy) enforces() bool {
	isBaseGuard := func(g indexEntry[*rule]) bool { return baseGuardsOnly.includes(g.item) }
	return p != nil && (!p.shadow || slices.ContainsFunc(p.guards.entries, isBaseGuard) ||
		slices.ContainsFunc(p.output, func(l outputLayer) bool { return l.enforcedByBase }))
}

func (e *Engine) policyOf(call *lang.Call) *policy {
	if call.Policy != "" {
		return e.policies[call.Policy]
	}
	if p, ok := e.byCaller[call.Caller]; ok {
		return p
	}
	return e.defaultPolicy
}

// cost returns the first price in `costs` that matches the tool, or the call's own cost if that is higher.
func (e *Engine) cost(f *facts) lang.Amount {
	call := &f.call
	for cost := range e.costs.matching(call.Tool) {
		if f.isWrapper() && !namesTool(cost.Tool, call.Tool) {
			continue
		}
		if cost.Cents.Cmp(call.CostCents) > 0 {
			return cost.Cents
		}
		break
	}
	return call.CostCents
}
