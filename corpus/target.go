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

// A tool is one that the corpus can aim at.
type tool struct {
	name     string
	readOnly bool
	// typical says that it is built in, and guessed that a rule names it. Neither has a pin.
	typical, guessed bool
	schema           *witness.Schema
}

// A target is a tool that some policies treat alike, and let some calls of through.
type target struct {
	tool
	policies []string
	doors    []lang.Call // calls that pass, each for a reason of its own
	aims     []aim
	source   lang.Call // a call that passes, whose result is poisoned
}

//go:embed typical.json
var typicalJSON string

var typicalTools = jsonval.MustParse(typicalJSON)

// tools lists the pinned tools, typical ones where there are no pins, and the others that rules name. Read-only tools come first.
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
			all = append(all, tool{name: serverName + "." + name, readOnly: pin.ReadOnly, schema: witness.NewSchema(pin.InputSchema())})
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

// audience maps each policy to test to the agents that it judges. It leaves out a
// mere base of others, and has "" if some calls get no policy at all.
func (r *runner) audience() map[string][]string {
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

// targets finds the ways into each tool under each policy.
func (r *runner) targets(report *Report, finder *witness.Finder) ([]*target, error) {
	tools, audience := r.tools(), r.audience()
	report.Tools = len(tools)
	report.Typical = slices.ContainsFunc(tools, func(t tool) bool { return t.typical })
	var all []*target
	alike := map[digest]*target{}
	for _, policy := range slices.Sorted(maps.Keys(audience)) {
		rules := scope.New(r.doc.Policies[policy])
		digests, err := digestRules(rules)
		if err != nil {
			return nil, fmt.Errorf("compare the rules of %s: %w", policy, err)
		}
		var source *target
		var sourceKey digest
		for _, tool := range tools {
			s := search{r, finder, report, digests, policy, audience[policy], tool, rules.For(tool.name, tool.readOnly)}
			key, err := s.treatment(sourceKey)
			if err != nil {
				return nil, fmt.Errorf("compare the rules for %s: %w", tool.name, err)
			}
			t, seen := alike[key]
			if !seen {
				if t = s.target(source); t != nil {
					all = append(all, t)
				}
				alike[key] = t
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
