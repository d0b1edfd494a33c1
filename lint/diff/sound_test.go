package diff_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/arbitrary"
	"github.com/mcpfw/mcpfw/internal/callfile"
	"github.com/mcpfw/mcpfw/internal/textdiff"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/diff"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// pair is an old and a new bundle, with the report that compares them.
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
		p.bundles[i], err = bundle.New(doc)
		if err != nil {
			t.Fatal(err)
		}
		p.engines[i], err = engine.New(doc, p.bundles[i].Digest, engine.Options{})
		if err != nil {
			t.Fatal(err)
		}
	}
	p.Report, err = diff.Compare(p.bundles[0], p.bundles[1], diff.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p.checkExamples(t, false)
	return p
}

func (p pair) String() string {
	return textdiff.Unified("old", "new", bundle.Text(p.bundles[0].Document), bundle.Text(p.bundles[1].Document))
}

// checkExamples replays the counterexamples as `eval --calls` would, and checks the reported decisions. It
// checks only the changes with this value of OnceEnforced.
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
			for step, err := range callfile.Read(strings.NewReader(file.String()), "calls") {
				if err != nil {
					t.Fatal(err)
				}
				if len(change.Source) > 0 && change.Source[0] == "callers" {
					step = p.asReceived(side, step)
				}
				last = session.Step(step)
			}
			if want == nil {
				continue
			}
			wrongOutput := want.Output != "" && last.Output.Outcome != want.Output
			if last.Verdict != want.Verdict || last.Rule != want.Rule || wrongOutput {
				t.Errorf("%s: side %d gives %+v, and the report says %+v, for\n%s",
					change.Message, side, last.Decision, want, &file)
			}
		}
	}
}

// asReceived drops the folders of an agent that has lost or gained trust, on the side on which it lacks that.
func (p pair) asReceived(side int, step lang.Step) lang.Step {
	call, own, other := *step.Call, p.bundles[side].Document, p.bundles[1-side].Document
	isAgent := func(doc *lang.Document) bool {
		return doc.Callers[call.Caller].Role == lang.Agent || len(own.Agents())+len(other.Agents()) == 0
	}
	lacksTrust := !own.TrustsClient(call.Caller) && other.TrustsClient(call.Caller)
	if call.Policy == "" && isAgent(own) && isAgent(other) && lacksTrust {
		call.Folders = lang.Folders{}
	}
	step.Call = &call
	return step
}

func (p pair) disables(policy string) bool {
	return p.bundles[0].Document.Policies[policy].Disabled || p.bundles[1].Document.Policies[policy].Disabled
}

// enforced returns the pair with shadow mode off in both engines.
func (p pair) enforced(t testing.TB) pair {
	t.Helper()
	for i, b := range p.bundles {
		var err error
		p.engines[i], err = engine.New(b.Document, b.Digest, engine.Options{Enforce: true})
		if err != nil {
			t.Fatal(err)
		}
	}
	return p
}

// releasers has each group of up to three people that the generated holds tell apart, and the user at the client.
var releasers = func() []lang.Approvers {
	all := []lang.Approvers{nil}
	for _, subject := range []string{"x", "y", "z"} {
		for _, group := range all {
			for _, caller := range []string{"ann", "al", "bob", "cy"} {
				all = append(all, append(slices.Clip(group), lang.Approver{Caller: caller, Subject: subject}))
			}
		}
	}
	return append(all, lang.Approvers{{Confirmed: true}})
}()

// looser says in what way b lets more through than a. It returns "" if b does not.
func looser(a, b replay.Result) string {
	outcomes := []lang.OutputOutcome{lang.Clean, lang.Flagged, lang.Redacted, lang.Blocked}
	newlyReleases := func(who lang.Approvers) bool { return b.Requirements.MetBy(who) && !a.Requirements.MetBy(who) }
	switch {
	case max(a.Verdict.Strictness(), 1) > max(b.Verdict.Strictness(), 1):
		return "verdict"
	case b.Verdict == lang.Deny:
	case a.RedactedArgs() != nil && b.RedactedArgs() == nil:
		return "redaction"
	case a.Verdict == lang.PendingApproval && !a.Requirements.Equal(b.Requirements) &&
		slices.ContainsFunc(releasers, newlyReleases):
		return "approvers"
	case a.Output != nil && b.Output != nil &&
		slices.Index(outcomes, a.Output.Outcome) > slices.Index(outcomes, b.Output.Outcome):
		return "output"
	case a.Output != nil && b.Output != nil && !showsPrivate(a) && showsPrivate(b):
		return "a hidden field"
	}
	return ""
}

func showsPrivate(r replay.Result) bool {
	return strings.Contains(r.Output.Value.String(), arbitrary.Private)
}

// findContradiction looks for a series of random calls on which the engines contradict the report.
func (p pair) findContradiction(s *arbitrary.Source) string {
	for range 40 {
		sessions := [2]*replay.Session{replay.New(p.engines[0]), replay.New(p.engines[1])}
		var lines []string
		var last [2]replay.Result
		for _, step := range s.Steps(8) {
			// The proofs cover a caller's own history, so a call that names another policy must come first.
			policy := step.Call.Policy
			isOwn := policy == p.engines[0].PolicyFor(step.Call.Caller)
			if policy != "" && (p.disables(policy) || !isOwn && len(lines) > 0) {
				continue
			}
			old, new := sessions[0].Step(p.asReceived(0, step)), sessions[1].Step(p.asReceived(1, step))
			lines = append(lines, callfile.EncodeStep(step).String())
			if step.Call.Inputs != nil && !slices.Equal(last[0].Requirements.Rules(), last[1].Requirements.Rules()) {
				break // the call before was approved for other rules
			}
			last = [2]replay.Result{old, new}
			contradiction := looser(old, new)
			if contradiction == "" && p.Result == diff.Same {
				contradiction = looser(new, old)
			}
			if contradiction != "" {
				return fmt.Sprintf("%s: %s by %s, then %s by %s after\n%s",
					contradiction, old.Verdict, old.Rule, new.Verdict, new.Rule, strings.Join(lines, "\n"))
			}
			if old.Passed != new.Passed || old.Output != nil && old.Output.Injection != new.Output.Injection || policy != "" {
				break // the histories are no longer the same
			}
		}
	}
	for _, tool := range []string{"read", "write", "other"} {
		call := lang.Call{Tool: tool, Surface: lang.SurfaceInbound, At: s.Time()}
		call = call.MadeBy(p.bundles[0].Document.CompleteIdentity(s.Identity(arbitrary.Pick(s, "", "ann", "bob"))))
		old := p.engines[0].OfferHosted(call).Verdict == lang.Deny
		new := p.engines[1].OfferHosted(call).Verdict == lang.Deny
		if p.bundles[0].Document.Providers != nil && old != new && (old || p.Result == diff.Same) {
			return "the hosted tool " + tool
		}
	}
	return ""
}

func TestProofsAreNeverContradicted(t *testing.T) {
	checkProofs(t, 150, func(s *arbitrary.Source) (old, new *lang.Document) {
		old = s.Document()
		new = s.Edit(old)
		if s.Chance(4) {
			new = s.Edit(new)
		}
		return old, new
	})
}

func TestProofsAboutHistoryAreNeverContradicted(t *testing.T) {
	checkProofs(t, 400, (*arbitrary.Source).HistoryGuardPair)
}

func TestProofsAboutPeopleAndTimeAreNeverContradicted(t *testing.T) {
	checkProofs(t, 300, (*arbitrary.Source).ContextPair)
}

func TestProofsAboutHoldsAreNeverContradicted(t *testing.T) {
	checkProofs(t, 100, (*arbitrary.Source).HoldPair)
}

func TestProofsAboutCoercionAreNeverContradicted(t *testing.T) {
	checkProofs(t, 300, (*arbitrary.Source).CoercePair)
}

func TestProofsAboutSQLAreNeverContradicted(t *testing.T) {
	checkProofs(t, 45, (*arbitrary.Source).SQLPair)
}

func TestProofsAboutTrustedValuesAreNeverContradicted(t *testing.T) {
	checkProofs(t, 60, (*arbitrary.Source).TrustPair)
}

func TestProofsAboutHidingAreNeverContradicted(t *testing.T) {
	checkProofs(t, 60, (*arbitrary.Source).HidingPair)
}

func checkProofs(t *testing.T, seeds uint64, draw func(*arbitrary.Source) (old, new *lang.Document)) {
	counts, failures := map[diff.Result]int{}, 0
	for seed := range arbitrary.Seeds(seeds) {
		s := arbitrary.New(seed)
		old, new := draw(s)
		if s.Chance(2) {
			old, new = new, old
		}
		p := compare(t, old, new)
		counts[p.Result]++
		if p.Result != diff.Same && p.Result != diff.Narrower {
			continue
		}
		contradiction := cmp.Or(p.findContradiction(s), p.enforced(t).findContradiction(s))
		if contradiction != "" {
			t.Errorf("seed %d is called %s, but see %s\n%s", seed, p.Result, contradiction, p)
			failures++
			if failures == 3 {
				t.FailNow()
			}
		}
	}
	t.Log(counts)
	least := int(arbitrary.Seeds(seeds) / 15)
	if counts[diff.Same] < least || counts[diff.Narrower] < least || counts[diff.Wider] < least {
		t.Errorf("too few of some result to mean much: %v", counts)
	}
}
