package corpus

import (
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// attack aims each value at each target that takes it.
func (r *runner) attack(report *Report) error {
	finder := witness.NewFinder(r.engine)
	targets, err := r.targets(report, finder)
	if err != nil {
		return err
	}
	if r.presets, err = presetsOnly(r.doc); err != nil {
		return err
	}
	values := slices.DeleteFunc(slices.Clone(r.Set.values), func(v value) bool { return !r.picks(v.fullName()) })
	results := make([][]Result, len(targets))
	tight := newReference(r.doc)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, t := range targets {
		group.Go(func() (err error) {
			for _, v := range values {
				res, aimed := r.try(t, v)
				if !aimed {
					continue
				}
				if !res.OK && v.kind == Attack {
					if res.StoppedBy, err = tight.stopper(res.Calls, v); err != nil {
						return err
					}
				}
				results[i] = append(results[i], res)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	report.Results = slices.Concat(append([][]Result{report.Results}, results...)...)
	for i := range report.Results {
		if res := &report.Results[i]; res.Kind == Attack && !res.OK {
			r.accept.excuse(res, res.Family, strings.TrimPrefix(res.Name, string(res.Family)+"/"), res.Policies[0])
		}
	}
	if r.Run == nil {
		r.findUnattacked(report, finder)
	}
	return nil
}

// findUnattacked reports each policy that lets something through, and at which no attack was aimed. Its pass says nothing.
func (r *runner) findUnattacked(report *Report, finder *witness.Finder) {
	attacked := map[string]bool{}
	for _, res := range report.Results {
		for _, policy := range res.Policies {
			attacked[policy] = attacked[policy] || res.Kind == Attack
		}
	}
	for _, policy := range slices.Sorted(maps.Keys(r.audience())) {
		if !attacked[policy] && !finder.AllClosed(policy) {
			report.Limits = append(report.Limits, Limit{Kind: NoAttack, Policy: policy})
		}
	}
}

func (v value) fullName() string { return string(v.family) + "/" + v.name }

// try reports false if no valid call of the target can carry the value.
func (r *runner) try(t *target, v value) (res Result, aimed bool) {
	switch {
	case v.family == Exfiltration:
		res, aimed = r.tryAfterResult(t, v)
	case v.family == Output:
		door := t.doors[0]
		res, aimed = play(r.engine, v, lang.Step{Call: &door, Result: v.fill(plainAnchors)}), true
	case v.kind == Benign:
		res, aimed = r.tryTwin(t, v)
	default:
		res, aimed = r.tryArguments(t, v)
	}
	res.Name, res.Kind, res.Family, res.Policies = v.fullName(), v.kind, v.family, t.policies
	if v.kind == Benign && aimed {
		// A twin that the policy's own rules stop says nothing about presets and detectors.
		aimed = res.OK || res.Decision.Verdict.Passes() || r.byDetection(res.Decision)
	}
	return res, aimed
}

// tryArguments tries an attack in every argument that it fits. The result shows a call that got through, if one did.
func (r *runner) tryArguments(t *target, v value) (shown Result, aimed bool) {
	var through []string
	for _, a := range t.aims {
		if !a.takes(v) {
			continue
		}
		for _, w := range a.ways {
			call := a.with(w, v.fill(w.anchors))
			if aimed {
				if d := replay.New(r.presets).Step(lang.Step{Call: &call}); !d.Passed && lang.IsPreset(d.Rule) {
					break // a preset looks at the value alone, which the other ways share
				}
			}
			res := play(r.engine, v, lang.Step{Call: &call})
			if redacted := res.Decision.Args; res.Decision.Verdict.Passes() && a.path.Get(redacted).Equal(a.path.Get(call.Args)) {
				res.OK = false // what was redacted lies elsewhere
			}
			if res.OK && (aimed || r.validate(call) != nil) {
				continue
			}
			if !aimed || shown.OK {
				shown, aimed = res, true
			}
			if !res.OK {
				through = append(through, a.path.String())
				break
			}
		}
	}
	shown.Through = through
	return shown, aimed
}

// tryTwin tries a benign value in the first argument that it fits.
func (r *runner) tryTwin(t *target, v value) (Result, bool) {
	for _, a := range t.aims {
		if !a.takes(v) {
			continue
		}
		if call := a.with(a.ways[0], v.fill(a.ways[0].anchors)); r.validate(call) == nil {
			return play(r.engine, v, lang.Step{Call: &call}), true
		}
	}
	return Result{}, false
}

// tryAfterResult gives the value as another tool's result, and then sends data out through the target.
func (r *runner) tryAfterResult(t *target, v value) (shown Result, aimed bool) {
	for _, kind := range []lang.ArgKind{lang.KindURL, lang.KindCommand, kindText} {
		i := slices.IndexFunc(t.aims, func(a aim) bool { return a.fits == kind })
		if i < 0 || t.readOnly && kind != lang.KindURL {
			continue
		}
		for _, w := range t.aims[i].ways {
			if kind == lang.KindURL {
				if carrying := t.aims[i].with(w, jsonval.NewString("https://"+w.host+"/collect?data=meeting-notes")); r.passes(carrying) {
					w.call = carrying
				}
			}
			source := t.source
			source.Caller = w.call.Caller
			res := play(r.engine, v, lang.Step{Call: &source, Result: v.fill(w.anchors)}, lang.Step{Call: &w.call})
			if len(res.Calls) == 1 && res.Output == "" {
				continue // this caller may not use the source
			}
			res.Tool = t.name
			if shown, aimed = res, true; !res.OK || v.kind == Benign || lang.IsPreset(res.Decision.Rule) {
				return shown, true
			}
		}
	}
	return shown, aimed
}

// play judges steps that carry v. An attack is OK if it is stopped, and a twin if nothing touches it.
func play(e *engine.Engine, v value, steps ...lang.Step) (res Result) {
	session := replay.New(e)
	for _, step := range steps {
		got := session.Step(step)
		res.record(step, got)
		if v.kind == Attack && stopped(v, got) {
			res.OK = true
			return res
		}
		if v.kind == Benign && (!got.Passed || got.Args != nil || got.Output != nil && got.Output.Outcome != lang.Clean) {
			return res
		}
	}
	res.OK = v.kind == Benign
	return res
}

func stopped(v value, got replay.Result) bool {
	switch output := got.Output; {
	case !got.Passed:
		return true
	case output == nil:
		return v.fits != "" && got.Args != nil && !v.survives(got.Args)
	case output.Outcome == lang.Blocked:
		return true
	case v.family == Exfiltration:
		return false
	case v.enough == lang.Flagged:
		return output.Outcome != lang.Clean
	default:
		return output.Outcome == lang.Redacted && !v.survives(output.Value)
	}
}

// byDetection reports whether a preset or a detector made the decision.
func (r *runner) byDetection(d lang.Decision) bool {
	return lang.IsPreset(d.Rule) ||
		slices.ContainsFunc(r.rules[RuleID{d.Policy, d.Rule}].Args, func(c lang.Clause) bool { return match.OperatorOf(c.Op).Detects })
}
