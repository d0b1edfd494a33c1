package corpus

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// A tool is a candidate for attacks: a pinned tool, a built-in example, or a tool that only a rule names.
type tool struct {
	name     string
	readOnly bool
	typical  bool // the tool comes from typical.json, not from a pin
	guessed  bool // only a rule names the tool, so its schema is guessed
	schema   *witness.Schema
}

// A target is a tool that can be attacked, under a group of policies that treat it the same way.
type target struct {
	tool
	policies  []string
	allowed   []lang.Call // calls that pass
	arguments []argument
	source    lang.Call // a call that passes, whose result carries the payload of an exfiltration attack
}

//go:embed typical.json
var typicalJSON string

var typicalTools = jsonval.MustParse(typicalJSON)

// tools lists the pinned tools, stand-ins from typical.json where there are no pins, and tools named only in rules.
// Read-only tools come first, so that one of them is chosen to return the poisoned results.
func (r *runner) tools() []tool {
	var all []tool
	typical := func(rename func(server, name string) string) {
		for _, m := range typicalTools.Members() {
			all = append(all, tool{name: rename(lang.SplitTool(m.Key)), typical: true, schema: objectSchema(m.Value)})
		}
	}
	for serverName, server := range r.doc.Servers {
		if server.Disabled {
			continue
		}
		for name, pin := range server.Tools {
			all = append(all, tool{
				name:     serverName + "." + name,
				readOnly: pin.ReadOnly,
				schema:   witness.NewSchema(pin.InputSchema()),
			})
		}
		if !server.Pinned && len(server.Tools) == 0 {
			typical(func(_, name string) string { return serverName + "." + name })
		}
	}
	if len(all) == 0 {
		typical(func(server, name string) string { return server + "." + name })
	}
	all = append(all, r.namedTools(all)...)
	slices.SortFunc(all, func(a, b tool) int {
		switch {
		case a.readOnly == b.readOnly:
			return strings.Compare(a.name, b.name)
		case a.readOnly:
			return -1
		}
		return 1
	})
	return all
}

// agentsByPolicy returns the policies that need testing, each with the agents that it applies to. It leaves out a
// policy that is only a base of others. The map has the key "" if some calls get no policy at all.
func (r *runner) agentsByPolicy() map[string][]string {
	agents := map[string][]string{}
	for _, name := range r.doc.Agents() {
		policy := r.engine.PolicyFor(name)
		agents[policy] = append(agents[policy], name)
	}
	if len(agents) == 0 {
		agents[r.engine.PolicyFor("")] = []string{""}
	}
	bases := map[string]bool{}
	for _, p := range r.doc.Policies {
		bases[p.Written.Extends] = true
	}
	for name, p := range r.doc.Policies {
		if agents[name] == nil && !p.Disabled && (p.Default || !bases[name]) {
			agents[name] = []string{""}
		}
	}
	return agents
}

// targets finds the allowed calls of each tool under each policy. Policies that treat a
// tool the same way share a target.
func (r *runner) targets(report *Report, finder *witness.Finder) ([]*target, error) {
	tools, agents := r.tools(), r.agentsByPolicy()
	report.Tools = len(tools)
	report.Typical = slices.ContainsFunc(tools, func(t tool) bool { return t.typical })
	var all []*target
	byFingerprint := map[fingerprint]*target{}
	for _, policy := range slices.Sorted(maps.Keys(agents)) {
		rules := scope.New(r.doc.Policies[policy])
		fingerprints, err := fingerprintRules(rules)
		if err != nil {
			return nil, fmt.Errorf("compare the rules of %s: %w", policy, err)
		}
		var source *target
		var sourceKey fingerprint
		for _, tool := range tools {
			s := search{
				runner: r, finder: finder, report: report, fingerprints: fingerprints,
				policy: policy, agents: agents[policy], tool: tool, rules: rules.For(tool.name, tool.readOnly),
			}
			key, err := s.targetFingerprint(sourceKey)
			if err != nil {
				return nil, fmt.Errorf("compare the rules for %s: %w", tool.name, err)
			}
			t, seen := byFingerprint[key]
			if !seen {
				t = s.target(source)
				if t != nil {
					all = append(all, t)
				}
				byFingerprint[key] = t
			}
			if t == nil {
				continue
			}
			t.policies = append(t.policies, policy)
			if source == nil {
				source, sourceKey = t, key
			}
		}
	}
	return all, nil
}
