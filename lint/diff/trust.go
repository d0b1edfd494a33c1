package diff

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
)

// The proofs compare what each side's entries of `trust` vouch for, given the same results. This file has the two edits
// after which less is trusted although the entries would allow more. That is narrower, unless some rule is stricter with a
// trusted value.

// findTrustReset finds an edit of the entries, since stored trust is kept under the entries that gave it.
func (p *policyPair) findTrustReset() {
	old, new := p.engines[before].TrustIDs(p.policies[before]), p.engines[after].TrustIDs(p.policies[after])
	isNew := func(id string) bool { return !slices.Contains(old, id) }
	rules := p.rulesOnTrust()
	if old == nil || rules == nil || !slices.ContainsFunc(new, isNew) {
		return
	}
	p.addNote(fmt.Sprintf("`trust` has changed, so a reload makes policy %q forget trusted values "+
		"until a prompt or a result vouches for them again", p.name()))
	if p.lessTrustMayBeWider(prover.NoTrust) {
		for _, id := range rules {
			p.Resets = append(p.Resets, p.name()+"/"+id)
		}
	}
}

// compareVouchingResults is for stricter `output`: what is blocked, redacted or hidden vouches for nothing.
func (p *policyPair) compareVouchingResults() {
	isStricter := func(ch Change) bool { return ch.Policy == p.name() && ch.Kind == Output && ch.Direction == Narrower }
	rules := p.rulesOnTrust()
	if rules != nil && (p.mayVouchLess || slices.ContainsFunc(p.Changes, isStricter)) &&
		p.lessTrustMayBeWider(prover.LessTrust) {
		p.Undecided = append(p.Undecided, Undecided{
			Policy: p.name(), Kind: Output, Rules: rules, Source: p.source("output"),
			Message: "`output` now keeps more values from being trusted, and a rule may be stricter with a trusted value",
		})
	}
}

// rulesOnTrust lists the new policy's rules that ask for trust.
func (p *policyPair) rulesOnTrust() (ids []string) {
	for r := range p.policy(after).AllRules() {
		if prover.ReadsTrust(r) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// lessTrustMayBeWider compares the new policy with itself, when it trusts less.
func (p *policyPair) lessTrustMayBeWider(bound prover.TrustBound) bool {
	doc, name := p.docs[after], p.policies[after]
	m := p.newModel(doc, doc)
	m.Sides[after].Trust = bound
	own := &policyPair{comparison: &comparison{docs: [2]*lang.Document{doc, doc}, model: m}}
	var globs []string
	for r := range p.policy(after).AllRules() {
		if prover.ReadsTrust(r) {
			globs = append(globs, r.ToolGlobs()...)
		}
	}
	return slices.ContainsFunc(append(m.PinnedMatching(globs), m.Unpinned()), func(t *prover.Tool) bool {
		full, less := m.Sides[before].Evaluate(t, name), m.Sides[after].Evaluate(t, name)
		return slices.ContainsFunc([]Kind{Verdict, Redaction, Approvers}, func(kind Kind) bool {
			return !m.Impossible(t, own.looserCalls(kind, full, less))
		})
	})
}

// blameTrust describes why the rules of one name go by other trusted values on each side. It reports false if they do not.
func (p *policyPair) blameTrust(b *blame, cause prover.Cause) bool {
	if cause.Rule == nil || p.model.TrustsAlike(p.policies, cause.Rule, cause.Guard) {
		return false
	}
	owner := func(side int) string { return prover.TrustOwner(p.policies[side], cause.Rule, cause.Guard) }
	old, new := p.docs[before].Policies[owner(before)], p.docs[after].Policies[owner(after)]
	who := describeCause(cause.Name)
	b.summary, b.source = "the `trust` that "+who+" goes by has changed", []string{"policies", owner(after), "trust"}
	if !prover.SameJSON(old.Trust, new.Trust) {
		return true
	}
	b.summary = "the tools that count as read-only for `trust` have changed, and with them the values that " + who + " trusts"
	var flipped []string
	for _, t := range p.edits.repinned {
		if p.docs[before].IsReadOnly(t.Name) != p.docs[after].IsReadOnly(t.Name) && t.BuiltIn == nil {
			flipped = append(flipped, t.Name)
		}
	}
	if flipped != nil {
		b.summary = p.describeReadOnlyChange(flipped) + ", which changes the values that " + who + " trusts"
		b.source, b.readOnlyChanged = pinSource(flipped[0]), flipped
	}
	return true
}
