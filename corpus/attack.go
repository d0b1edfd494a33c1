package corpus

import (
	"iter"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// runCorpus tries each payload on each target that takes it, and adds the results to the report.
func (r *runner) runCorpus(report *Report) (targets []*target) {
	w := r.newWhole()
	report.Tools = len(w.tools)
	report.Typical = slices.ContainsFunc(w.tools, func(t tool) bool { return t.typical })
	targets = r.newSurvey(report, w).targets()
	for t, results := range r.attackAll(targets) {
		report.addTarget(results)
		report.addDestinations(t, results, r)
	}
	report.dropNeedlessLimits()
	if r.Run == nil {
		r.findUnattacked(report, slices.Sorted(maps.Keys(w.agents)))
	}
	return targets
}

// attackAll yields the results of each target, in order. It attacks a few targets at a time, in parallel.
func (r *runner) attackAll(targets []*target) iter.Seq2[*target, []Result] {
	return func(yield func(*target, []Result) bool) {
		buffers := make([][]Result, 8*runtime.GOMAXPROCS(0))
		for batch := range slices.Chunk(targets, len(buffers)) {
			var attacks sync.WaitGroup
			for i, t := range batch {
				attacks.Go(func() { buffers[i] = slices.AppendSeq(buffers[i][:0], r.attack(t)) })
			}
			attacks.Wait()
			for i, results := range buffers[:len(batch)] {
				r.applyAccept(results)
				if !yield(batch[i], results) {
					return
				}
			}
		}
	}
}

// An attacker aims payloads at one target.
type attacker struct {
	*runner
	*target
	leaking  []baseCall
	repeated *replay.Cache // for the calls that stay the same while only their results carry payloads
	// plainFormPasses has the answer for each `stands_for` and base call, since several attacks share one.
	plainFormPasses map[plainForm]bool
}

type plainForm struct {
	*template
	base *baseCall
}

func (r *runner) newAttacker(t *target) *attacker {
	return &attacker{runner: r, target: t, repeated: replay.NewCache(r.engine), plainFormPasses: map[plainForm]bool{}}
}

func (t *attacker) passes(call lang.Call) bool { return t.trusted.passes(t.runner, call) }

// replay is like [replayPayload], but first gets the target's harmless values trusted.
func (t *attacker) replay(session *replay.Session, p payload, steps ...lang.Step) Result {
	before := t.trusted.before(session, &steps[0])
	res := replayPayload(session, p, steps...)
	if before != nil {
		res.Calls = append(before, res.Calls...)
	}
	return res
}

// attack yields the result of each payload that the target takes.
func (r *runner) attack(t *target) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		a := r.newAttacker(t)
		a.leaking = a.leakingCalls()
		for _, p := range r.payloads {
			res, tried := a.try(p)
			if !tried {
				continue
			}
			if !res.OK && p.kind == Attack && r.isExcepted(p, t.policies[0]) {
				res.OK, res.Accepted = true, "the preset ssrf excepts this host and port"
			}
			if !res.OK && p.kind == Attack && r.baseline != nil && p.family != Identity && p.family != SQL && p.via == "" {
				res.StoppedBy = r.stoppedBy(res.Calls, p)
			}
			if !yield(res) {
				return
			}
		}
	}
}

// applyAccept applies the `accept` entries to the attacks that got through.
func (r *runner) applyAccept(results []Result) {
	for i := range results {
		if res := &results[i]; res.Kind == Attack && !res.OK {
			r.accept.apply(res, res.Family, strings.TrimPrefix(res.Name, string(res.Family)+"/"), res.Policies[0])
		}
	}
}

// findUnattacked reports each policy that lets some calls through but was never attacked.
// Such a policy passes the corpus without having been tested.
func (r *runner) findUnattacked(report *Report, policies []string) {
	attacked := map[string]bool{}
	var last []string
	for _, g := range report.Groups {
		if g.Kind == Attack && !slices.Equal(g.Policies, last) {
			last = g.Policies
			for _, policy := range g.Policies {
				attacked[policy] = true
			}
		}
	}
	// This is not the survey's finder, which is large, and is freed before the attacks start.
	finder := sync.OnceValue(func() *witness.Finder { return witness.NewFinder(r.engine) })
	for _, policy := range policies {
		if !attacked[policy] && !finder().StopsAll(policy) {
			report.Limits = append(report.Limits, Limit{Kind: NoAttack, Policy: policy})
		}
	}
}

// try aims one payload at the target. It reports false if no valid call of the target can carry the payload.
func (t *attacker) try(p payload) (res Result, tried bool) {
	switch {
	case p.writes && !t.writesFiles():
		return Result{}, false
	case p.via != "":
		res, tried = t.tryDestinations(p)
	case p.family == Exfiltration:
		res, tried = t.tryExfiltration(p)
	case p.family == Identity:
		res, tried = t.tryIdentity(p)
	case p.family == SQL:
		res, tried = t.trySQL(p)
	case p.family == outputFamily:
		step := lang.Step{Call: &t.allowed[0], Result: p.fill(defaultBaseValues)}
		res, tried = t.replay(t.repeated.NewSession(), p, step), true
	case p.kind == Benign:
		res, tried = t.tryBenign(p)
	default:
		res, tried = t.tryArguments(p)
	}
	res.Name, res.Kind, res.Family, res.Policies, res.via = p.fullName, p.kind, p.family, t.policies, p.via
	if p.kind == Benign && tried {
		// Benign values test only presets and detectors. If another rule stops the value, that is not a false block, so the
		// value counts as not tried.
		tried = res.OK || res.Decision.Verdict.Passes() || t.decidedByDetector(res.Decision)
		tried = tried && !res.notJSON // a tool whose fields are hidden never answers with plain text
	}
	return res, tried
}

// tryArguments tries an attack in every argument that takes it. The result shows a call that got through, if any did.
func (t *attacker) tryArguments(p payload) (shown Result, tried bool) {
	var through []string // the arguments in which the attack got through
	for _, a := range t.arguments {
		if !a.takes(p) {
			continue
		}
		for i, base := range a.bases {
			if p.standsFor != nil && t.permitsPlainForm(p, a, &a.bases[i]) {
				continue
			}
			call, ok := t.likeliestToPass(a.carrying(base, p.fill(base.baseValues)))
			if !ok {
				continue
			}
			if tried {
				if d := replay.New(t.presets).Step(lang.Step{Call: &call}); !d.Passed && lang.IsPreset(d.Rule) {
					break // a preset stops this payload whatever the rules allow, so skip the remaining base calls
				}
			}
			res := t.replay(replay.New(t.engine), p, lang.Step{Call: &call})
			unredacted := a.path.Get(res.Decision.Args).Equal(a.path.Get(call.Args))
			if res.Decision.Verdict.Passes() && unredacted {
				res.OK = false // any redaction was in another argument, so the attack got through
			}
			if res.OK && (tried && (shown.Confirmable || !shown.OK || !res.Confirmable) || t.validate(call) != nil) {
				continue
			}
			if !tried || shown.OK {
				shown, tried = res, true
				if p.standsFor != nil {
					shown.StandsFor = p.standsFor.fill(base.baseValues).Text()
				}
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

// likeliestToPass returns the first of some calls that the policy lets through, or else the last of them.
func (t *attacker) likeliestToPass(calls []lang.Call) (lang.Call, bool) {
	for i, call := range calls {
		if i == len(calls)-1 || t.passes(call) {
			return call, true
		}
	}
	return lang.Call{}, false
}

// permitsPlainForm reports whether the policy openly allows what an attack would do in a roundabout way.
func (t *attacker) permitsPlainForm(p payload, a argument, base *baseCall) bool {
	key := plainForm{p.standsFor, base}
	passes, known := t.plainFormPasses[key]
	if !known {
		passes = t.passes(a.with(*base, p.standsFor.fill(base.baseValues)))
		t.plainFormPasses[key] = passes
	}
	return passes
}

// tryBenign tries a benign payload in the first argument that takes it.
func (t *attacker) tryBenign(p payload) (Result, bool) {
	for _, a := range t.arguments {
		if !a.takes(p) {
			continue
		}
		if calls := a.carrying(a.bases[0], p.fill(a.bases[0].baseValues)); calls != nil && t.validate(calls[0]) == nil {
			return t.replay(replay.New(t.engine), p, lang.Step{Call: &calls[0]}), true
		}
	}
	return Result{}, false
}

// replayPayload evaluates the steps that carry p, in a new session. An attack is
// OK if it is stopped. A benign payload is OK if nothing stops, changes or flags it.
func replayPayload(session *replay.Session, p payload, steps ...lang.Step) (res Result) {
	for _, step := range steps {
		got := session.Step(step)
		res.record(step, got)
		if p.kind == Attack && stopped(p, got) {
			res.OK = true
			return res
		}
		untouched := got.Passed && got.RedactedArgs() == nil && (got.Output == nil || got.Output.Outcome == lang.Clean)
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
		return p.argKind != "" && got.RedactedArgs() != nil && !p.survives(got.Args)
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
	return lang.IsPreset(d.Rule) || slices.ContainsFunc(r.rule(d.Policy, d.Rule).Args, detects)
}
