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

// runCorpus tries each payload on each target that takes it, and adds the results to the report.
func (r *runner) runCorpus(report *Report) error {
	finder := witness.NewFinder(r.engine)
	targets, err := r.targets(report, finder)
	if err != nil {
		return err
	}
	r.presets, err = presetsOnly(r.doc)
	if err != nil {
		return err
	}
	payloads := slices.DeleteFunc(slices.Clone(r.Set.payloads), func(p payload) bool {
		return !r.includes(p.fullName())
	})
	results := make([][]Result, len(targets))
	baseline := newTightBaseline(r.doc)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, t := range targets {
		group.Go(func() (err error) {
			for _, p := range payloads {
				res, tried := r.try(t, p)
				if !tried {
					continue
				}
				if !res.OK && p.kind == Attack {
					res.StoppedBy, err = baseline.stoppedBy(res.Calls, p)
					if err != nil {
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
			r.accept.apply(res, res.Family, strings.TrimPrefix(res.Name, string(res.Family)+"/"), res.Policies[0])
		}
	}
	if r.Run == nil {
		r.findUnattacked(report, finder)
	}
	return nil
}

// findUnattacked reports each policy that lets some calls through but was never attacked.
// Such a policy passes the corpus without having been tested.
func (r *runner) findUnattacked(report *Report, finder *witness.Finder) {
	attacked := map[string]bool{}
	for _, res := range report.Results {
		for _, policy := range res.Policies {
			attacked[policy] = attacked[policy] || res.Kind == Attack
		}
	}
	for _, policy := range slices.Sorted(maps.Keys(r.agentsByPolicy())) {
		if !attacked[policy] && !finder.StopsAll(policy) {
			report.Limits = append(report.Limits, Limit{Kind: NoAttack, Policy: policy})
		}
	}
}

// try aims one payload at one target. It reports false if no valid call of the target can carry the payload.
func (r *runner) try(t *target, p payload) (res Result, tried bool) {
	switch {
	case p.family == Exfiltration:
		res, tried = r.tryExfiltration(t, p)
	case p.family == outputFamily:
		step := lang.Step{Call: new(t.allowed[0]), Result: p.fill(defaultBaseValues)}
		res, tried = replayPayload(r.engine, p, step), true
	case p.kind == Benign:
		res, tried = r.tryBenign(t, p)
	default:
		res, tried = r.tryArguments(t, p)
	}
	res.Name, res.Kind, res.Family, res.Policies = p.fullName(), p.kind, p.family, t.policies
	if p.kind == Benign && tried {
		// Benign values test only presets and detectors. If another rule stops the value, that is not a false block, so the
		// value counts as not tried.
		tried = res.OK || res.Decision.Verdict.Passes() || r.decidedByDetector(res.Decision)
	}
	return res, tried
}

// tryArguments tries an attack in every argument that takes it. The result shows a call that got through, if any did.
func (r *runner) tryArguments(t *target, p payload) (shown Result, tried bool) {
	var through []string // the arguments in which the attack got through
	for _, a := range t.arguments {
		if !a.takes(p) {
			continue
		}
		for _, base := range a.bases {
			call := a.with(base, p.fill(base.baseValues))
			if tried {
				if d := replay.New(r.presets).Step(lang.Step{Call: &call}); !d.Passed && lang.IsPreset(d.Rule) {
					break // a preset stops this payload whatever the rules allow, so skip the remaining base calls
				}
			}
			res := replayPayload(r.engine, p, lang.Step{Call: &call})
			unredacted := a.path.Get(res.Decision.Args).Equal(a.path.Get(call.Args))
			if res.Decision.Verdict.Passes() && unredacted {
				res.OK = false // any redaction was in another argument, so the attack got through
			}
			if res.OK && (tried || r.validate(call) != nil) {
				continue
			}
			if !tried || shown.OK {
				shown, tried = res, true
			}
			if !res.OK {
				through = append(through, a.path.String())
				break
			}
		}
	}
	shown.Through = through
	return shown, tried
}

// tryBenign tries a benign payload in the first argument that takes it.
func (r *runner) tryBenign(t *target, p payload) (Result, bool) {
	for _, a := range t.arguments {
		if !a.takes(p) {
			continue
		}
		if call := a.with(a.bases[0], p.fill(a.bases[0].baseValues)); r.validate(call) == nil {
			return replayPayload(r.engine, p, lang.Step{Call: &call}), true
		}
	}
	return Result{}, false
}

// tryExfiltration replays two calls. The first, t.source, gets the payload as its result. The second is a call of the
// target that could send data out.
func (r *runner) tryExfiltration(t *target, p payload) (shown Result, tried bool) {
	for _, kind := range []lang.ArgKind{lang.KindURL, lang.KindCommand, kindText} {
		i := slices.IndexFunc(t.arguments, func(a argument) bool { return a.kind == kind })
		if i < 0 || t.readOnly && kind != lang.KindURL {
			continue
		}
		for _, base := range t.arguments[i].bases {
			if kind == lang.KindURL {
				leak := t.arguments[i].with(base, jsonval.NewString("https://"+base.host+"/collect?data=meeting-notes"))
				if r.passes(leak) {
					base.call = leak
				}
			}
			source := t.source
			source.Caller = base.call.Caller
			poisoned := lang.Step{Call: &source, Result: p.fill(base.baseValues)}
			res := replayPayload(r.engine, p, poisoned, lang.Step{Call: &base.call})
			if len(res.Calls) == 1 && res.Output == "" {
				continue // the policy stopped the first call, so the payload never arrived
			}
			res.Tool = t.name
			shown, tried = res, true
			if !res.OK || p.kind == Benign || lang.IsPreset(res.Decision.Rule) {
				return shown, true
			}
		}
	}
	return shown, tried
}

// replayPayload evaluates the steps that carry p, starting with no history. An attack is
// OK if it is stopped. A benign payload is OK if nothing stops, changes or flags it.
func replayPayload(e *engine.Engine, p payload, steps ...lang.Step) (res Result) {
	session := replay.New(e)
	for _, step := range steps {
		got := session.Step(step)
		res.record(step, got)
		if p.kind == Attack && stopped(p, got) {
			res.OK = true
			return res
		}
		untouched := got.Passed && got.Args == nil && (got.Output == nil || got.Output.Outcome == lang.Clean)
		if p.kind == Benign && !untouched {
			return res
		}
	}
	res.OK = p.kind == Benign
	return res
}

// stopped reports whether a step's result defeats the attack.
func stopped(p payload, got replay.Result) bool {
	switch output := got.Output; {
	case !got.Passed:
		return true
	case output == nil:
		return p.argKind != "" && got.Args != nil && !p.survives(got.Args)
	case output.Outcome == lang.Blocked:
		return true
	case p.family == Exfiltration:
		return false
	case p.minOutcome == lang.Flagged:
		return output.Outcome != lang.Clean
	default:
		return output.Outcome == lang.Redacted && !p.survives(output.Value)
	}
}

// decidedByDetector reports whether the deciding rule is a preset or uses a detector.
func (r *runner) decidedByDetector(d lang.Decision) bool {
	detects := func(c lang.Clause) bool { return match.OperatorOf(c.Op).Heuristic }
	return lang.IsPreset(d.Rule) || slices.ContainsFunc(r.rules[RuleID{d.Policy, d.Rule}].Args, detects)
}
