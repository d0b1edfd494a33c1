package corpus

import (
	"strconv"

	"github.com/mcpfw/mcpfw/corpus/destination"
	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/corpus/internal/situation"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// Where rules read trust or a sequence, what a call gets depends on the calls before it. This file finds those calls.

// helpers are allowed calls of a policy's tools, which attacks make before they call their target.
type helpers struct {
	readers  []lang.Call // of tools that may bring a stranger's text: one for each group that the policy tells apart
	vouchers []voucher   // at most one for each entry of `trust`
	writer   *helper     // it is not read-only, and takes free text
	key      fingerprint // of all that decides those calls
}

var noHelpers = new(helpers)

type helper struct {
	call lang.Call
	text witness.Path // an argument that takes free text, if it has one
}

// A voucher is a call whose result an entry of `trust` reads.
type voucher struct {
	helper
	entry lang.TrustSource
}

const (
	maxHelperGroups = 16
	// maxHelpersTried is for each group, since the policy may let no call of its first tools through.
	maxHelpersTried = 4
)

func hasOwnSequence(r *lang.Rule) bool { return r.Sequence != nil && !lang.IsPreset(r.ID) }

func readsTrust(r *lang.Rule) bool {
	for _, c := range r.AllConditions() {
		if c.ReadsTrust() {
			return true
		}
	}
	return false
}

// A toolTest is the part of a sequence's step, or of an entry of `trust`, that tests a tool.
type toolTest struct {
	tool, except scope.Globs
	readOnly     *bool
}

func newToolTest(tool, except []string, readOnly *bool) toolTest {
	return toolTest{scope.NewGlobs(tool), scope.NewGlobs(except), readOnly}
}

func (c toolTest) matches(t tool) bool {
	return (len(c.tool) == 0 || c.tool.Match(t.name)) && !c.except.Match(t.name) &&
		(c.readOnly == nil || *c.readOnly == t.readOnly)
}

func (t tool) bringsText() bool {
	return destination.Tool{Name: t.name, ReadOnly: t.readOnly, BuiltIn: t.builtIn}.BringsText()
}

// helperGroups returns a few tools of each group that the policy's sequences and trust tell apart.
func (c catalog) helperGroups(p lang.Policy) (groups [][]tool) {
	var tests []toolTest
	for rule := range p.AllRules() {
		if hasOwnSequence(rule) {
			for _, step := range rule.Sequence.After {
				tests = append(tests, newToolTest(step.Tool, step.ExceptTool, step.ReadOnly))
			}
		}
	}
	for _, entry := range p.Trust {
		if !entry.Prompt {
			tests = append(tests, newToolTest(entry.Tool, entry.ExceptTool, entry.ReadOnly))
		}
	}
	if tests == nil {
		return nil
	}
	index := map[string]int{}
	for _, t := range c.reachable(p) {
		key := strconv.AppendBool(nil, t.bringsText())
		for _, test := range tests {
			key = strconv.AppendBool(key, test.matches(t))
		}
		i, seen := index[string(key)]
		switch {
		case !seen && len(groups) < maxHelperGroups:
			index[string(key)], groups = len(groups), append(groups, []tool{t})
		case seen && len(groups[i]) < maxHelpersTried:
			groups[i] = append(groups[i], t)
		}
	}
	return groups
}

// findHelpers returns the helpers of a policy. It looks for them once.
func (s *survey) findHelpers(p *policySearch) *helpers {
	if p.helpers != nil {
		return p.helpers
	}
	h, policy := new(helpers), s.doc.Policies[p.policy]
	quiet := *s
	quiet.report = new(Report) // each tool's limits are reported when it is a target
	vouching := make([]bool, len(policy.Trust))
	for _, group := range s.helperGroups(p.policy) {
		hasReader := false
		for _, t := range group {
			if hasReader {
				break
			}
			search := quiet.newSearch(p, t)
			found, ok := search.asHelper()
			if !ok {
				continue
			}
			h.key = search.targetFingerprint(h.key)
			if hasReader = t.bringsText(); hasReader {
				h.readers = append(h.readers, found.call)
			} else if h.writer == nil && found.text != nil {
				h.writer = &found
			}
			for i, entry := range policy.Trust {
				if !entry.Prompt && !vouching[i] && newToolTest(entry.Tool, entry.ExceptTool, entry.ReadOnly).matches(t) {
					h.vouchers, vouching[i] = append(h.vouchers, voucher{found, entry}), true
				}
			}
		}
	}
	p.helpers = h
	return h
}

func (s search) asHelper() (helper, bool) {
	s.schema = s.schemaOf(s.tool)
	allowed := s.allowedCalls()
	if len(allowed) == 0 {
		return helper{}, false
	}
	for _, a := range s.arguments(allowed[:1]) {
		if a.kind == kindText && s.passes(a.with(a.bases[0], jsonval.NewString("any other text"))) {
			return helper{a.bases[0].call, a.path}, true
		}
	}
	return helper{call: allowed[0]}, true
}

// alongside returns a call as the same person would make it, at the same time and in the same run as another.
func alongside(call, other lang.Call) lang.Call {
	call = situation.Of(other).Apply(call)
	call.Policy, call.Run = other.Policy, other.Run
	return call
}

// saying returns the helper's call, alongside another and with the text in it.
func (h helper) saying(text string, other lang.Call) *lang.Call {
	call := alongside(h.call, other)
	call.Args = witness.Put(call.Args, h.text, jsonval.NewString(text))
	return &call
}
