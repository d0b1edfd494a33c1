package engine

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
)

// evaluation is the state of the decision on one call.
type evaluation struct {
	facts
	engine *Engine
	policy *policy // nil if none applies, or if the call is malformed
	cost   lang.Amount

	rules, guards []hit
	hasShadowHit  bool   // one of the hits is in shadow mode
	writesMarker  bool   // the call would write a redaction marker into a file
	violation     string // why the call breaks [lang.RuleOwnFiles], or ""
	untrusted     []lang.Untrusted
	contributions []contribution
	keys          []Key
	formerKeys    []formerKey // only read, so they need no lock

	bestStart    start  // of the permitting rules that failed, the one whose clauses passed for longest
	denialReason string // cached by [evaluation.defaultDenialReason]

	validated   bool         // schemaError has been computed
	schemaError string       // why the arguments do not match the tool's schema, or ""
	redactions  []*redaction // cached, since shadow mode evaluates a call more than once
	isRedacted  bool         // the call is the result of a redaction, and is not redacted again

	withoutHistory Outcome // the outcome with no earlier calls; it is final if keys is empty
}

// hit is a rule or guard whose conditions match the call. Its sequence, rate and cap are tested later.
type hit struct {
	*rule
	doubt     string // what could not be read, if the rule matches only because of that
	isCertain bool   // a pending_approval rule that matches without doubt; see [certainHold]
	redacts   bool   // a sanitize rule that found something to replace
}

// maxNameBytes limits the length of a call's tool, skill, caller, subject and run.
const maxNameBytes = 1024

// run does all the work that needs no history. Call it once, on a zero evaluation.
func (ev *evaluation) run(e *Engine, call *lang.Call) {
	ev.engine = e
	defer func() {
		if recover() != nil {
			ev.refuse("the call could not be evaluated")
		}
	}()
	e.gatherFacts(&ev.facts, call)
	ev.policy, ev.cost = e.policyOf(&ev.call), e.cost(&ev.facts)
	switch problem, unfilled := ev.malformedReason(), e.unfilledHeader(&ev.call); {
	case problem != "":
		ev.refuse(problem)
	case unfilled != "": // Neither shadow mode nor the lack of a policy can make the call one that can be sent.
		ev.refuse(unfilled)
		ev.withoutHistory.Rule = lang.RuleHeaders
	case ev.policy == nil:
		ev.withoutHistory = Outcome{Decision: ev.decideWithoutPolicy(), Gap: e.doc.Observe, CostCents: ev.cost}
	default:
		ev.collectMatches()
		if detect.ScanValue(call.Args, detect.Injection)|detect.ScanValue(call.Inputs, detect.Injection) != 0 {
			ev.withoutHistory.Signals = []string{lang.InjectionSignal}
		}
		// Deciding now also caches the schema validation and the redaction, which keeps [Match.Decide] cheap.
		ev.decide(&ev.withoutHistory, noHistory{})
	}
}

func (e *Engine) noPolicyDecision() lang.Decision {
	const reason = "no policy applies to this caller"
	return lang.Decision{Verdict: lang.Allow, Rule: lang.RuleDefault, Reason: reason, Bundle: e.digest}
}

const noSuchPolicy = "the call names a policy that does not exist"

// malformedReason returns why the call cannot be evaluated at all, or "".
func (ev *evaluation) malformedReason() string {
	switch c := &ev.call; {
	case c.Tool == "":
		return "the call names no tool"
	case max(len(c.Tool), len(c.Skill), len(c.Caller), len(c.Subject), len(c.Run)) > maxNameBytes:
		return fmt.Sprintf("the name of the call's tool, skill, caller, subject or run is longer than %d bytes", maxNameBytes)
	case c.Surface != lang.SurfaceMCP && !slices.Contains(lang.Surfaces(), c.Surface):
		return "the call's surface is unknown"
	case c.Policy != "" && ev.policy == nil:
		return noSuchPolicy
	}
	return ""
}

// refuse denies the call without consulting any rule, whatever the history.
func (ev *evaluation) refuse(reason string) {
	ev.withoutHistory = Outcome{Decision: ev.engine.denial(ev.policy, lang.RuleSchema, reason)}
	ev.policy, ev.keys = nil, nil
}

// collectMatches finds the rules and guards that could decide the call, and the counters that the call adds to.
func (ev *evaluation) collectMatches() {
	for r := range ev.policy.rules.matching(ev.call.Tool) {
		if ev.skipsRule(r) {
			continue
		}
		if passed, matched := r.when.matchCounting(&ev.facts); !matched {
			if r.when.permission {
				ev.noteUntrusted(r)
			}
			if passed > ev.bestStart.passed && r.permission() != nil {
				ev.bestStart = start{r, passed}
			}
			continue
		}
		h := ev.newHit(r)
		ev.rules = append(ev.rules, h)
		if !r.shadow && !r.source.NeedsHistory() && (r.verdict != lang.PendingApproval || h.isCertain) {
			break
		}
	}
	for r := range ev.policy.guards.matching(ev.call.Tool) {
		if !ev.skipsRule(r) && r.when.match(&ev.facts) {
			ev.guards = append(ev.guards, ev.newHit(r))
		}
	}
	for c := range ev.policy.counters.matching(ev.call.Tool) {
		if !ev.skips(c.when.source) && c.when.match(&ev.facts) {
			added := ev.newContribution(c)
			ev.contributions, ev.keys = append(ev.contributions, added), append(ev.keys, added.keys...)
			ev.addSequenceKeys(c.after)
		}
	}
	ev.noteRateDoubts()
	ev.findMarkerWrite()
	ev.findViolation()
	for _, increment := range ev.policy.spendIncrements(&ev.call, ev.cost) {
		ev.keys = append(ev.keys, increment.Key)
	}
	ev.keys = sortedKeys(ev.keys)
}

func sortedKeys(keys []Key) []Key {
	slices.SortFunc(keys, func(a, b Key) int { return bytes.Compare(a[:], b[:]) })
	return slices.Compact(keys)
}

func (ev *evaluation) newHit(r *rule) hit {
	h := hit{rule: r, doubt: r.when.doubt(&ev.facts)}
	if !r.when.permission {
		ev.noteUntrusted(r)
	}
	ev.hasShadowHit = ev.hasShadowHit || r.shadow
	ev.addSequenceKeys(r.sequence)
	if limit := r.source.Cap; limit != nil {
		ev.keys = append(ev.keys, ev.keyOf(spendID, nil, limit.Per, ""))
	}
	h.isCertain = r.certain != nil && r.certain.when.match(&ev.facts)
	if h.isCertain {
		ev.addSequenceKeys(r.certain.sequence)
	}
	h.redacts = r.verdict == lang.Sanitize && (r.redact.finds(ev.call.Args) || r.redact.finds(ev.call.Inputs))
	return h
}
