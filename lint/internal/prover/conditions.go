package prover

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// part is what some conditions come to whatever the tool.
type part struct {
	tool, except []*name
	setting      F // surface and caller
	skill        F // the call names a skill that fits
	owned        []*name
	args         F
	readable     bool // the clauses compile
}

type partKey struct {
	conditions *lang.Conditions
	permission bool
}

func (s *Side) part(c *lang.Conditions, permission bool) *part {
	if p, ok := s.parts[partKey{c, permission}]; ok {
		return p
	}
	m := s.model
	p := &part{tool: m.globs(toolName, c.Tool), except: m.globs(toolName, c.ExceptTool), setting: sat.True, skill: sat.True}
	if len(c.Surface) > 0 {
		p.setting = sat.False
		for _, surface := range c.Surface {
			p.setting = m.Or(p.setting, m.On(surface))
		}
	}
	if len(c.Caller) > 0 {
		p.setting = m.And(p.setting, m.anyGlob(callerName, c.Caller))
	}
	if len(c.Skill) > 0 {
		p.skill = m.And(m.namesSkill(), m.anyGlob(skillName, c.Skill))
		for _, name := range slices.Sorted(maps.Keys(s.Doc.Skills)) {
			if slices.ContainsFunc(c.Skill, func(glob string) bool { return match.NewGlob(glob).Match(name) }) {
				p.owned = append(p.owned, m.globs(toolName, s.Doc.Skills[name].Tools)...)
			}
		}
	}
	p.args, p.readable = s.arguments(c, permission, nil)
	s.parts[partKey{c, permission}] = p
	return p
}

func (m *Model) namesSkill() F { return m.among(skillName, []string{""}).Not() }

func (s *Side) arguments(c *lang.Conditions, permission bool, view *clause.View) (F, bool) {
	var all []F
	for _, written := range c.Args {
		f, err := s.model.args.Clause(written, permission, view)
		if err != nil {
			return sat.False, false
		}
		all = append(all, f)
	}
	if c.Egress != nil {
		f, err := s.model.args.Egress(*c.Egress, s.Doc.Egress, permission, view)
		if err != nil {
			return sat.False, false
		}
		all = append(all, f)
	}
	return s.model.And(all...), true
}

// fits holds where all conditions do but those on skills and arguments.
func (s *Side) fits(t *Tool, c *lang.Conditions, p *part) F {
	m, named := s.model, sat.True
	if len(p.tool) > 0 {
		if named = m.named(t, p.tool); named == sat.False {
			return sat.False
		}
	}
	readOnly := sat.True
	if c.ReadOnly != nil {
		pin := t.pins[s.index]
		readOnly = m.Or(m.notToolsCall(t), sat.Const(pin != nil && pin.readOnly)).Is(*c.ReadOnly)
		if t.Name == "" {
			readOnly = m.Or(readOnly, m.among(toolName, c.DisputedTools))
		} else if slices.Contains(c.DisputedTools, t.Name) {
			readOnly = sat.True
		}
	}
	return m.And(named, m.named(t, p.except).Not(), readOnly, p.setting)
}

func (s *Side) skilled(t *Tool, p *part) F { return s.model.Or(p.skill, s.model.named(t, p.owned)) }

// Conditions holds for the calls of t that meet c, read as permissions or as restrictions.
func (s *Side) Conditions(t *Tool, c *lang.Conditions, permission bool) F {
	p := s.part(c, permission)
	fits := s.fits(t, c, p)
	if fits == sat.False {
		return sat.False
	}
	args := p.args
	// Which arguments a clause sees depends on the schema, so there the sides may differ.
	if t.shape(0) != t.shape(len(t.pins)-1) {
		args, _ = s.arguments(c, permission, &clause.View{Own: t.shape(s.index), Other: t.shape(len(t.pins) - 1 - s.index)})
	}
	return s.model.And(fits, s.skilled(t, p), args)
}

func (t *Tool) shape(side int) *toolschema.Shape {
	if t.pins[side] == nil {
		return nil
	}
	return t.pins[side].shape
}

// Fits holds for the calls of t that c could meet with the right arguments and skill.
func (s *Side) Fits(t *Tool, c *lang.Conditions) F { return s.fits(t, c, s.part(c, false)) }

// Matches holds for the calls of t that a rule or guard of a policy matches.
func (s *Side) Matches(t *Tool, policy string, r *lang.Rule, guard bool) F {
	permission := r.IsPermission(guard)
	now := s.Conditions(t, &r.Conditions, permission)
	if now == sat.False || !r.NeedsHistory() {
		return now
	}
	return s.model.And(now, s.History(policy, r, permission))
}

// Ends holds for the calls of t that no rule after r is tried on, given [Side.Matches].
func (s *Side) Ends(t *Tool, policy string, r *lang.Rule, matches F) F {
	switch {
	case r.Shadow || matches == sat.False:
		return sat.False
	case r.Verdict != lang.PendingApproval:
		return matches
	case r.Rate != nil || !s.part(&r.Conditions, true).readable:
		return sat.False
	}
	// A hold that matches only through doubt lets the later rules run.
	sure := s.model.And(matches, s.Conditions(t, &r.Conditions, true))
	if r.Sequence == nil {
		return sure
	}
	for i := range r.Sequence.After {
		if !s.part(&r.Sequence.After[i].Conditions, true).readable {
			return sat.False
		}
	}
	return s.model.And(sure, s.History(policy, r, true))
}
