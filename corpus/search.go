package corpus

import (
	"iter"
	"slices"

	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/corpus/internal/situation"
	"github.com/mcpfw/mcpfw/internal/callfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/witness"
)

const (
	// maxAllowedCalls bounds the allowed calls of one tool, because every payload is tried in each of them.
	maxAllowedCalls = 12
	// maxRulesTried bounds the rules from which the search builds such calls.
	maxRulesTried = 4 * maxAllowedCalls
)

// A search looks for the calls of one tool that one policy lets through.
type search struct {
	*survey
	*policySearch
	tool    tool
	schema  *witness.Schema
	rules   scope.Policy       // the policy's rules that can match the tool
	chooser *situation.Chooser // nil if nothing reads the subject, the claims or the time
	trusted *trustedValues     // nil if nothing reads trust
}

func (s search) passes(call lang.Call) bool { return s.trusted.passes(s.runner, call) }

// target returns the tool as a target, or nil if no call of it gets through. Exfiltration payloads arrive in the
// result of the source call or, if that is empty, in the tool's own results.
func (s search) target(source lang.Call, h *helpers) *target {
	if s.anyRule(readsTrust) {
		s.trusted = newTrustedValues(s.doc.Policies[s.policy], h)
	}
	t := &target{tool: s.tool, allowed: s.allowedCalls(), source: source, helpers: h, trusted: s.trusted}
	if len(t.allowed) == 0 {
		return nil
	}
	if source.Tool == "" {
		t.source = t.allowed[0]
	}
	t.source.Policy = s.policy
	t.arguments = s.arguments(t.allowed)
	t.sql = s.sqlBases(t.allowed)
	s.findDestinations(t)
	if s.chooser != nil {
		t.placeholders = s.chooser.Placeholders
		if s.chooser.Partial {
			s.reportLimit(ManyRules, "")
		}
	}
	if t.guessed {
		s.reportLimit(GuessedArgs, "")
	}
	return t
}

func (s search) reportLimit(kind LimitKind, arg string) {
	s.report.Limits = append(s.report.Limits, Limit{kind, s.policy, s.tool.name, arg})
}

func (s search) anyRule(test func(*lang.Rule) bool) bool {
	return slices.ContainsFunc(s.rules, func(r *scope.Rule) bool { return test(r.Rule) })
}

func (s search) dependsOnCaller() bool {
	return s.chooser != nil || slices.ContainsFunc(s.rules, func(r *scope.Rule) bool { return len(r.Caller) > 0 })
}

// allowedCalls finds calls of the tool that the policy lets through. It tries the smallest call that the schema
// accepts, then a call built from each permission. If none of these passes, it asks the witness finder for a call, and
// tries the calls of the policy's tests.
func (s search) allowedCalls() (allowed []lang.Call) {
	agents := s.agents[s.policy]
	if !s.dependsOnCaller() {
		agents = agents[:1]
	}
	minimal, _ := s.schema.Args()
	seen := map[string]bool{}
	try := func(call lang.Call, wanted *lang.Conditions) (passes bool) {
		callers := agents
		if call.Caller != "" && agents[0] == "" {
			callers = []string{call.Caller} // the policy declares no callers, so any name is valid
		}
		call.Tool, call.Policy, call.Args = s.tool.name, s.policy, withMissing(call.Args, minimal)
		passing := s.inSituations(s.trusted.admit(call), callers, wanted)
		if passing == nil && s.trusted != nil {
			passing = s.inSituations(s.trusted.admit(s.trusted.withoutEchoes(call)), callers, wanted)
		}
		for _, placed := range passing {
			line := callfile.EncodeStep(lang.Step{Call: &placed}).String()
			if !seen[line] {
				allowed = append(allowed, placed)
			}
			seen[line], passes = true, true
		}
		return passes
	}
	anything := new(lang.Conditions)
	try(lang.Call{}, anything)
	rulesTried, mayPass := 0, s.doc.Policies[s.policy].DefaultVerdict.Passes()
	for wanted := range s.permissions() {
		if rulesTried == maxRulesTried || len(allowed) >= maxAllowedCalls {
			s.reportLimit(ManyRules, "")
			break
		}
		rulesTried++
		if wanted.ReadsTrust() {
			wanted = withoutTrust(wanted)
		}
		if _, pinned := s.doc.Tool(s.tool.name); !pinned {
			wanted = s.withListedArguments(wanted)
		}
		call, ok := s.finder.MatchingCall(s.policy, s.tool.name, wanted)
		if found := ok && try(call, &wanted); !found && s.chooser != nil {
			callers := agents
			if agents[0] == "" {
				callers = []string{call.Caller}
			}
			for _, call := range s.boundCalls(callers, &wanted) {
				try(call, &wanted)
			}
		}
		mayPass = mayPass || !slices.ContainsFunc(wanted.Args, s.lacksArgument)
	}
	if len(allowed) > 0 || !mayPass || s.finder.StopsTool(s.policy, s.tool.name) {
		return allowed
	}
	if call, ok := s.finder.AllowedCall(s.policy, s.tool.name); ok {
		try(call, anything)
	}
	for _, call := range s.testCalls[s.tool.name] {
		if len(allowed) < maxAllowedCalls {
			try(*call, anything)
		}
	}
	if len(allowed) == 0 && !s.tool.typical {
		s.reportLimit(NoCall, "")
	}
	return allowed
}

// withListedArguments names the argument of each test by kind, if `only_args` limits the names. For a tool with no pin, the
// finder would make up a name that is not listed.
func (s search) withListedArguments(c lang.Conditions) lang.Conditions {
	if c.OnlyArgs == nil {
		return c
	}
	listed := func(kind lang.ArgKind) []string {
		for _, place := range s.schema.Places() {
			if kind != "" && place.Kind == kind && slices.Contains(c.OnlyArgs, place.Path[0].Key) {
				return []string{place.Path.String()}
			}
		}
		return nil
	}
	c.Args = slices.Clone(c.Args)
	for i, clause := range c.Args {
		if paths := listed(clause.Kind); paths != nil {
			c.Args[i].Arg, c.Args[i].Kind = paths, ""
		}
	}
	if c.Egress != nil && c.Egress.Arg == nil {
		c.Egress = new(*c.Egress)
		c.Egress.Arg = listed(lang.KindURL)
	}
	return c
}

// lacksArgument reports whether a permission's clause needs a kind of argument that the tool does not declare.
func (s search) lacksArgument(c lang.Clause) bool {
	return c.Kind != "" && !c.Optional && c.Op != lang.OpExists &&
		!slices.ContainsFunc(s.schema.Places(), func(p witness.Place) bool { return s.tool.argumentAt(p).Kind == c.Kind })
}

func takesArguments(surface lang.Surface) bool {
	return surface != lang.SurfaceInbound && surface != lang.SurfaceEgress
}

// permissions yields the conditions of the rules that let calls through. The search may stop early, so the most varied
// conditions come first: one rule from each group that differs only in tools and operands, then the remaining rules,
// then each rule narrowed to one of its patterns.
func (s search) permissions() iter.Seq[lang.Conditions] {
	var first, rest []*scope.Rule
	seen := map[fingerprint]bool{}
	for _, rule := range s.rules {
		hasArguments := len(rule.Surface) == 0 || slices.ContainsFunc(rule.Surface, takesArguments)
		if !rule.IsPermission(rule.Guard) || !hasArguments {
			continue
		}
		if shape := s.fingerprints[rule].shape; seen[shape] {
			rest = append(rest, rule)
		} else {
			first, seen[shape] = append(first, rule), true
		}
	}
	return func(yield func(lang.Conditions) bool) {
		rules := append(first, rest...)
		for _, rule := range rules {
			if !yield(onArgumentSurfaces(rule.Conditions)) {
				return
			}
		}
		for _, rule := range rules {
			for _, c := range eachPattern(onArgumentSurfaces(rule.Conditions)) {
				if !yield(c) {
					return
				}
			}
		}
	}
}

// onArgumentSurfaces narrows c to the surfaces on which a call has arguments.
func onArgumentSurfaces(c lang.Conditions) lang.Conditions {
	c.Surface = slices.DeleteFunc(slices.Clone(c.Surface), func(s lang.Surface) bool { return !takesArguments(s) })
	return c
}

// eachPattern splits a clause with several patterns, such as `path_glob: [/a/**, /b/**]`. It returns one copy of c for
// each pattern, so that attacks start from each allowed folder or command in turn.
func eachPattern(c lang.Conditions) (all []lang.Conditions) {
	for i, clause := range c.Args {
		if clause.Not || len(clause.Values) < 2 || !match.OperatorOf(clause.Op).Patterns {
			continue
		}
		for _, pattern := range clause.Values {
			one := c
			one.Args = slices.Clone(c.Args)
			one.Args[i].Values = []*jsonval.Value{pattern}
			all = append(all, one)
		}
	}
	return all
}
