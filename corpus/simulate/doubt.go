package simulate

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// circumstances are all that is known of a call whose arguments were not kept.
type circumstances struct {
	tool, caller, skill string
	surface             lang.Surface
}

// need names the rules and the guards that would look at such a call's arguments.
type need struct{ rules, guards []string }

// maxNeeds bounds the cache, since callers choose the names.
const maxNeeds = 10_000

// doubt marks a judgement that was made with stand-in arguments, if others could have changed it.
func (s *side) doubt(j *judgement, recorded Call, call lang.Call) {
	key := circumstances{call.Tool, call.Caller, call.Skill, call.Surface}
	n, known := s.needs[key]
	if !known {
		if n = s.need(call); len(s.needs) < maxNeeds {
			s.needs[key] = n
		}
	}
	byStandIn := j.Rule == lang.RuleSchema || slices.Contains(n.guards, j.Rule)
	switch {
	case len(n.rules) > 0 || byStandIn:
		j.Outcome, j.needs = Outcome{}, slices.Concat(n.rules, n.guards)
		if len(j.needs) == 0 {
			j.needs = []string{lang.RuleSchema}
		}
	case j.Verdict == lang.Deny:
	case recorded.Then != nil && recorded.Then.Rule == lang.RuleSchema:
		j.needs = append([]string{lang.RuleSchema}, n.guards...)
	default:
		j.needs = n.guards
	}
}

func (s *side) need(call lang.Call) (n need) {
	policy := s.engine.Document().Policies[s.engine.PolicyFor(call.Caller)]
	rules, guards := policy.Rules, policy.Guards
	for _, trial := range replay.New(s.engine).Explain(call) {
		from, to := &rules, &n.rules
		if trial.Guard {
			from, to = &guards, &n.guards
		}
		rule := (*from)[0]
		*from = (*from)[1:]
		unfit := len(trial.Field) > 0 && slices.Contains(knownFields, trial.Field[0])
		if !unfit && readsArguments(rule) && !slices.Contains(*to, rule.ID) {
			*to = append(*to, rule.ID)
		}
	}
	return n
}

// knownFields are the conditions that the record is enough for.
var knownFields = []string{"tool", "except_tool", "read_only", "surface", "caller", "skill"}

// readsArguments counts those of earlier calls too.
func readsArguments(r lang.Rule) bool {
	for _, c := range r.AllConditions() {
		if c.ReadsArguments() {
			return true
		}
	}
	return r.Verdict == lang.Sanitize || r.Rate != nil && (r.Rate.Sum != "" || r.Rate.By != "")
}
