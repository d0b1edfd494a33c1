package compiler

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/mcpfw/mcpfw/compiler/internal/schema"
	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

// maxRules limits a document's rules and guards. An inherited rule counts once for each policy that has it.
const maxRules = 200_000

// WithLevel returns a copy of doc as it would compile if every policy had the given level.
func WithLevel(doc *lang.Document, level lang.Level) (*lang.Document, error) {
	if _, err := ParseLevel(string(level)); err != nil {
		return nil, err
	}
	isExpanded := func(r lang.Rule) bool { return r.From != "" || lang.IsPreset(r.ID) }
	out := *doc
	out.Policies = maps.Clone(doc.Policies)
	for name, p := range out.Policies {
		p.Level, p.Output = level, nil
		p.Rules = slices.DeleteFunc(slices.Clone(p.Rules), isExpanded)
		p.Guards = slices.DeleteFunc(slices.Clone(p.Guards), isExpanded)
		p.Trust = slices.DeleteFunc(slices.Clone(p.Trust), func(s lang.TrustSource) bool { return s.From != "" })
		out.Policies[name] = p
	}
	if err := resolve(&out); err != nil {
		return nil, err
	}
	return &out, nil
}

// ParseLevel reads a level's name.
func ParseLevel(name string) (lang.Level, error) {
	if known := schema.Words("#Level"); !slices.Contains(known, name) {
		return "", fmt.Errorf("unknown level %s: %s", syntax.Quote(name), syntax.Suggest(name, known))
	}
	return lang.Level(name), nil
}

// resolve expands each policy's level, presets and base into its rules, guards and settings.
func resolve(doc *lang.Document) error {
	r := resolver{doc: doc, mayBeReadOnly: doc.MayBeReadOnly(), done: map[string]bool{}}
	for name, server := range doc.Servers {
		if server.Pinned {
			r.pinnedServers = append(r.pinnedServers, name)
		}
	}
	slices.Sort(r.pinnedServers)
	for name := range doc.Policies {
		if err := r.resolvePolicy(name, 0); err != nil {
			return err
		}
	}
	return nil
}

type resolver struct {
	doc           *lang.Document
	pinnedServers []string // their names, sorted
	mayBeReadOnly []string // the tools whose forms disagree on that, sorted
	done          map[string]bool
	ruleCount     int
}

func (r *resolver) resolvePolicy(name string, depth int) error {
	if r.done[name] {
		return nil
	}
	p, declared := r.doc.Policies[name]
	if !declared || depth > maxBases { // possible only in a bundle that the compiler did not write
		return fmt.Errorf("the base %q is missing, or part of a cycle", name)
	}
	level := levels()[p.Level]
	p.DefaultVerdict = cmp.Or(p.Written.DefaultVerdict, level.DefaultVerdict)
	p.Guards = append(p.Guards, presetGuards(slices.Concat(p.Written.Presets, level.Presets), r.pinnedServers)...)
	markDisputed(&p, r.mayBeReadOnly)
	p.Output = ownOutput(p.Written, level.Output)
	if base := p.Written.Extends; base != "" {
		if err := r.resolvePolicy(base, depth+1); err != nil {
			return err
		}
		inherit(&p, base, r.doc.Policies[base])
	}
	p.DefaultVerdict = cmp.Or(p.DefaultVerdict, lang.Audit)
	r.ruleCount += len(p.Rules) + len(p.Guards)
	if r.ruleCount > maxRules {
		return fmt.Errorf("the policies have more than %d rules and guards, counting inherited ones each time: "+
			"split the document", maxRules)
	}
	r.doc.Policies[name], r.done[name] = p, true
	return nil
}

// ownOutput returns the output settings that a policy has before it inherits any, as a list of at most one entry. Each
// setting comes from the policy, or else from its level. If neither has it, a policy without a base gets the language's
// default, and a policy with a base gets "ignore", since the base's settings apply too.
func ownOutput(written lang.Written, level lang.Output) []lang.Output {
	fallback := lang.Output{Secrets: lang.Auto, PII: lang.Ignore, Injection: lang.Flag}
	own := written.Output
	if written.Extends != "" {
		fallback = lang.Output{Secrets: lang.Ignore, PII: lang.Ignore, Injection: lang.Ignore}
		if cmp.Or(own.Secrets, own.PII, own.Injection, level.Secrets) == "" && own.Hide == nil {
			return nil
		}
	}
	own.Secrets = cmp.Or(own.Secrets, level.Secrets, fallback.Secrets)
	own.PII = cmp.Or(own.PII, level.PII, fallback.PII)
	own.Injection = cmp.Or(own.Injection, level.Injection, fallback.Injection)
	return []lang.Output{own}
}

// inherit adds a base's rules, guards and settings to p.
func inherit(p *lang.Policy, baseName string, base lang.Policy) {
	p.DefaultVerdict = cmp.Or(p.DefaultVerdict, base.DefaultVerdict)
	if p.Methods == nil {
		p.Methods = base.Methods
	}
	for _, rule := range base.Rules {
		rule.From = cmp.Or(rule.From, baseName)
		p.Rules = append(p.Rules, rule)
	}
	// Drop a preset's guard if the base has an identical guard, so that calls are not scanned twice.
	p.Guards = slices.DeleteFunc(p.Guards, func(own lang.Rule) bool {
		return lang.IsPreset(own.ID) && slices.ContainsFunc(base.Guards, func(g lang.Rule) bool {
			g.From, g.EnforcedByBase = "", false
			return g.ID == own.ID && reflect.DeepEqual(g, own)
		})
	})
	for _, guard := range base.Guards {
		guard.From, guard.EnforcedByBase = cmp.Or(guard.From, baseName), guard.EnforcedByBase || !base.Shadow
		p.Guards = append(p.Guards, guard)
	}
	for _, source := range base.Trust {
		source.From = cmp.Or(source.From, baseName)
		p.Trust = append(p.Trust, source)
	}
	for _, output := range base.Output {
		output.EnforcedByBase = output.EnforcedByBase || !base.Shadow
		p.Output = append(p.Output, output)
	}
}
