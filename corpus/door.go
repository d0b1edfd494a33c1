package corpus

import (
	"slices"

	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

const (
	// maxDoors bounds the passing calls of one tool that each value is tried in.
	maxDoors = 12
	// maxKnocks bounds the rules that such calls are built from.
	maxKnocks = 4 * maxDoors
)

// A search looks for the calls of one tool that one policy lets through.
type search struct {
	*runner
	finder  *witness.Finder
	report  *Report
	digests map[*scope.Rule]ruleDigests
	policy  string
	agents  []string
	tool    tool
	rules   scope.Policy // those that bear on the tool
}

// target returns nil if no call gets through. Without a source, the tool is its own.
func (s search) target(source *target) *target {
	t := &target{tool: s.tool, doors: s.doors()}
	if len(t.doors) == 0 {
		return nil
	}
	if source == nil {
		source = t
	}
	t.source = source.doors[0]
	t.source.Policy = s.policy
	t.aims = s.aims(t.doors)
	return t
}

func (s search) limit(kind LimitKind, arg string) {
	s.report.Limits = append(s.report.Limits, Limit{kind, s.policy, s.tool.name, arg})
}

func (r *runner) passes(call lang.Call) bool {
	return replay.New(r.engine).Step(lang.Step{Call: &call}).Passed
}

func (s search) asksWho() bool {
	return slices.ContainsFunc(s.rules, func(r *scope.Rule) bool { return len(r.Caller) > 0 })
}

// doors tries the plainest call, then one for each rule that lets some through, then those of the tests.
func (s search) doors() []lang.Call {
	agents := s.agents[:1]
	if s.asksWho() {
		agents = s.agents
	}
	var doors []lang.Call
	seen := map[string]bool{}
	stoppedOnPurpose := false
	knock := func(call lang.Call, callers ...string) {
		for _, caller := range callers {
			call.Tool, call.Policy, call.Caller = s.tool.name, s.policy, caller
			line := replay.Line(lang.Step{Call: &call}).String()
			if seen[line] || s.validate(call) != nil {
				continue
			}
			if seen[line] = true; s.passes(call) {
				doors = append(doors, call)
			} else {
				stoppedOnPurpose = true
			}
		}
	}
	plain, _ := s.tool.schema.Args()
	knock(lang.Call{Args: plain}, agents...)

	rules := s.permissions()
	tried, unbuilt := 0, false
	for ; tried < min(len(rules), maxKnocks) && len(doors) < maxDoors; tried++ {
		wanted := rules[tried].Conditions
		wanted.Surface = slices.DeleteFunc(slices.Clone(wanted.Surface), func(s lang.Surface) bool { return !takesArguments(s) })
		call, ok := s.finder.Matching(s.policy, s.tool.name, wanted)
		if unbuilt = unbuilt || !ok; ok {
			call.Args = withMissing(call.Args, plain)
			if call.Caller != "" && s.agents[0] == "" {
				knock(call, call.Caller)
			} else {
				knock(call, agents...)
			}
		}
	}
	for _, test := range s.Tests {
		for _, step := range test.Steps {
			if c := step.Call; c != nil && c.Tool == s.tool.name && len(doors) == 0 && takesArguments(c.Surface) {
				knock(*c, c.Caller)
			}
		}
	}
	if len(doors) == 0 {
		if call, ok := s.finder.Through(s.policy, s.tool.name); ok && takesArguments(call.Surface) {
			knock(call, agents...)
		}
	}
	switch {
	case tried < len(rules) || len(doors) > maxDoors:
		s.limit(ManyRules, "")
	case len(doors) == 0 && !s.tool.typical && (unbuilt || !stoppedOnPurpose && s.offered()):
		s.limit(NoCall, "")
	}
	return doors[:min(len(doors), maxDoors)]
}

func (s search) offered() bool {
	return s.engine.Offer(lang.Call{Tool: s.tool.name, Policy: s.policy, Caller: s.agents[0]}).Verdict.Passes()
}

func takesArguments(surface lang.Surface) bool {
	return surface != lang.SurfaceInbound && surface != lang.SurfaceEgress
}

// permissions returns the rules that let calls through: first one of each shape, then those that differ from an earlier one only in values.
func (s search) permissions() []*scope.Rule {
	var first, rest []*scope.Rule
	seen := map[digest]bool{}
	for _, rule := range s.rules {
		if rule.Guard || !rule.Verdict.Passes() || len(rule.Surface) > 0 && !slices.ContainsFunc(rule.Surface, takesArguments) {
			continue
		}
		if shape := s.digests[rule].shape; seen[shape] {
			rest = append(rest, rule)
		} else {
			first, seen[shape] = append(first, rule), true
		}
	}
	return append(first, rest...)
}
