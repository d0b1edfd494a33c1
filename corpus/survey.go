package corpus

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/corpus/destination"
	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/corpus/internal/situation"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// A survey finds the targets in a document. Policies that treat a tool the same way share a target.
type survey struct {
	*runner
	finder *witness.Finder
	report *Report
	*whole
	samplers     map[string]*witness.Schema        // by tool
	destinations map[string][]destination.Argument // by tool
	found        map[fingerprint]*target           // nil if no call gets through

	// These are set only in a [Part].
	partPolicies []*policySearch
	partTools    []tool
}

// A source is a call of the first tool that a policy lets through. Its result carries the exfiltration payloads.
type source struct {
	call lang.Call
	key  fingerprint // of that tool's target
}

// whole is what all surveys of one document share.
type whole struct {
	catalog
	policies map[string]lang.Policy
	agents   map[string][]string // by policy
	sources  map[string]source   // by policy
	groups   map[string][][]tool // by policy: the candidates for its helpers
}

func (r *runner) newWhole() *whole {
	return &whole{newCatalog(r.tools()), r.doc.Policies, agentsByPolicy(r.doc), map[string]source{}, map[string][][]tool{}}
}

func (w *whole) helperGroups(policy string) [][]tool {
	if _, known := w.groups[policy]; !known {
		w.groups[policy] = w.catalog.helperGroups(w.policies[policy])
	}
	return w.groups[policy]
}

// A catalog has the tools of a document.
type catalog struct {
	tools []tool
	names *match.ToolSet
}

func newCatalog(tools []tool) catalog {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.name
	}
	return catalog{tools, match.NewToolSet(names)}
}

// reachable returns the tools that the policy may let through.
func (c catalog) reachable(p lang.Policy) (tools []tool) {
	for _, i := range c.names.Matching(unblockedTools(p)...) {
		tools = append(tools, c.tools[i])
	}
	return tools
}

func (r *runner) newSurvey(report *Report, w *whole) *survey {
	return &survey{
		runner: r, finder: witness.NewFinder(r.engine), report: report, whole: w,
		samplers: map[string]*witness.Schema{}, found: map[fingerprint]*target{},
		destinations: map[string][]destination.Argument{},
	}
}

// A policySearch is what the searches under one policy share.
type policySearch struct {
	policy       string
	index        *scope.Index
	fingerprints map[*scope.Rule]ruleFingerprints
	settings     fingerprint
	helpers      *helpers // nil until a target needs them
}

func (s *survey) newPolicySearch(name string) *policySearch {
	policy := s.doc.Policies[name]
	rules := scope.New(policy)
	return &policySearch{name, scope.NewIndex(rules), fingerprintRules(rules), fingerprintSettings(policy), nil}
}

// unblockedTools returns globs that match every tool that can be attacked under a policy, once it is enforced.
func unblockedTools(p lang.Policy) []string {
	p.Shadow = false
	return p.UnblockedTools()
}

// targets returns the targets of every policy, a policy at a time.
func (s *survey) targets() (all []*target) {
	for _, policy := range slices.Sorted(maps.Keys(s.agents)) {
		p := s.newPolicySearch(policy)
		for _, t := range s.reachable(s.doc.Policies[policy]) {
			all = s.appendTarget(all, p, t)
		}
	}
	return all
}

// targetsOf returns the targets of one tool, under the survey's policies.
func (s *survey) targetsOf(name string) (all []*target) {
	clear(s.found)
	if i := slices.IndexFunc(s.partTools, func(t tool) bool { return t.name == name }); i >= 0 {
		for _, p := range s.partPolicies {
			all = s.appendTarget(all, p, s.partTools[i])
		}
	}
	return all
}

func (s *survey) newSearch(p *policySearch, tool tool) search {
	rules := p.index.For(tool.name, tool.readOnly)
	return search{survey: s, policySearch: p, tool: tool, rules: rules, chooser: situation.New(s.doc, rules, tool.name)}
}

func (s *survey) schemaOf(t tool) *witness.Schema {
	if s.samplers[t.name] == nil {
		s.samplers[t.name] = witness.NewSchema(t.inputSchema)
	}
	return s.samplers[t.name]
}

// appendTarget adds a policy to the target that it has in a tool, if any. It appends that target to the list if it is new.
func (s *survey) appendTarget(all []*target, p *policySearch, tool tool) []*target {
	search, h := s.newSearch(p, tool), noHelpers
	from, hasSource := s.sources[p.policy]
	key := search.targetFingerprint(from.key)
	if search.anyRule(readsTrust) || search.anyRule(hasOwnSequence) && len(s.destinationsOf(tool)) > 0 {
		h = s.findHelpers(p)
		key = fingerprintOf([]fingerprint{key, h.key})
	}
	t, seen := s.found[key]
	if !seen {
		search.schema = s.schemaOf(tool)
		t = search.target(from.call, h)
		s.found[key] = t
	}
	if t == nil {
		return all
	}
	t.policies = append(t.policies, p.policy)
	if !hasSource {
		s.sources[p.policy] = source{t.allowed[0], key}
	}
	if seen {
		return all
	}
	return append(all, t)
}
