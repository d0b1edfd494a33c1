package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

// Trial is what came of trying one rule or guard on a call.
type Trial struct {
	Rule    string       `json:"rule"`
	Guard   bool         `json:"guard,omitzero"`
	Shadow  bool         `json:"shadow,omitzero"`
	Verdict lang.Verdict `json:"verdict"`
	Matched bool         `json:"matched"`
	// Field is the path of the first condition that failed, as ["args", "0"].
	Field []string `json:"field,omitempty"`
	// Why says how that condition failed, or why a match did not end the search.
	Why string `json:"why,omitempty"`
}

func (m *evaluation) explain(h History) []Trial {
	if m.policy == nil {
		return nil
	}
	if h == nil {
		h = noHistory{}
	}
	var trials []Trial
	for _, e := range m.policy.rules.entries {
		t := m.try(e, h)
		doubtful := t.Matched && e.item.verdict == lang.PendingApproval && !m.surely(e.item, h)
		if doubtful {
			t.Why = "it would not match as a permission, so later rules run too"
		}
		if trials = append(trials, t); t.Matched && !t.Shadow && !doubtful {
			break
		}
	}
	for _, e := range m.policy.guards.entries {
		t := m.try(e, h)
		t.Guard = true
		trials = append(trials, t)
	}
	return trials
}

func (m *evaluation) surely(r *rule, h History) bool {
	return r.sure != nil && r.sure.when.hold(&m.facts) && m.follows(r.sure.sequence, h)
}

func (m *evaluation) try(e entry[*rule], h History) Trial {
	r := e.item
	t := Trial{Rule: r.source.ID, Shadow: r.shadow, Verdict: r.source.Verdict}
	if len(e.globs) > 0 && !anyTool(e.globs, m.call.Tool) {
		t.Field, t.Why = []string{"tool"}, "the tool is not "+oneOf(r.source.Tool)
	} else if t.Field, t.Why = m.failedCondition(r); t.Field == nil {
		t.Field, t.Why = m.failedHistory(r, h)
	}
	t.Matched = t.Field == nil
	return t
}

func (m *evaluation) failedCondition(r *rule) (field []string, why string) {
	source := r.source
	switch name := r.when.misfit(&m.facts); name {
	case "except_tool":
		return []string{name}, "the tool is one of the exceptions"
	case "read_only":
		if m.readOnly {
			return []string{name}, "the tool is read-only"
		}
		return []string{name}, "the tool is not pinned as read-only"
	case "surface":
		return []string{name}, "the surface is not " + oneOf(source.Surface)
	case "caller":
		return []string{name}, "the caller is not " + oneOf(source.Caller)
	}
	if !r.when.fitSkill(&m.facts) {
		return []string{"skill"}, "the skill is not " + oneOf(source.Skill)
	}
	for i, clause := range r.when.clauses {
		if !clause.Holds(&m.subject) {
			return []string{"args", strconv.Itoa(i)}, clause.Why(&m.subject)
		}
	}
	if egress := r.when.egress; egress != nil && !egress.Holds(&m.subject) {
		return []string{"egress"}, egress.Why(&m.subject)
	}
	return nil, ""
}

func (m *evaluation) failedHistory(r *rule, h History) (field []string, why string) {
	switch source := r.source; {
	case !m.follows(r.sequence, h):
		return []string{"sequence"}, fmt.Sprintf("the calls of the last %s do not make up the sequence", source.Sequence.Within)
	case r.rate != nil && !m.overRate(r, h):
		return []string{"rate"}, fmt.Sprintf("the call stays within %s in %s", source.Rate.Max, source.Rate.Within)
	case source.Cap != nil && !m.overCap(source.Cap, h):
		return []string{"cap_cents"}, fmt.Sprintf("the spend stays within %s cents", source.Cap.Cents)
	}
	return nil, ""
}

func oneOf[S ~string](list []S) string {
	const most = 4
	words := each(list, func(s S) string { return string(s) })
	if len(words) > most {
		words = append(slices.Clip(words[:most-1]), fmt.Sprintf("%d more", len(words)-most+1))
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " or " + words[last]
	}
	return words[0]
}
