package prover

import (
	"cmp"
	"slices"

	"github.com/mcpfw/mcpfw/internal/mcpparams"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// Case is a call that was built for a question, with the history that it supposes.
type Case struct {
	Call     lang.Call
	Approver string
	// World says which formulas hold for it.
	World *sat.World

	model            *Model
	tool             *Tool
	args             clause.Call
	holding, failing []*past
}

// NeedsHistory reports whether the case supposes earlier calls, or a cost.
func (c *Case) NeedsHistory() bool { return len(c.holding) > 0 }

func (m *Model) plainCase(t *Tool) *Case {
	if t.plain == nil {
		t.plain = m.build(Question{Tool: t}, nil)
	}
	return t.plain
}

func (m *Model) build(q Question, literals []F) *Case {
	t := q.Tool
	c := &Case{model: m, tool: t}
	c.holding, c.failing = m.pastLiterals(literals)
	if c.Call.Tool = t.Name; t.Name == "" {
		c.Call.Tool, _ = m.spell(toolName, literals)
	}
	c.Call.Caller, _ = m.spell(callerName, literals)
	c.Call.Skill, _ = m.spell(skillName, literals)
	c.Approver, _ = m.spell(approverName, literals)
	switch unchecked, byModel := slices.Contains(literals, m.unchecked), slices.Contains(literals, m.byModel); {
	case unchecked && byModel:
		c.Call.Surface = lang.SurfaceInbound
	case unchecked:
		c.Call.Surface = lang.SurfaceEgress
	case byModel:
		c.Call.Surface = lang.SurfaceResponse
	}

	egress := c.Call.Surface == lang.SurfaceEgress
	r := clause.Request{
		Literals: literals, Schema: schema.New(nil), Wanted: q.Wanted,
		Destination: egress && !slices.Contains(literals, m.usable.Not()), Reported: egress,
	}
	var refusing *pin
	for _, p := range t.pins {
		switch {
		case p == nil:
		case slices.Contains(literals, p.valid.Not()):
			refusing = p
		case !r.Valid:
			r.Schema, r.Valid = p.schema, slices.Contains(literals, p.valid)
		}
	}
	c.Call.Args, c.Call.Destination = m.args.Build(r)
	if refusing != nil && refusing.schema.Valid(c.Call.Args) {
		c.Call.Args = m.invalid(r, refusing, c.Call.Args)
	}
	if slices.Contains(literals, m.object.Not()) {
		c.Call.Args = jsonval.NewString("text")
	}
	return c.seal()
}

// caseOf is the case of a call with no history.
func (m *Model) caseOf(t *Tool, call lang.Call) *Case {
	return (&Case{Call: call, model: m, tool: t}).seal()
}

func (c *Case) seal() *Case {
	c.args = clause.Call{Args: c.Call.Args, Destination: c.Call.Destination, Shape: cmp.Or(c.params(), c.tool.shape(0))}
	c.World = c.model.World(c.holds)
	return c
}

// params is the shape of the method that the call stands for, or nil for a tool call.
func (c *Case) params() *toolschema.Shape { return mcpparams.Shapes[lang.MethodOf(&c.Call)] }

// invalid looks for arguments that one side's schema refuses and, if asked for, the other's takes.
func (m *Model) invalid(r clause.Request, refusing *pin, otherwise *jsonval.Value) *jsonval.Value {
	for _, probe := range slices.Concat(r.Schema.Probes(), refusing.schema.Probes()) {
		if args, valid := r.Schema.Args(probe); refusing.schema.Valid(args) || r.Valid && !valid {
			continue
		}
		r.Fixed = []schema.Setting{probe}
		if args, _ := m.args.Build(r); !refusing.schema.Valid(args) {
			return args
		}
	}
	return otherwise
}

func (c *Case) holds(atom F) bool {
	m := c.model
	if m.args.Owns(atom) {
		return m.args.Holds(atom, &c.args)
	}
	if n := m.names[atom]; n != nil {
		return n.match([fields]string{c.Call.Tool, c.Call.Caller, c.Call.Skill, c.Approver}[n.field])
	}
	if p := m.pasts[atom]; p != nil {
		return slices.ContainsFunc(c.holding, func(held *past) bool { return held == p || m.follows(held, p) })
	}
	switch surface := c.Call.Surface; atom {
	case m.unchecked:
		return surface == lang.SurfaceInbound || surface == lang.SurfaceEgress
	case m.byModel:
		return surface == lang.SurfaceInbound || surface == lang.SurfaceResponse
	case m.asMethod:
		return c.params() != nil
	case m.object:
		return c.Call.Args.Kind() == jsonval.Object
	case m.usable:
		return match.UsableDestination(&match.Subject{Args: c.Call.Args, Destination: c.Call.Destination})
	}
	return slices.ContainsFunc(c.tool.pins, func(p *pin) bool { return p != nil && p.valid == atom && p.schema.Valid(c.Call.Args) })
}
