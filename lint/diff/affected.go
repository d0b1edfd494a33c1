package diff

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
)

// This file narrows a comparison to the tools that an edit can affect. A tool is left out for one of two reasons:
//   - Both sides deny all its calls, because they deny by default and no other rule names it.
//   - Both sides have the same pin for it, and try the same rules on it in the same order, and whatever those rules
//     refer to (host lists, prices, callers, the pins of the tools that they count) is the same too.

// sharedEdits says what has changed outside the policies.
type sharedEdits struct {
	skills, hostLists, costs bool
	pinnedServers            bool
	// headers has a glob for the tools of each server whose headers may deny other calls.
	headers []string
	// repinned lists the tools that only one side pins, or whose schema or read-only status has changed.
	repinned []*prover.Tool
}

func (c *comparison) findSharedEdits() sharedEdits {
	old, new := c.docs[before], c.docs[after]
	sameSkill := func(a, b lang.Skill) bool { return a.Mode == b.Mode && slices.Equal(a.Tools, b.Tools) }
	edits := sharedEdits{
		skills:        !maps.EqualFunc(old.Skills, new.Skills, sameSkill),
		hostLists:     !maps.EqualFunc(old.Egress, new.Egress, slices.Equal),
		costs:         !prover.SameJSON(old.Costs, new.Costs),
		pinnedServers: !maps.EqualFunc(old.Servers, new.Servers, func(a, b lang.Server) bool { return a.Pinned == b.Pinned }),
	}
	for _, name := range sortedKeys(old.Servers, new.Servers) {
		a, b := old.Servers[name], new.Servers[name]
		if a.ExpandsHeaders != b.ExpandsHeaders || a.ExpandsHeaders && !maps.Equal(a.Headers, b.Headers) {
			edits.headers = append(edits.headers, name+".*")
		}
	}
	for _, t := range c.model.Pinned() {
		a, inOld := old.Tool(t.Name)
		b, inNew := new.Tool(t.Name)
		if inOld != inNew || old.IsReadOnly(t.Name) != new.IsReadOnly(t.Name) || !a.InputSchema().Equal(b.InputSchema()) {
			edits.repinned = append(edits.repinned, t)
		}
	}
	return edits
}

var everyTool = []string{"*"}

// affectedTools lists, in the model's order, the tools whose calls the pair's policies may decide differently.
func (p *policyPair) affectedTools() []*prover.Tool {
	m := p.model
	if p.exhaustive {
		return m.Tools
	}
	globs := p.editedGlobs()
	if globs == nil && p.edits.repinned == nil && !p.edits.pinnedServers {
		return nil
	}
	tools, others := m.PinnedMatching(globs), p.unblockedTools()
	if len(tools) > len(others) {
		tools, others = others, tools
	}
	var affected []*prover.Tool
	for _, t := range tools {
		if prover.HasTool(others, t) {
			affected = append(affected, t)
		}
	}
	for _, t := range p.edits.repinned {
		if !p.alwaysDenies(t) {
			affected = append(affected, t)
		}
	}
	if globs != nil || p.edits.pinnedServers {
		affected = append(affected, m.Unpinned())
	}
	return prover.SortTools(affected)
}

// unblockedTools lists the pinned tools of which either side may let a call through.
func (p *policyPair) unblockedTools() []*prover.Tool {
	if p.unblocked == nil {
		globs := slices.Concat(p.policy(before).UnblockedTools(), p.policy(after).UnblockedTools())
		p.unblocked = new(p.model.PinnedMatching(globs))
	}
	return *p.unblocked
}

// alwaysDenies reports whether both sides deny every call of a tool. False means "not proved".
func (p *policyPair) alwaysDenies(t *prover.Tool) bool {
	return !p.exhaustive && t.Name != "" && !prover.HasTool(p.unblockedTools(), t)
}

// editedGlobs returns globs that match every tool to which the two policies apply other rules or settings.
func (p *policyPair) editedGlobs() []string {
	old, new := p.policy(before), p.policy(after)
	if p.edits.skills || !p.sameMethods() || old.DefaultVerdict != new.DefaultVerdict {
		return everyTool
	}
	return slices.Concat(p.edits.headers, p.editedIn(old.Rules, new.Rules, false), p.editedIn(old.Guards, new.Guards, true))
}

// sameMethods reports whether both sides have a policy, with the same `methods` and shadow mode.
func (p *policyPair) sameMethods() bool {
	old, new := p.policy(before), p.policy(after)
	return !slices.Contains(p.policies[:], "") && old.Shadow == new.Shadow && slices.Equal(old.Methods, new.Methods)
}

// editedIn pairs each new rule with an equal old one, keeping their order. It returns the globs of the rules that are
// left over, and the globs that only one rule of a pair has.
func (p *policyPair) editedIn(old, new []lang.Rule, guards bool) (globs []string) {
	positions := map[string][]int{}
	for i := range old {
		key, ok := p.ruleKey(&old[i], guards)
		if ok {
			positions[key] = append(positions[key], i)
		}
	}
	next := 0 // the first old rule that is neither paired nor left over
	leaveOver := func(rules ...lang.Rule) {
		for _, r := range rules {
			globs = append(globs, r.ToolGlobs()...)
		}
	}
	for _, r := range new {
		key, ok := p.ruleKey(&r, guards)
		n, _ := slices.BinarySearch(positions[key], next)
		if !ok || n == len(positions[key]) {
			leaveOver(r)
			continue
		}
		i := positions[key][n]
		leaveOver(old[next:i]...)
		globs = append(globs, inOnlyOne(old[i].ToolGlobs(), r.ToolGlobs())...)
		next = i + 1
	}
	leaveOver(old[next:]...)
	return globs
}

func inOnlyOne(a, b []string) (only []string) {
	if slices.Equal(a, b) {
		return nil
	}
	for _, glob := range slices.Concat(a, b) {
		if !slices.Contains(a, glob) || !slices.Contains(b, glob) {
			only = append(only, glob)
		}
	}
	return only
}

// ruleKey returns a text that is equal for rules that treat alike the tools that both name. It reports false if the
// rule refers to something that has changed.
func (p *policyPair) ruleKey(r *lang.Rule, guard bool) (string, bool) {
	rest := *r
	if r.Rate == nil { // a rate counts the calls of all its tools together
		rest.Tool = nil
	}
	key, err := json.Marshal(rest, json.Deterministic(true))
	return string(key), err == nil && !p.refersToEdit(r) && !p.countsOtherCallers(r, guard) &&
		p.model.TrustsAlike(p.policies, r, guard)
}

// countsOtherCallers reports whether a rule's count for a subject takes in other callers on each side.
func (p *policyPair) countsOtherCallers(r *lang.Rule, guard bool) bool {
	old, new := p.model.Sides[before], p.model.Sides[after]
	return slices.ContainsFunc(old.CountersPerSubject(r, guard), func(id string) bool {
		return old.CountedCallers(id) != new.CountedCallers(id)
	})
}

// refersToEdit reports whether a rule's meaning depends on an edit outside its policy.
func (p *policyPair) refersToEdit(r *lang.Rule) bool {
	if r.Cap != nil && p.edits.costs || r.CountsPer(lang.PerPolicy) && !p.sameCallers {
		return true
	}
	for step, c := range r.AllConditions() {
		if p.edits.hostLists && p.namesHostList(c.Egress) {
			return true
		}
		// Whether an earlier call was counted can depend on its tool's pin, which then affects the calls of other tools.
		readsPin := c.ReadOnly != nil || c.ReadsArguments()
		counts := step != nil && readsPin || step == nil && r.Rate != nil && (readsPin || r.Rate.Sum != "" || r.Rate.By != "")
		if counts && p.namesRepinned(c) {
			return true
		}
	}
	return false
}

func (c *comparison) namesHostList(e *lang.Egress) bool {
	return e != nil && slices.ContainsFunc(slices.Concat(e.To, e.Except), func(name string) bool {
		_, inOld := c.docs[before].Egress[name]
		_, inNew := c.docs[after].Egress[name]
		return inOld || inNew
	})
}

func (c *comparison) namesRepinned(conditions *lang.Conditions) bool {
	return slices.ContainsFunc(conditions.ToolGlobs(), func(pattern string) bool {
		glob := match.NewToolGlob(pattern)
		return slices.ContainsFunc(c.edits.repinned, func(t *prover.Tool) bool { return glob.Match(t.Name) })
	})
}

// outputTools lists, in the model's order, the tools for which output settings are compared. The tools that are always
// denied and that no exception or `hide` names are all alike, so the first of them stands for the rest.
func (p *policyPair) outputTools() []*prover.Tool {
	m := p.model
	if p.exhaustive {
		return m.Tools
	}
	var excepted []string
	for _, layer := range slices.Concat(p.policy(before).Output, p.policy(after).Output) {
		for _, except := range layer.Except {
			excepted = append(excepted, except.Tool...)
		}
		for _, hide := range layer.Hide {
			excepted = append(excepted, hide.Tool...)
		}
	}
	tools := prover.SortTools(slices.Concat(p.unblockedTools(), m.PinnedMatching(excepted)))
	if i := slices.IndexFunc(m.Pinned(), func(t *prover.Tool) bool { return !prover.HasTool(tools, t) }); i >= 0 {
		tools = prover.SortTools(append(tools, m.Tools[i]))
	}
	return append(tools, m.Unpinned())
}
