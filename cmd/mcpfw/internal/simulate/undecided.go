package simulate

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// A callKey contains the fields that the audit log keeps of a call even without --record-args.
type callKey struct {
	tool, caller, skill string
	surface             lang.Surface
}

// argumentReaders names the rules and the guards that would read the arguments of calls with one [callKey].
type argumentReaders struct{ rules, guards []string }

// maxReadersBytes bounds the cache, because a caller can make up any number of tool and skill names.
const maxReadersBytes = 2 << 20

// markUndecided corrects an evaluation that used placeholder arguments. If the real arguments could have changed the
// verdict, it lists the rules that read them in e.rulesNeedingArgs. If the real verdict could have been milder, it also
// clears e.Outcome.
func (s *side) markUndecided(e *evaluation, recorded Call, call lang.Call) {
	key := callKey{call.Tool, call.Caller, call.Skill, call.Surface}
	readers, known := s.readers[key]
	if !known {
		readers = s.findReaders(call)
		if s.readersBytes > maxReadersBytes {
			s.readers, s.readersBytes = map[callKey]argumentReaders{}, 0
		}
		const entryBytes, nameBytes = 256, 32
		s.readers[key] = readers
		s.readersBytes += entryBytes + len(key.tool) + len(key.caller) + len(key.skill) +
			nameBytes*(len(readers.rules)+len(readers.guards))
	}
	byPlaceholder := e.Rule == lang.RuleSchema || slices.Contains(readers.guards, e.Rule)
	switch {
	case len(readers.rules) > 0 || byPlaceholder:
		e.Outcome, e.rulesNeedingArgs = Outcome{}, slices.Concat(readers.rules, readers.guards)
		if len(e.rulesNeedingArgs) == 0 {
			e.rulesNeedingArgs = []string{lang.RuleSchema}
		}
	case e.Verdict == lang.Deny: // only guards read the arguments, and a guard cannot loosen a denial
	case recorded.Original != nil && recorded.Original.Rule == lang.RuleSchema, recorded.wroteMarker():
		e.rulesNeedingArgs = append([]string{recorded.Original.Rule}, readers.guards...)
	default:
		e.rulesNeedingArgs = readers.guards
	}
}

func (s *side) findReaders(call lang.Call) (readers argumentReaders) {
	policy := s.engine.Document().Policies[s.engine.PolicyFor(call.Caller)]
	rules, guards := policy.Rules, policy.Guards
	for _, tried := range replay.New(s.engine).Explain(call) {
		from, to := &rules, &readers.rules
		if tried.Guard {
			from, to = &guards, &readers.guards
		}
		rule := (*from)[0]
		*from = (*from)[1:]
		ruledOut := len(tried.Field) > 0 && slices.Contains(recordedFields, tried.Field[0])
		if !ruledOut && readsArguments(rule) && !slices.Contains(*to, rule.ID) {
			*to = append(*to, rule.ID)
		}
	}
	return readers
}

// recordedFields are the conditions that the audit log has enough data to evaluate.
var recordedFields = []string{"tool", "except_tool", "read_only", "surface", "caller", "skill"}

// readsArguments reports whether a rule reads the arguments of the current call or of earlier calls.
func readsArguments(r lang.Rule) bool {
	for _, c := range r.AllConditions() {
		if c.ReadsArguments() {
			return true
		}
	}
	return r.Verdict == lang.Sanitize || r.Rate != nil && (r.Rate.Sum != "" || r.Rate.By != "")
}
