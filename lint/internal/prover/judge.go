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

// Judgement is what a policy enforces on the calls of one tool. It follows
// the engine step by step, up to the second check of a redacted call.
type Judgement struct {
	Deny F
	Hold F // or deny
	// Redacts says, for each detector and each pattern, when it finds something that is replaced.
	Redacts map[string]F
	// Approvable holds if the approver may release the call from every rule that holds it.
	Approvable F
	// Causes lists all that can give a verdict, in the order in which the engine names them.
	Causes []Cause
}

// Cause is a rule, a guard, or one of the engine's own steps.
type Cause struct {
	Name    string // as in a decision
	Verdict lang.Verdict
	Matches F // taken alone
	Applies F // no earlier rule has ended the search
	Rule    *lang.Rule
	Guard   bool
}

// Judge returns what a policy, or with "" the lack of one, makes of a tool's calls.
func (s *Side) Judge(t *Tool, policy string) *Judgement {
	j := &Judgement{Deny: sat.False, Hold: sat.False, Approvable: sat.True, Redacts: map[string]F{}}
	p, ok := s.Doc.Policies[policy]
	if !ok {
		return j
	}
	if !p.Shadow {
		s.lay(j, Cause{Name: lang.RuleMethods, Verdict: lang.Deny, Matches: s.methodRefused(t, p.Methods)})
		s.runRules(j, t, policy)
	}
	for i := range p.Guards {
		if g := &p.Guards[i]; !g.Shadow && (g.Firm || !p.Shadow) {
			s.lay(j, Cause{Name: g.ID, Verdict: g.Verdict, Matches: s.Matches(t, policy, g, true), Rule: g, Guard: true})
		}
	}
	if !p.Shadow {
		s.laySkills(j, t)
		s.lay(j, Cause{Name: lang.RulePins, Verdict: lang.Deny, Matches: s.unpinned(t)})
		s.lay(j, Cause{Name: lang.RuleSchema, Verdict: lang.Deny, Matches: s.wellFormed(t).Not()})
	}
	return j
}

// effect says where a verdict denies, and where it holds or denies.
func (m *Model) effect(v lang.Verdict) (deny, hold F) {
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

// lay puts a cause on top of the verdict so far.
func (s *Side) lay(j *Judgement, c Cause) {
	m := s.model
	c.Applies = c.Matches
	deny, hold := m.effect(c.Verdict)
	j.Deny, j.Hold = m.Or(j.Deny, m.And(c.Applies, deny)), m.Or(j.Hold, m.And(c.Applies, hold))
	m.note(j, c)
}

func (m *Model) note(j *Judgement, c Cause) {
	if c.Matches == sat.False {
		return
	}
	j.Causes = append(j.Causes, c)
	switch {
	case c.Verdict == lang.PendingApproval && c.Rule != nil && len(c.Rule.Approvers) > 0:
		j.Approvable = m.And(j.Approvable, m.Or(c.Applies.Not(), m.anyGlob(approverName, c.Rule.Approvers)))
	case c.Verdict == lang.Sanitize:
		set, _ := detect.Parse(c.Rule.Redact...)
		what := set.Names()
		for _, pattern := range c.Rule.RedactRegex {
			what = append(what, customPrefix+pattern)
		}
		for _, redactor := range what {
			j.Redacts[redactor] = m.Or(j.Redacted(redactor), m.And(c.Applies, m.finds(redactor)))
		}
	}
}

// Redacted is an entry of Redacts, or false.
func (j *Judgement) Redacted(redactor string) F {
	if f, ok := j.Redacts[redactor]; ok {
		return f
	}
	return sat.False
}

// customPrefix sets a pattern apart from a detector's name.
const customPrefix = "/"

func (m *Model) finds(redactor string) F {
	atom, ok := m.redactsBy[redactor]
	if !ok {
		pattern, custom := strings.CutPrefix(redactor, customPrefix)
		c := lang.Clause{Arg: []string{"$..*"}, Op: lang.OpDetect, Values: []*jsonval.Value{jsonval.NewString(pattern)}}
		if custom {
			c.Op = lang.OpRegex
		}
		atom = m.args.Like(c)
		m.redactsBy[redactor] = atom
	}
	return atom
}

func (s *Side) methodRefused(t *Tool, methods []string) F {
	refused := func(method string) F { return sat.Const(!match.NewMethods(methods).Pass(method)) }
	m := s.model
	return m.Or(
		m.And(m.On(lang.SurfaceMCP), m.notToolsCall(t).Not(), refused(lang.ToolsCall)),
		m.And(m.method(t, lang.ResourcesRead), refused(lang.ResourcesRead)),
		m.And(m.method(t, lang.PromptsGet), refused(lang.PromptsGet)))
}

var skillVerdicts = map[lang.SkillMode]lang.Verdict{lang.SkillAllow: lang.Allow, lang.SkillQuarantine: lang.PendingApproval}

func (s *Side) laySkills(j *Judgement, t *Tool) {
	m, undeclared := s.model, s.model.namesSkill()
	for _, name := range slices.Sorted(maps.Keys(s.Doc.Skills)) {
		skill, named := s.Doc.Skills[name], m.And(m.namesSkill(), m.among(skillName, []string{name}))
		verdict, ok := skillVerdicts[skill.Mode]
		if !ok {
			verdict = lang.Deny
		}
		s.lay(j, Cause{Name: lang.SkillPrefix + name, Verdict: verdict, Matches: m.Or(named, m.Named(t, skill.Tools...))})
		undeclared = m.And(undeclared, named.Not())
	}
	s.lay(j, Cause{Name: lang.SkillPrefix, Verdict: lang.PendingApproval, Matches: undeclared})
}

// unpinned holds for calls that name a pinned server and none of its tools.
func (s *Side) unpinned(t *Tool) F {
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
	return m.And(m.Named(t, servers...), m.On(lang.SurfaceEgress).Not(), m.notToolsCall(t).Not())
}

// wellFormed holds for calls that pass the engine's `schema` step.
func (s *Side) wellFormed(t *Tool) F {
	m := s.model
	fits := m.object
	if p := t.pins[s.index]; p != nil {
		valid := p.valid
		if p.source.Get("type").Text() == "object" && p.source.Get("$ref") == nil {
			valid = m.And(valid, m.object)
		}
		fits = m.If(m.Or(m.unchecked, m.notToolsCall(t)), m.object, valid)
	}
	return m.And(fits, m.Or(m.On(lang.SurfaceEgress).Not(), m.usable))
}

// Plausible holds for calls that name a known tool and are well formed, for some side.
func (m *Model) Plausible(t *Tool) F {
	valid := sat.False
	for _, side := range m.Sides {
		known := m.And(side.wellFormed(t), side.unpinned(t).Not())
		if p := t.pins[side.index]; p != nil {
			known = m.And(known, p.valid)
		}
		valid = m.Or(valid, known)
	}
	return m.And(m.object, valid)
}

// Usual holds for plausible calls as an MCP client makes them, naming no skill.
func (m *Model) Usual(t *Tool) F {
	return m.And(m.On(lang.SurfaceMCP), m.namesSkill().Not(), m.Plausible(t))
}
