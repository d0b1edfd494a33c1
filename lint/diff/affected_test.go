package diff

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/arbitrary"
	"github.com/mcpfw/mcpfw/internal/textdiff"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// findings lists what a report says, without its examples: any call that shows a change will do.
func findings(r *Report) []string {
	all := []string{fmt.Sprint(r.Result, r.Resets)}
	for _, ch := range r.Changes {
		all = append(all, fmt.Sprint(ch.Policy, " ", ch.Direction, " ", ch.Kind, " ", ch.OnceEnforced))
	}
	for _, u := range r.Undecided {
		// The solver's first answer decides which rule is blamed, and another rule makes the same doubt a second entry.
		isAlsoEnforced := slices.ContainsFunc(r.Undecided, func(other Undecided) bool {
			return !other.OnceEnforced && other.Policy == u.Policy && other.Kind == u.Kind && slices.Equal(other.Tools, u.Tools)
		})
		all = append(all, fmt.Sprint(u.Policy, " undecided ", u.Kind, " ", !isAlsoEnforced))
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func drawPair(seed uint64) [2]*lang.Document {
	s := arbitrary.New(seed)
	old := s.Document()
	new := s.Edit(old)
	switch s.IntN(6) {
	case 0:
		old, new = s.HistoryGuardPair()
	case 1, 2:
		old, new = s.SharedEditPair()
	}
	if s.Chance(2) {
		old, new = new, old
	}
	return [2]*lang.Document{old, new}
}

func textOf(docs [2]*lang.Document) string {
	return textdiff.Unified("old", "new", bundle.Text(docs[before]), bundle.Text(docs[after]))
}

func mustCompare(t *testing.T, docs [2]*lang.Document) *comparison {
	t.Helper()
	c, err := newComparison(docs, [2]string{"old", "new"}, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestSkippedToolsHaveNoDifference(t *testing.T) {
	skipped := 0
	for seed := range arbitrary.Seeds(400) {
		docs := drawPair(seed)
		for _, p := range mustCompare(t, docs).policyPairs() {
			affected := p.affectedTools()
			for _, tool := range p.model.Tools {
				if slices.Contains(affected, tool) {
					continue
				}
				skipped++
				for _, d := range directions {
					p.compareApprovalScope(tool, d)
					for _, kind := range []Kind{Verdict, Redaction, Approvers} {
						p.record(d, p.findDifferences(tool, d, kind))
					}
				}
				if len(p.Changes) > 0 || len(p.Undecided) > 0 || p.mayBeNarrower {
					t.Fatalf("seed %d: %q is skipped in %q, but has %+v\n%s", seed, tool.Name, p.policies, p.Report, textOf(docs))
				}
			}
		}
	}
	if skipped < int(arbitrary.Seeds(400)) {
		t.Errorf("only %d tools were skipped, which is too few to mean much", skipped)
	}
}

func TestACallThatNoEditAppliesToMeetsTheSameHolds(t *testing.T) {
	proved := 0
	for seed := range arbitrary.Seeds(100) {
		docs := drawPair(seed)
		for _, p := range mustCompare(t, docs).policyPairs() {
			for _, tool := range p.affectedTools() {
				m, evals := p.model, p.evaluate(tool)
				heldBy := func(side int, rule *lang.Rule) sat.Formula {
					held := sat.False
					for _, c := range evals[side].Causes {
						if isHold(c) && prover.SameJSON(c.Rule, rule) {
							held = m.Or(held, c.Applies)
						}
					}
					return held
				}
				unedited := p.editApplies(evals[before].Causes, evals[after].Causes).Not()
				for _, c := range slices.Concat(evals[before].Causes, evals[after].Causes) {
					if !isHold(c) || heldBy(before, c.Rule) == heldBy(after, c.Rule) {
						continue
					}
					proved++
					if !m.Impossible(tool, m.And(unedited, c.Applies, m.And(heldBy(before, c.Rule), heldBy(after, c.Rule)).Not())) {
						t.Fatalf("seed %d: %s may hold a call of %q on one side only\n%s", seed, c.Name, tool.Name, textOf(docs))
					}
				}
			}
		}
	}
	if proved < 20 {
		t.Errorf("only %d holds differed, which is too few to mean much", proved)
	}
}

func TestSkippingChangesNoReport(t *testing.T) {
	for seed := range arbitrary.Seeds(12) {
		docs := drawPair(seed)
		var found [2][]string
		for i := range found {
			c := mustCompare(t, docs)
			c.exhaustive = i == 1
			if err := c.compare(); err != nil {
				t.Fatal(err)
			}
			c.conclude()
			found[i] = findings(&c.Report)
		}
		if !slices.Equal(found[0], found[1]) {
			t.Errorf("seed %d: got %q, and without skipping %q\n%s", seed, found[0], found[1], textOf(docs))
		}
	}
}
