package corpus

import (
	"iter"
	"slices"

	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

const (
	// maxDoors ends the search for passing calls of one tool, in which each value is tried.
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
	if t.aims = s.aims(t.doors); t.guessed {
		s.limit(GuessedArgs, "")
	}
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
func (s search) doors() (doors []lang.Call) {
	agents := s.agents[:1]
	if s.asksWho() {
		agents = s.agents
	}
	plain, _ := s.tool.schema.Args()
	seen := map[string]bool{}
	knock := func(call lang.Call) {
		callers := agents
		if call.Caller != "" && agents[0] == "" {
			callers = []string{call.Caller} // none are declared, so any name will do
		}
		call.Tool, call.Policy, call.Args = s.tool.name, s.policy, withMissing(call.Args, plain)
		for _, call.Caller = range callers {
			line := replay.Line(lang.Step{Call: &call}).String()
			if !seen[line] && takesArguments(call.Surface) && s.passes(call) {
				doors = append(doors, call)
			}
			seen[line] = true
		}
	}
	knock(lang.Call{})
	knocks, hope := 0, s.doc.Policies[s.policy].DefaultVerdict.Passes()
	for wanted := range s.permissions() {
		if knocks++; knocks > maxKnocks || len(doors) >= maxDoors {
			s.limit(ManyRules, "")
			break
		}
		if call, ok := s.finder.Matching(s.policy, s.tool.name, wanted); ok {
			knock(call)
		}
		hope = hope || !slices.ContainsFunc(wanted.Args, s.lacks)
	}
	if len(doors) > 0 || !hope || s.finder.Closed(s.policy, s.tool.name) {
		return doors
	}
	if call, ok := s.finder.Through(s.policy, s.tool.name); ok {
		knock(call)
	}
	for _, test := range s.Tests {
		for _, step := range test.Steps {
			if step.Call != nil && step.Call.Tool == s.tool.name && len(doors) < maxDoors {
				knock(*step.Call)
			}
		}
	}
	if len(doors) == 0 && !s.tool.typical {
		s.limit(NoCall, "")
	}
	return doors
}

// lacks reports whether a permission needs a kind of argument that the tool does not declare.
func (s search) lacks(c lang.Clause) bool {
	return c.Kind != "" && !c.Optional && c.Op != lang.OpExists &&
		!slices.ContainsFunc(s.tool.schema.Places(), func(p witness.Place) bool { return p.Kind == c.Kind })
}

func takesArguments(surface lang.Surface) bool {
	return surface != lang.SurfaceInbound && surface != lang.SurfaceEgress
}

// permissions yields the conditions of the rules that let calls through: first one rule of
// each shape, then those that differ from an earlier one only in values.
func (s search) permissions() iter.Seq[lang.Conditions] {
	var first, rest []*scope.Rule
	seen := map[digest]bool{}
	for _, rule := range s.rules {
		if !rule.IsPermission(rule.Guard) || len(rule.Surface) > 0 && !slices.ContainsFunc(rule.Surface, takesArguments) {
			continue
		}
		if shape := s.digests[rule].shape; seen[shape] {
			rest = append(rest, rule)
		} else {
			first, seen[shape] = append(first, rule), true
		}
	}
	return func(yield func(lang.Conditions) bool) {
		rules := append(first, rest...)
		for _, rule := range rules {
			if !yield(called(rule.Conditions)) {
				return
			}
		}
		for _, rule := range rules {
			for _, c := range eachPattern(called(rule.Conditions)) {
				if !yield(c) {
					return
				}
			}
		}
	}
}

func called(c lang.Conditions) lang.Conditions {
	c.Surface = slices.DeleteFunc(slices.Clone(c.Surface), func(s lang.Surface) bool { return !takesArguments(s) })
	return c
}

// eachPattern narrows c to one pattern of a list at a time: each allowed folder or command is a start for attacks of its own.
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
