package engine

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// This file has what is special in the evaluation of a script of code mode, and of a call in one.

// isWrapper reports whether the call does nothing itself: it is a script without its calls, or waits for one.
func (f *facts) isWrapper() bool { return f.call.Part.Role == lang.WholeScript || isWait(&f.call) }

// IsAboutScript reports whether conditions apply to code mode's `exec` or `wait` itself. Those for all tools apply only
// to a script's calls, unless they read its text.
func IsAboutScript(c *lang.Conditions, tool string) bool {
	readsText := func(clause lang.Clause) bool { return slices.Contains(clause.Arg, "$.input") }
	return namesTool(c.Tool, tool) ||
		slices.ContainsFunc(c.Args, readsText) &&
			match.MatchesAnyTool(match.NewToolGlobs(c.ToolGlobs()), tool)
}

// skips reports whether conditions are not for this call. None can test arguments that are not known.
func (f *facts) skips(c *lang.Conditions) bool {
	if f.isWrapper() {
		return !IsAboutScript(c, f.call.Tool)
	}
	return f.call.Part.Doubt != "" && c.ReadsArguments()
}

// skipsRule also leaves presets to a script's calls, since they name `exec` as they do any shell.
func (f *facts) skipsRule(r *rule) bool {
	if f.call.Part == (lang.ScriptPart{}) && f.call.Tool != lang.WaitTool {
		return false
	}
	return f.skips(&r.source.Conditions) || f.isWrapper() && lang.IsPreset(r.source.ID)
}

// concernsPolicy reports whether the evaluation of a script without its calls found anything to decide or count.
func (ev *evaluation) concernsPolicy() bool {
	return len(ev.rules)+len(ev.guards)+len(ev.keys) > 0 || ev.withoutHistory.Verdict != lang.Allow
}

const (
	writeLiterals = `. Call each tool directly and with literal arguments, as in tools.exec_command({cmd: "ls"}), ` +
		"and use a result in the next script"
	repeatsReason = "the call is in a loop or a function, where it cannot be counted or approved. " +
		"Write each call out once, at the top level of the script"
	fixedReason = "the call must be redacted, which cannot be done as it is written. Write each call out once, in full"
)

// applyScriptDoubt denies a part of a script if the policy cannot be enforced on it. Approval is no way out, since the
// approver would not see what runs either.
func (ev *evaluation) applyScriptDoubt(d *partialDecision, filter ruleFilter) {
	part := &ev.call.Part
	deny := func(rule, reason string) {
		*d = partialDecision{verdict: lang.Deny, rule: lang.RuleScript, reason: reason + " (for the sake of rule " + rule + ")"}
	}
	lacksArguments := d.rule == lang.RuleDefault || d.rule == lang.RuleSchema ||
		slices.ContainsFunc(ev.contributions, func(c contribution) bool { return c.doubt != "" })
	if d.verdict == lang.Deny && (part.Doubt == "" || !lacksArguments) { // writing it otherwise would not help
		return
	}
	if part.Doubt != "" {
		if rule := ev.whatCouldRefuse(d, filter); rule != "" {
			deny(rule, part.Doubt+writeLiterals)
			return
		}
	}
	switch {
	case part.IsFixed && d.redaction != nil:
		deny(d.redactors[0].source.ID, fixedReason)
	case part.MayRepeat && d.verdict == lang.PendingApproval:
		deny(d.rule, repeatsReason)
	case part.MayRepeat:
		if rule := ev.findRule(filter, ev.countsCall); rule != "" {
			deny(rule, repeatsReason)
		}
	}
}

// whatCouldRefuse names something that would stop or change some of the calls that a doubtful one may be, or is "".
func (ev *evaluation) whatCouldRefuse(d *partialDecision, filter ruleFilter) string {
	isAnyTool, e := ev.isWrapper(), ev.engine
	test := ev.restrictsTool
	if isAnyTool {
		test = func(entry indexEntry[*rule]) bool {
			return intervenes(entry.item.verdict) && ev.isForCaller(entry.item)
		}
	}
	if rule := ev.findRule(filter, test); rule != "" {
		return rule
	}
	isPinned := func(s lang.Server) bool { return s.Pinned }
	switch {
	case intervenes(d.verdict):
		return d.rule
	case filter == baseGuardsOnly:
		return ""
	case isAnyTool && intervenes(ev.policy.defaultVerdict):
		return lang.RuleDefault
	case ev.pin != nil || isAnyTool && slices.ContainsFunc(slices.Collect(maps.Values(e.doc.Servers)), isPinned):
		return lang.RulePins
	case e.protection != nil:
		return lang.RuleOwnFiles
	case ev.mustKnowArguments():
		return "trust"
	}
	for _, s := range e.skills.entries {
		if isAnyTool && s.item.mode != lang.SkillAllow {
			return lang.SkillPrefix + s.item.name
		}
	}
	return ""
}

// findRule returns the ID of the first rule or guard that passes a test, or "".
func (ev *evaluation) findRule(filter ruleFilter, test func(indexEntry[*rule]) bool) string {
	for _, entry := range slices.Concat(ev.policy.rules.entries, ev.policy.guards.entries) {
		if filter.includes(entry.item) && test(entry) {
			return entry.item.source.ID
		}
	}
	return ""
}

func (ev *evaluation) isForCaller(r *rule) bool {
	c := &r.when
	return (len(c.surface) == 0 || slices.Contains(c.surface, ev.call.Surface)) &&
		(len(c.caller) == 0 || matchesAny(c.caller, ev.call.Caller))
}

// restrictsTool reports whether a rule restricts some calls of the tool, or reads their arguments to decide later ones.
func (ev *evaluation) restrictsTool(entry indexEntry[*rule]) bool {
	r := entry.item
	if !intervenes(r.verdict) {
		return false
	}
	if r.sequence != nil && slices.ContainsFunc(r.sequence.steps, func(s step) bool {
		c := s.when.source
		return c.ReadsArguments() && match.MatchesAnyTool(match.NewToolGlobs(c.ToolGlobs()), ev.call.Tool) &&
			s.when.failedBasicCondition(&ev.facts) == ""
	}) {
		return true
	}
	return entry.matches(ev.call.Tool) && r.when.failedBasicCondition(&ev.facts) == "" && !ev.isOutranked(r)
}

// isOutranked reports whether r is a rule that is never tried, because an earlier one allows every call of the tool.
func (ev *evaluation) isOutranked(r *rule) bool {
	allowsAll := func(h hit) bool { return !h.shadow && !h.source.NeedsHistory() && !intervenes(h.verdict) }
	i := slices.IndexFunc(ev.rules, allowsAll)
	position := func(r *rule) int {
		return slices.IndexFunc(ev.policy.rules.entries, func(entry indexEntry[*rule]) bool { return entry.item == r })
	}
	return i >= 0 && position(ev.rules[i].rule) < position(r)
}

// countsCall reports whether a restriction counts the call, or its cost.
func (ev *evaluation) countsCall(entry indexEntry[*rule]) bool {
	r := entry.item
	return intervenes(r.verdict) && (r.source.Cap != nil && !ev.cost.IsZero() ||
		slices.ContainsFunc(ev.contributions, func(added contribution) bool {
			isStep := func(s step) bool { return s.counter == added.counter }
			return r.rate == added.counter || r.sequence != nil && slices.ContainsFunc(r.sequence.steps, isStep)
		}))
}
