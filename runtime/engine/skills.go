package engine

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// skill is a declared skill that owns some tools.
type skill struct {
	name string
	mode lang.SkillMode
}

func newSkills(doc *lang.Document) (skills indexed[*skill]) {
	for _, name := range slices.Sorted(maps.Keys(doc.Skills)) {
		if s := doc.Skills[name]; len(s.Tools) > 0 {
			skills.add(&skill{name, s.Mode}, s.Tools)
		}
	}
	skills.seal()
	return skills
}

func (e *Engine) applySkills(r *ruling, f *facts) {
	if name := f.call.Skill; name != "" {
		if s, ok := e.doc.Skills[name]; ok {
			skill{name, s.Mode}.apply(r)
		} else {
			r.tighten(lang.PendingApproval, lang.SkillPrefix+name, "the call names a skill that is not declared")
		}
	}
	for _, s := range f.owners {
		s.apply(r)
	}
}

func (s skill) apply(r *ruling) {
	switch s.mode {
	case lang.SkillAllow:
	case lang.SkillQuarantine:
		r.tighten(lang.PendingApproval, lang.SkillPrefix+s.name, "skill "+s.name+" is in quarantine")
	default:
		r.tighten(lang.Deny, lang.SkillPrefix+s.name, "skill "+s.name+" is blocked")
	}
}
