package diff_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/arbitrary"
	"github.com/mcpfw/mcpfw/internal/textdiff"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/diff"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

type pair struct {
	bundles [2]*bundle.Bundle
	engines [2]*engine.Engine
	*diff.Report
}

func compare(t testing.TB, old, new *lang.Document) pair {
	t.Helper()
	var p pair
	var err error
	for i, doc := range []*lang.Document{old, new} {
		if p.bundles[i], err = bundle.New(doc); err != nil {
			t.Fatal(err)
		}
		if p.engines[i], err = engine.New(doc, p.bundles[i].Digest, engine.Options{}); err != nil {
			t.Fatal(err)
		}
	}
	if p.Report, err = diff.Compare(p.bundles[0], p.bundles[1]); err != nil {
		t.Fatal(err)
	}
	p.checkExamples(t, false)
	return p
}

func (p pair) String() string {
	return textdiff.Unified("old", "new", bundle.Text(p.bundles[0].Document), bundle.Text(p.bundles[1].Document))
}

// checkExamples replays the calls of each change that shows now, or else once enforced, as `eval --calls` would.
func (p pair) checkExamples(t testing.TB, onceEnforced bool) {
	t.Helper()
	for _, change := range p.Changes {
		if change.OnceEnforced != onceEnforced {
			continue
		}
		var file strings.Builder
		for _, call := range change.Calls {
			file.WriteString(call.String() + "\n")
		}
		for side, want := range []*diff.Decision{change.Old, change.New} {
			var last replay.Result
			session := replay.New(p.engines[side])
			for step, err := range replay.ReadCalls(strings.NewReader(file.String()), "calls") {
				if err != nil {
					t.Fatal(err)
				}
				last = session.Step(step)
			}
			if want != nil && (last.Verdict != want.Verdict || last.Rule != want.Rule || want.Output != "" && last.Output.Outcome != want.Output) {
				t.Errorf("%s: side %d gives %+v, and the report says %+v, for\n%s", change.Message, side, last.Decision, want, &file)
			}
		}
	}
}

func (p pair) disables(policy string) bool {
	return p.bundles[0].Document.Policies[policy].Disabled || p.bundles[1].Document.Policies[policy].Disabled
}

// enforced is the pair with nothing in shadow.
func (p pair) enforced(t testing.TB) pair {
	t.Helper()
	for i, b := range p.bundles {
		var err error
		if p.engines[i], err = engine.New(b.Document, b.Digest, engine.Options{Enforce: true}); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func approves(r replay.Result, who string) bool {
	return !slices.ContainsFunc(r.Approvers, func(globs []string) bool {
		return !slices.ContainsFunc(globs, func(glob string) bool { return match.NewGlob(glob).Match(who) })
	})
}

// looser says in what way b lets more through than a, or "".
func looser(a, b replay.Result) string {
	outcomes := []lang.OutputOutcome{lang.Clean, lang.Flagged, lang.Redacted, lang.Blocked}
	switch {
	case max(a.Verdict.Strictness(), 1) > max(b.Verdict.Strictness(), 1):
		return "verdict"
	case b.Verdict == lang.Deny:
	case a.Args != nil && b.Args == nil:
		return "redaction"
	case a.Verdict == lang.PendingApproval && slices.ContainsFunc([]string{"ann", "al", "bob", "cy"}, func(who string) bool { return approves(b, who) && !approves(a, who) }):
		return "approvers"
	case a.Output != nil && b.Output != nil && slices.Index(outcomes, a.Output.Outcome) > slices.Index(outcomes, b.Output.Outcome):
		return "output"
	}
	return ""
}

// contradict looks for a series of calls on which the engines break what the report claims.
func (p pair) contradict(s *arbitrary.Source) string {
	for range 40 {
		sessions := [2]*replay.Session{replay.New(p.engines[0]), replay.New(p.engines[1])}
		var lines []string
		var last [2]replay.Result
		for _, step := range s.Steps(8) {
			if policy := step.Call.Policy; policy != "" && (p.disables(policy) || policy != p.engines[0].PolicyFor(step.Call.Caller) && len(lines) > 0) {
				continue // the proofs are about callers; a named policy is only compared afresh
			}
			old, new := sessions[0].Step(step), sessions[1].Step(step)
			lines = append(lines, replay.Line(step).String())
			if step.Call.Inputs != nil && !slices.Equal(last[0].Holders, last[1].Holders) {
				break // the call before was approved for other rules
			}
			last = [2]replay.Result{old, new}
			fault := looser(old, new)
			if fault == "" && p.Result == diff.Same {
				fault = looser(new, old)
			}
			if fault != "" {
				return fault + ": " + string(old.Verdict) + " by " + old.Rule + ", then " + string(new.Verdict) + " by " + new.Rule + " after\n" + strings.Join(lines, "\n")
			}
			if old.Passed != new.Passed || old.Output != nil && old.Output.Injection != new.Output.Injection || step.Call.Policy != "" {
				break // the histories are no longer the same
			}
		}
	}
	for _, tool := range []string{"read", "write", "other"} {
		call := lang.Call{Tool: tool, Surface: lang.SurfaceInbound, Caller: arbitrary.Pick(s, "", "ann", "bob")}
		old, new := p.engines[0].OfferHosted(call).Verdict == lang.Deny, p.engines[1].OfferHosted(call).Verdict == lang.Deny
		if p.bundles[0].Document.Providers != nil && old != new && (old || p.Result == diff.Same) {
			return "the hosted tool " + tool
		}
	}
	return ""
}

func TestProofsAreNeverContradicted(t *testing.T) {
	checkProofs(t, func(s *arbitrary.Source) (old, new *lang.Document) {
		old = s.Document()
		if new = s.Edit(old); s.Chance(4) {
			new = s.Edit(new)
		}
		return old, new
	})
}

func TestProofsAboutHistoryAreNeverContradicted(t *testing.T) {
	checkProofs(t, (*arbitrary.Source).Histories)
}

func checkProofs(t *testing.T, draw func(*arbitrary.Source) (old, new *lang.Document)) {
	counts, failures := map[diff.Result]int{}, 0
	for seed := range arbitrary.Seeds(150) {
		s := arbitrary.New(seed)
		old, new := draw(s)
		if s.Chance(2) {
			old, new = new, old
		}
		p := compare(t, old, new)
		if counts[p.Result]++; p.Result != diff.Same && p.Result != diff.Narrower {
			continue
		}
		if fault := cmp.Or(p.contradict(s), p.enforced(t).contradict(s)); fault != "" {
			t.Errorf("seed %d is called %s, but see %s\n%s", seed, p.Result, fault, p)
			if failures++; failures == 3 {
				t.FailNow()
			}
		}
	}
	t.Log(counts)
	if least := int(arbitrary.Seeds(10)); counts[diff.Same] < least || counts[diff.Narrower] < least || counts[diff.Wider] < least {
		t.Errorf("too few of some result to mean much: %v", counts)
	}
}
