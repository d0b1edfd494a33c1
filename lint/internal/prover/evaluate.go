package prover

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// Evaluation says, as formulas, what a policy does with the calls of one tool. It mirrors the engine step by step,
// except that the engine checks a call again after redacting it, and an Evaluation does not.
type Evaluation struct {
	Deny       sat.Formula
	HoldOrDeny sat.Formula
	// Redacts says when text is replaced, for each redactor: a detector, or a pattern of `redact_regex`.
	Redacts map[string]sat.Formula
	// Causes lists everything that can give a verdict, in the order in which the engine considers it.
	Causes []Cause
}

// Cause is a rule, a guard, or one of the engine's own steps.
type Cause struct {
	Name    string // the `rule` of a decision
	Verdict lang.Verdict
	Matches sat.Formula // the calls that it matches, ignoring earlier rules
	Applies sat.Formula // the calls in Matches for which no earlier rule has ended the search
	Ends    sat.Formula // of a rule that is no guard: the calls for which it ends the search
	Rule    *lang.Rule  // nil for one of the engine's own steps
	Guard   bool
}

// Evaluate describes how a policy treats a tool's calls. The policy "" stands for having no policy.
func (s *Side) Evaluate(t *Tool, policy string) *Evaluation {
	e := &Evaluation{Deny: sat.False, HoldOrDeny: sat.False, Redacts: map[string]sat.Formula{}}
	s.addCause(e, Cause{Name: lang.RuleHeaders, Verdict: lang.Deny, Matches: s.lacksHeader(t)})
	p, ok := s.Doc.Policies[policy]
	if !ok {
		return e
	}
	if !p.Shadow {
		s.addCause(e, Cause{Name: lang.RuleMethods, Verdict: lang.Deny, Matches: s.methodRefused(t, p.Methods)})
		s.addRules(e, t, policy)
	}
	for i := range p.Guards {
		if g := &p.Guards[i]; !g.Shadow && (g.EnforcedByBase || !p.Shadow) {
			matches := s.Matches(t, policy, g, true)
			s.addCause(e, Cause{Name: g.ID, Verdict: g.Verdict, Matches: matches, Rule: g, Guard: true})
		}
	}
	if !p.Shadow {
		s.addSkills(e, t)
		s.addCause(e, Cause{Name: lang.RulePins, Verdict: lang.Deny, Matches: s.missingFromPins(t)})
		s.addCause(e, Cause{Name: lang.RuleSchema, Verdict: lang.Deny, Matches: s.passesSchema(t).Not()})
	}
	return e
}

// effect returns formulas for the calls that verdict v denies, and for those that it holds or denies.
func (m *Model) effect(v lang.Verdict) (deny, holdOrDeny sat.Formula) {
	switch v {
	case lang.Allow, lang.Audit:
		return sat.False, sat.False
	case lang.Sanitize:
		return m.On(lang.SurfaceInbound), m.On(lang.SurfaceInbound)
	case lang.PendingApproval:
		return sat.False, sat.True
	}
	return sat.True, sat.True
}

// addCause adds a cause that applies whatever the rules decide, and can only make the verdict stricter.
func (s *Side) addCause(e *Evaluation, c Cause) {
	m := s.model
	c.Applies = c.Matches
	deny, holdOrDeny := m.effect(c.Verdict)
	e.Deny = m.Or(e.Deny, m.And(c.Applies, deny))
	e.HoldOrDeny = m.Or(e.HoldOrDeny, m.And(c.Applies, holdOrDeny))
	m.recordCause(e, c)
}

// recordCause lists a cause, and adds its redactors. It does not change the verdict.
func (m *Model) recordCause(e *Evaluation, c Cause) {
	if c.Matches == sat.False {
		return
	}
	e.Causes = append(e.Causes, c)
	if c.Verdict == lang.Sanitize {
		set, _ := detect.Parse(c.Rule.Redact...)
		redactors := set.Names()
		for _, pattern := range c.Rule.RedactRegex {
			redactors = append(redactors, customPrefix+pattern)
		}
		for _, redactor := range redactors {
			e.Redacts[redactor] = m.Or(e.Redacted(redactor), m.And(c.Applies, m.detects(redactor)))
		}
	}
}

// Redacted returns the redactor's entry in Redacts, or False.
func (e *Evaluation) Redacted(redactor string) sat.Formula {
	if f, ok := e.Redacts[redactor]; ok {
		return f
	}
	return sat.False
}

// customPrefix marks a redactor's name as a `redact_regex` pattern, as opposed to a detector.
const customPrefix = "/"

// detects returns the atom "the redactor finds something in the arguments". The atom is opaque: proofs know nothing
// about when it is true.
func (m *Model) detects(redactor string) sat.Formula {
	atom, ok := m.detectAtoms[redactor]
	if !ok {
		pattern, custom := strings.CutPrefix(redactor, customPrefix)
		c := lang.Clause{Arg: []string{"$..*"}, Op: lang.OpDetect, Values: []*jsonval.Value{jsonval.NewString(pattern)}}
		if custom {
			c.Op = lang.OpRegex
		}
		atom = m.args.OpaqueAtom(c)
		m.detectAtoms[redactor] = atom
	}
	return atom
}

func (s *Side) methodRefused(t *Tool, methods []string) sat.Formula {
	refused := func(method string) sat.Formula { return sat.Const(!match.NewMethods(methods).Allows(method)) }
	m := s.model
	return m.Or(
		m.And(m.On(lang.SurfaceMCP), m.isResourceOrPrompt(t).Not(), refused(lang.ToolsCall)),
		m.And(m.isMethodCall(t, lang.ResourcesRead), refused(lang.ResourcesRead)),
		m.And(m.isMethodCall(t, lang.PromptsGet), refused(lang.PromptsGet)))
}

var skillVerdicts = map[lang.SkillMode]lang.Verdict{
	lang.SkillAllow: lang.Allow, lang.SkillQuarantine: lang.PendingApproval,
}

func (s *Side) addSkills(e *Evaluation, t *Tool) {
	m, undeclared := s.model, s.model.hasSkill()
	for _, name := range slices.Sorted(maps.Keys(s.Doc.Skills)) {
		skill, named := s.Doc.Skills[name], m.And(m.hasSkill(), m.oneOf(skillName, []string{name}))
		verdict, ok := skillVerdicts[skill.Mode]
		if !ok {
			verdict = lang.Deny
		}
		matches := m.Or(named, m.Named(t, skill.Tools...))
		s.addCause(e, Cause{Name: lang.SkillPrefix + name, Verdict: verdict, Matches: matches})
		undeclared = m.And(undeclared, named.Not())
	}
	s.addCause(e, Cause{Name: lang.SkillPrefix, Verdict: lang.PendingApproval, Matches: undeclared})
}

// missingFromPins is true for calls of a tool whose server is pinned but has no pin for that tool.
func (s *Side) missingFromPins(t *Tool) sat.Formula {
	if t.pins[s.index] != nil {
		return sat.False
	}
	var servers []string
	for _, name := range slices.Sorted(maps.Keys(s.Doc.Servers)) {
		if s.Doc.Servers[name].Pinned {
			servers = append(servers, name+".*")
		}
	}
	m := s.model
	return m.And(m.Named(t, servers...), m.On(lang.SurfaceEgress).Not(), m.isResourceOrPrompt(t).Not())
}

// passesSchema is true for calls that pass the engine's `schema` step.
func (s *Side) passesSchema(t *Tool) sat.Formula {
	m := s.model
	accepted := m.argsAreObject
	if p := t.pins[s.index]; p != nil {
		valid := p.valid
		if p.source.Get("type").Text() == "object" && p.source.Get("$ref") == nil {
			valid = m.And(valid, m.argsAreObject)
		}
		accepted = m.If(m.Or(m.noSchemaCheck, m.isResourceOrPrompt(t)), m.argsAreObject, valid)
	}
	return m.And(accepted, m.Or(m.On(lang.SurfaceEgress).Not(), m.hasDestination))
}

// WellFormed is true for calls that pass the pin and schema checks of at least one side.
func (m *Model) WellFormed(t *Tool) sat.Formula {
	valid := sat.False
	for _, side := range m.Sides {
		known := m.And(side.passesSchema(t), side.missingFromPins(t).Not())
		if p := t.pins[side.index]; p != nil {
			known = m.And(known, p.valid)
		}
		valid = m.Or(valid, known)
	}
	return m.And(m.argsAreObject, valid)
}

// Ordinary is true for the calls that an MCP client would make: well formed, over MCP, with no skill, and with
// what the server's headers need. A call of a built-in tool has its usual arguments.
func (m *Model) Ordinary(t *Tool) sat.Formula {
	usual := m.Or(sat.Const(t.BuiltIn == nil), m.isUsual)
	return m.And(m.On(lang.SurfaceMCP), m.hasSkill().Not(), m.WellFormed(t), m.Sides[0].lacksHeader(t).Not(), usual)
}
