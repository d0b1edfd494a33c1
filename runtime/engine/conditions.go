package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/internal/mcpparams"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// facts is all that conditions can ask of a call.
type facts struct {
	call     lang.Call
	pin      *pin // nil unless pinned
	readOnly bool
	owners   []*skill // the skills whose `tools` take in this one
	subject  match.Subject
}

func (e *Engine) learn(f *facts, call lang.Call) {
	call.Surface = cmp.Or(call.Surface, lang.SurfaceMCP)
	call.Run = cmp.Or(call.Run, call.Caller)
	f.call, f.pin = call, e.pins[call.Tool]
	f.subject.Args, f.subject.Inputs, f.subject.Destination = call.Args, call.Inputs, call.Destination
	if method := lang.MethodOf(&f.call); method != lang.ToolsCall {
		f.pin, f.readOnly, f.subject.Shape = nil, true, mcpparams.Shapes[method]
	}
	if f.pin != nil {
		f.readOnly, f.subject.Shape = f.pin.readOnly, f.pin.shape()
	}
	for s := range e.skills.fitting(call.Tool) {
		f.owners = append(f.owners, s)
	}
}

// conditions is [lang.Conditions] as permissions or as restrictions, but for
// `tool`, which is the business of the index.
type conditions struct {
	exceptTool []match.ToolGlob
	source     *lang.Conditions
	surface    []lang.Surface
	skill      []match.Glob
	caller     []match.Glob
	clauses    []*match.Clause
	egress     *match.Egress
}

func newConditions(source lang.Conditions, lists map[string][]string, permission bool) (conditions, error) {
	c := conditions{
		exceptTool: toolGlobs(source.ExceptTool),
		source:     &source,
		surface:    source.Surface,
		skill:      each(source.Skill, match.NewGlob),
		caller:     each(source.Caller, match.NewGlob),
	}
	for i, written := range source.Args {
		clause, err := match.NewClause(written, permission)
		if err != nil {
			return c, fmt.Errorf("args[%d]: %w", i, err)
		}
		c.clauses = append(c.clauses, clause)
	}
	if source.Egress != nil {
		var err error
		if c.egress, err = match.NewEgress(*source.Egress, lists, permission); err != nil {
			return c, fmt.Errorf("egress: %w", err)
		}
	}
	return c, nil
}

func (c *conditions) hold(f *facts) bool {
	if c.misfit(f) != "" || !c.fitSkill(f) {
		return false
	}
	for _, clause := range c.clauses {
		if !clause.Holds(&f.subject) {
			return false
		}
	}
	return c.egress == nil || c.egress.Holds(&f.subject)
}

// misfit names the first condition that fails whatever the call's arguments and skill, or "".
func (c *conditions) misfit(f *facts) string {
	switch {
	case anyTool(c.exceptTool, f.call.Tool):
		return "except_tool"
	case !c.source.FitsReadOnly(f.call.Tool, f.readOnly):
		return "read_only"
	case len(c.surface) > 0 && !slices.Contains(c.surface, f.call.Surface):
		return "surface"
	case len(c.caller) > 0 && !anyGlob(c.caller, f.call.Caller):
		return "caller"
	}
	return ""
}

func (c *conditions) fitSkill(f *facts) bool {
	return len(c.skill) == 0 || f.call.Skill != "" && anyGlob(c.skill, f.call.Skill) ||
		slices.ContainsFunc(f.owners, func(s *skill) bool { return anyGlob(c.skill, s.name) })
}

func anyGlob(globs []match.Glob, text string) bool {
	for i := range globs {
		if globs[i].Match(text) {
			return true
		}
	}
	return false
}
