package diff

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// This file compares the calls of agents whose reported folders count on only one side. Either edit may be wider: folders
// give values to a permission's placeholders, and show a restriction where a relative path leads.
//
// The rest of the comparison gives both sides the same folders. So it is enough to compare the new policy with itself,
// with and without them.

// A foldersEdit is a group of agents with the same new policy, whose folders are ignored on the same side.
type foldersEdit struct {
	policy   string
	ignoring int
}

func (c *comparison) compareTrustedClients() {
	old, new := c.docs[before], c.docs[after]
	agents := slices.DeleteFunc(new.Agents(), func(name string) bool { return old.Callers[name].Role != lang.Agent })
	if len(old.Agents())+len(new.Agents()) == 0 {
		agents = []string{""}
	}
	var edits []foldersEdit
	callers := map[foldersEdit][]string{}
	for _, name := range agents {
		if old.TrustsClient(name) == new.TrustsClient(name) {
			continue
		}
		edit := foldersEdit{new.PolicyFor(name), before}
		if old.TrustsClient(name) {
			edit.ignoring = after
		}
		if callers[edit] == nil {
			edits = append(edits, edit)
		}
		callers[edit] = append(callers[edit], name)
	}
	for _, edit := range edits {
		c.compareFoldersEdit(edit, callers[edit])
	}
}

func (c *comparison) compareFoldersEdit(edit foldersEdit, callers []string) {
	source, who := []string{"callers"}, "agents"
	if callers[0] != "" {
		source, who = []string{"callers", callers[0], "trusted_client"}, quoteNames(callers)
	}
	summary := fmt.Sprintf("the cwd, home and project of %s now count", who)
	if edit.ignoring == after {
		summary = fmt.Sprintf("the cwd, home and project of %s are now ignored", who)
	}
	p := c.newFoldersPair(c.docs[after], edit, callers)
	for _, d := range directions {
		found, possible := p.findFoldersDifference(d)
		if !possible && c.docs[after].HasShadow() {
			_, possible = c.newFoldersPair(c.docs[after].WithoutShadow(nil), edit, callers).findFoldersDifference(d)
		}
		switch {
		case found != nil:
			found.blame = blame{summary: summary, source: source}
			c.Changes = append(c.Changes, p.explain(d, *found))
		case possible && d.result == Narrower:
			c.mayBeNarrower = true
		case possible:
			c.addUndecided(Caller, source,
				"%s: no call was found that now gets further, and no proof that there is none", summary)
		}
	}
}

// newFoldersPair models a document with and without folders. Its examples are replayed in the real old and new engines.
func (c *comparison) newFoldersPair(doc *lang.Document, edit foldersEdit, callers []string) *policyPair {
	m := c.newModel(doc, doc)
	m.Sides[edit.ignoring].IgnoresFolders = true
	own := &comparison{docs: [2]*lang.Document{doc, doc}, engines: c.engines, model: m}
	own.ignoresFolders[edit.ignoring] = true
	p := &policyPair{
		comparison: own, policies: [2]string{edit.policy, edit.policy}, callers: m.Caller(callers...),
		evaluations: map[*prover.Tool]*[2]*prover.Evaluation{},
	}
	if callers[0] == "" {
		p.callers = sat.True
	}
	p.earlier = prover.NewEarlierCalls(p.passes)
	return p
}

// findFoldersDifference returns an example, or else reports whether there may be one.
func (p *policyPair) findFoldersDifference(d direction) (found *difference, possible bool) {
	for _, t := range append(slices.Clip(p.unblockedTools()), p.model.Unpinned()) {
		evals := p.evaluate(t)
		for _, kind := range []Kind{Verdict, Redaction, Approvers} {
			found = &difference{tool: t, kind: kind}
			answer, _ := p.findExample(found, d, p.looserCalls(kind, evals[d.strict], evals[d.loose]))
			if answer == sat.Found {
				return found, true
			}
			possible = possible || answer == sat.GaveUp
		}
		possible = possible || p.mayReleaseFollowUp(t, d)
	}
	// Other callers' verdicts depend on which of these callers' calls are counted.
	for r, guard := range p.policy(after).AllRules() {
		countsOthers := r.CountsPer(lang.PerPolicy) || p.model.Sides[after].CountersPerSubject(r, guard) != nil
		for _, c := range r.AllConditions() {
			possible = possible || countsOthers && slices.ContainsFunc(c.Args, clause.ReadsFolders)
		}
	}
	return nil, possible
}

// mayReleaseFollowUp reports whether a hold may test a follow-up request's inputs on the strict side and not on the loose.
func (p *policyPair) mayReleaseFollowUp(t *prover.Tool, d direction) bool {
	m, evals := p.model, p.evaluate(t)
	mayMissValues := func(c lang.Clause) bool {
		gains, loses := clause.EffectOfFolders(c, false)
		return p.ignoresFolders[d.loose] && gains || p.ignoresFolders[d.strict] && loses
	}
	return slices.ContainsFunc(holdsOf(evals[d.strict]), func(hold prover.Cause) bool {
		for _, c := range hold.Rule.AllConditions() {
			if slices.ContainsFunc(c.Args, mayMissValues) {
				return !m.Impossible(t, m.And(p.callers, p.passes(t), evals[d.loose].HoldOrDeny, hold.Applies))
			}
		}
		return false
	})
}

// step decides a step on one side.
func (c *comparison) step(session *replay.Session, side int, step lang.Step) replay.Result {
	if c.ignoresFolders[side] {
		call := *step.Call
		call.Folders = lang.Folders{}
		step.Call = &call
	}
	return session.Step(step)
}
