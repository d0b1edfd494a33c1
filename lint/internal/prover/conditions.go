package prover

import (
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// conditionFormulas caches the formulas of a rule's conditions that are the same for every tool.
type conditionFormulas struct {
	tool, except []*nameAtom
	context      sat.Formula // surface, identity and time
	skill        sat.Formula // the call names a matching skill
	skillTools   []*nameAtom // the tools of the matching skills
	args         sat.Formula
	compiles     bool // false if a clause is invalid in this use, such as `detect` in a permission
}

type conditionsKey struct {
	conditions *lang.Conditions
	permission bool
	trusting   clause.Trusting
}

type conditionsText struct {
	hash       [sha256.Size]byte // of their JSON
	permission bool
	trusting   clause.Trusting
}

func (s *Side) formulasOf(c *lang.Conditions, permission bool) *conditionFormulas {
	var trusting clause.Trusting
	if c.ReadsTrust() {
		trusting = s.trusting
	}
	if f, ok := s.formulas[conditionsKey{c, permission, trusting}]; ok {
		return f
	}
	// Each policy has its own copy of the rules that it inherits.
	text, err := json.Marshal(c)
	key := conditionsText{sha256.Sum256(text), permission, trusting}
	if err != nil || s.formulasByText[key] == nil {
		s.formulasByText[key] = s.newFormulas(c, permission)
	}
	s.formulas[conditionsKey{c, permission, trusting}] = s.formulasByText[key]
	return s.formulasByText[key]
}

func (s *Side) newFormulas(c *lang.Conditions, permission bool) *conditionFormulas {
	m := s.model
	f := &conditionFormulas{
		tool: m.globAtoms(toolName, c.Tool), except: m.globAtoms(toolName, c.ExceptTool),
		context: sat.True, skill: sat.True,
	}
	if len(c.Surface) > 0 {
		f.context = sat.False
		for _, surface := range c.Surface {
			f.context = m.Or(f.context, m.On(surface))
		}
	}
	f.context = m.And(f.context, m.who(c, permission), m.when(c))
	if len(c.Skill) > 0 {
		f.skill = m.And(m.hasSkill(), m.anyGlob(skillName, c.Skill))
		for _, name := range slices.Sorted(maps.Keys(s.Doc.Skills)) {
			if slices.ContainsFunc(c.Skill, func(glob string) bool { return match.NewGlob(glob).Match(name) }) {
				f.skillTools = append(f.skillTools, m.globAtoms(toolName, s.Doc.Skills[name].Tools)...)
			}
		}
	}
	f.args, f.compiles = s.argumentsFormula(c, permission, nil)
	return f
}

func (m *Model) hasSkill() sat.Formula { return m.oneOf(skillName, []string{""}).Not() }

// argumentsFormula returns the formula for `args`, `egress` and `only_args`, and whether they compile.
func (s *Side) argumentsFormula(c *lang.Conditions, permission bool, pair *clause.ShapePair) (sat.Formula, bool) {
	var all []sat.Formula
	formulaOf := s.model.args.Clause
	if s.IgnoresFolders {
		formulaOf = s.model.args.ClauseWithoutFolders
	}
	for _, cl := range c.Args {
		f, err := formulaOf(cl, permission, pair, s.trusting.Trust)
		if err != nil {
			return sat.False, false
		}
		all = append(all, f)
	}
	if c.Egress != nil {
		f, err := s.model.args.Egress(*c.Egress, s.Doc.Egress, permission, pair, s.trusting)
		if err != nil {
			return sat.False, false
		}
		all = append(all, f)
	}
	if c.OnlyArgs != nil {
		all = append(all, s.model.args.OnlyArgs(c.OnlyArgs))
	}
	return s.model.And(all...), true
}

// applicable returns the formula for all conditions except those on skills and arguments.
func (s *Side) applicable(t *Tool, c *lang.Conditions, f *conditionFormulas) sat.Formula {
	m, named := s.model, sat.True
	if len(f.tool) > 0 {
		named = m.matchesAny(t, f.tool)
		if named == sat.False {
			return sat.False
		}
	}
	t.readsTime = t.readsTime || c.ReadsTime()
	readOnly := sat.True
	if c.ReadOnly != nil {
		readOnly = m.Or(m.isResourceOrPrompt(t), sat.Const(s.Doc.IsReadOnly(t.Name))).Is(*c.ReadOnly)
		if t.Name == "" {
			readOnly = m.Or(readOnly, m.oneOf(toolName, c.DisputedTools))
		} else if slices.Contains(c.DisputedTools, t.Name) {
			readOnly = sat.True
		}
	}
	return m.And(named, m.matchesAny(t, f.except).Not(), readOnly, f.context)
}

func (s *Side) matchesSkill(t *Tool, f *conditionFormulas) sat.Formula {
	return s.model.Or(f.skill, s.model.matchesAny(t, f.skillTools))
}

// Conditions is true for the calls of t that meet c, read as a permission or as a restriction.
func (s *Side) Conditions(t *Tool, c *lang.Conditions, permission bool) sat.Formula {
	f := s.formulasOf(c, permission)
	applicable := s.applicable(t, c, f)
	if applicable == sat.False {
		return sat.False
	}
	args := f.args
	// The arguments that a clause sees depend on the schema, so a changed schema needs a formula for each side.
	if last := len(t.pins) - 1; t.shape(0) != t.shape(last) {
		args, _ = s.argumentsFormula(c, permission, &clause.ShapePair{Own: t.shape(s.index), Other: t.shape(last - s.index)})
	}
	return s.model.And(applicable, s.matchesSkill(t, f), args)
}

// Applicable is true for the calls of t that would meet c, given the right arguments and skill.
func (s *Side) Applicable(t *Tool, c *lang.Conditions) sat.Formula {
	return s.applicable(t, c, s.formulasOf(c, false))
}

// Matches is true for the calls of t that a rule or guard matches.
func (s *Side) Matches(t *Tool, policy string, r *lang.Rule, guard bool) sat.Formula {
	permission := r.IsPermission(guard)
	now := s.For(policy, r, guard).Conditions(t, &r.Conditions, permission)
	if now == sat.False || !r.NeedsHistory() {
		return now
	}
	return s.model.And(now, s.History(policy, r, guard, permission))
}

// EndsSearch is true for the calls of t on which the engine tries no rule after r. The last parameter is the result of
// [Side.Matches] for r.
func (s *Side) EndsSearch(t *Tool, policy string, r *lang.Rule, matches sat.Formula) sat.Formula {
	switch {
	case r.Shadow || matches == sat.False:
		return sat.False
	case r.Verdict != lang.PendingApproval:
		return matches
	case r.Rate != nil || !s.isValidPermission(r):
		return sat.False
	}
	// The engine tries later rules after a `pending_approval` rule that matches in only some interpretations of the
	// arguments. To require all interpretations, evaluate the rule's conditions as a permission.
	certain := s.model.And(matches, s.For(policy, r, false).Conditions(t, &r.Conditions, true))
	if r.Sequence == nil {
		return certain
	}
	return s.model.And(certain, s.History(policy, r, false, true))
}

// isValidPermission reports whether a rule's conditions, and those of its sequence, can be read as permissions.
func (s *Side) isValidPermission(r *lang.Rule) bool {
	for _, c := range r.AllConditions() {
		if !s.formulasOf(c, true).compiles {
			return false
		}
	}
	return true
}
