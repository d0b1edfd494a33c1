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

// Candidate is a call that was built for a query, with the history that it assumes. It becomes a witness once
// the engine confirms it.
type Candidate struct {
	Call lang.Call
	// Assignment gives the value of each formula for this call.
	Assignment *sat.Assignment

	model *Model
	tool  *Tool
	args  clause.Call
	// These are the sequences, rates and caps that earlier calls must trigger, and must not trigger.
	triggered, untriggered []*historyAtom
}

// NeedsHistory reports whether the candidate assumes that a sequence, rate or cap has triggered, or a value is trusted.
func (c *Candidate) NeedsHistory() bool { return len(c.triggered)+len(c.args.Vouched) > 0 }

func (m *Model) simplestCandidate(t *Tool) *Candidate {
	if t.simplest == nil {
		t.simplest = m.buildCandidate(Query{Tool: t}, nil)
	}
	return t.simplest
}

// buildCandidate tries to build a call that makes the literals true. If that fails, it tries in other folders, and
// with no values for the placeholders of the subject and claims.
func (m *Model) buildCandidate(q Query, literals []sat.Formula) (first *Candidate) {
	name, ownName := q.Tool.Name, ""
	if name == "" {
		name, _ = m.solveName(toolName, literals)
		ownName, _ = m.ownToolName(literals)
	} else if !lang.NamesServer(name) {
		ownName = name
	}
	all := m.args.FoldersToTry(literals, ownName != "")
	if m.wastedRetries > retryBudget {
		all = all[:1]
	}
	for _, id := range m.identitiesToTry(literals) {
		for _, folders := range all {
			call := lang.Call{Tool: name, Folders: folders}.MadeBy(id)
			if first != nil && folders.Cwd != "" {
				call.Tool = cmp.Or(ownName, name)
			}
			c := m.completeCandidate(q, literals, call)
			unmet := func(l sat.Formula) bool { return m.args.ReadsContext(l) && !c.Assignment.Satisfies(l) }
			if !slices.ContainsFunc(literals, unmet) {
				return c
			}
			first = cmp.Or(first, c)
		}
	}
	m.wastedRetries += len(all) - 1
	return first
}

// identitiesToTry returns an identity that gives the placeholders values, then one that lacks each value in turn, and
// then one that lacks them all.
func (m *Model) identitiesToTry(literals []sat.Formula) []lang.Identity {
	const maxLeftOut = 3
	placeholders := m.args.IdentityPlaceholders(literals)
	all := []lang.Identity{m.buildIdentity(literals, placeholders)}
	for i := range min(len(placeholders), maxLeftOut) {
		all = append(all, m.buildIdentity(literals, slices.Delete(slices.Clone(placeholders), i, i+1)))
	}
	if len(placeholders) > 1 {
		all = append(all, m.buildIdentity(literals, nil))
	}
	return all
}

// completeCandidate is [Model.buildCandidate] for a call that has its tool, its identity and its folders.
func (m *Model) completeCandidate(q Query, literals []sat.Formula, call lang.Call) *Candidate {
	t := q.Tool
	c := &Candidate{Call: call, model: m, tool: t}
	c.triggered, c.untriggered = m.splitHistory(literals)
	c.Call.Skill, _ = m.solveName(skillName, literals)
	if t.readsTime {
		c.Call.At, _ = m.solveTime(literals)
	}
	noSchemaCheck, viaModelAPI := slices.Contains(literals, m.noSchemaCheck), slices.Contains(literals, m.viaModelAPI)
	switch {
	case noSchemaCheck && viaModelAPI:
		c.Call.Surface = lang.SurfaceInbound
	case noSchemaCheck:
		c.Call.Surface = lang.SurfaceEgress
	case viaModelAPI:
		c.Call.Surface = lang.SurfaceResponse
	}

	egress := c.Call.Surface == lang.SurfaceEgress
	r := clause.Request{
		Literals: literals, Schema: schema.New(nil), Wanted: q.Wanted, Where: m.whereOf(call),
		Vouchers:         m.vouchersFor(literals),
		NeedsDestination: egress && !slices.Contains(literals, m.hasDestination.Not()), AllowsDestination: egress,
	}
	var rejecting *pin
	for _, p := range t.pins {
		switch {
		case p == nil:
		case slices.Contains(literals, p.valid.Not()):
			rejecting = p
		case !r.MustBeValid:
			r.Schema, r.MustBeValid = p.schema, slices.Contains(literals, p.valid)
		}
	}
	if t.BuiltIn != nil {
		r.Schema = t.BuiltIn.usual
	}
	built := m.args.Build(r)
	if t.BuiltIn != nil && slices.Contains(literals, m.isUsual) {
		built.Args = t.BuiltIn.moveIntoFormat(built.Args)
	}
	c.Call.Args, c.Call.Inputs, c.Call.Destination = built.Args, built.Inputs, built.Destination
	c.args.Vouched = built.Vouched
	if rejecting != nil && rejecting.schema.Valid(c.Call.Args) {
		c.Call.Args = m.invalidArgs(r, rejecting, c.Call.Args)
	}
	if slices.Contains(literals, m.argsAreObject.Not()) {
		c.Call.Args = jsonval.NewString("text")
	}
	return c.finish()
}

// candidateFor wraps an existing call, with no history.
func (m *Model) candidateFor(t *Tool, call lang.Call) *Candidate {
	return (&Candidate{Call: call, model: m, tool: t}).finish()
}

// finish sets up the Assignment, once the call is complete.
func (c *Candidate) finish() *Candidate {
	shape := cmp.Or(c.methodShape(), c.tool.shape(0))
	c.args = clause.Call{
		Tool: c.Call.Tool, Args: c.Call.Args, Inputs: c.Call.Inputs, Destination: c.Call.Destination,
		Shape: shape, Where: c.model.whereOf(c.Call), Vouched: c.args.Vouched,
	}
	c.Assignment = c.model.Assign(c.evalAtom)
	return c
}

func (m *Model) whereOf(call lang.Call) clause.Where {
	call.Subject = m.subjectOf(&call)
	return clause.WhereOf(&call)
}

// methodShape returns the shape of the params of resources/read or prompts/get, or nil for a tool call.
func (c *Candidate) methodShape() *toolschema.Shape { return mcpparams.Shapes[lang.MethodOf(&c.Call)] }

// invalidArgs looks for arguments that the schema of the rejecting pin does not accept. If r.MustBeValid is set,
// r.Schema must accept them. If there are no such arguments, it returns the fallback.
func (m *Model) invalidArgs(r clause.Request, rejecting *pin, fallback *jsonval.Value) *jsonval.Value {
	for _, setting := range slices.Concat(r.Schema.BoundaryCases(), rejecting.schema.BoundaryCases()) {
		args, valid := r.Schema.Args(setting)
		if rejecting.schema.Valid(args) || r.MustBeValid && !valid {
			continue
		}
		r.Fixed = []schema.Setting{setting}
		args = m.args.Build(r).Args
		if !rejecting.schema.Valid(args) {
			return args
		}
	}
	return fallback
}

func (c *Candidate) evalAtom(atom sat.Formula) bool {
	m := c.model
	if m.args.Owns(atom) {
		return m.args.Eval(atom, &c.args)
	}
	if n := m.names[atom]; n != nil {
		return n.match([numNameFields]string{c.Call.Tool, c.Call.Caller, c.Call.Skill, c.args.Where.Subject}[n.field])
	}
	if a := m.claims[atom]; a != nil {
		return a.holdsFor(c.Call.Claims)
	}
	if a, ok := m.headers[atom]; ok {
		return a.holdsFor(lang.Identity{Subject: c.args.Where.Subject, Claims: c.Call.Claims})
	}
	if a := m.times[atom]; a != nil {
		return a.holdsAt(cmp.Or(c.Call.At, m.Now))
	}
	if h := m.histories[atom]; h != nil {
		return slices.ContainsFunc(c.triggered, func(t *historyAtom) bool { return t == h || m.implies(t, h) })
	}
	switch surface := c.Call.Surface; atom {
	case m.noSchemaCheck:
		return surface == lang.SurfaceInbound || surface == lang.SurfaceEgress
	case m.viaModelAPI:
		return surface == lang.SurfaceInbound || surface == lang.SurfaceResponse
	case m.isMethod:
		return c.methodShape() != nil
	case m.isUsual:
		return c.tool.BuiltIn != nil && c.tool.BuiltIn.IsUsual(c.Call.Args)
	case m.argsAreObject:
		return c.Call.Args.Kind() == jsonval.Object
	case m.hasDestination:
		return match.UsableDestination(&match.ParsedCall{Args: c.Call.Args, Destination: c.Call.Destination})
	}
	return slices.ContainsFunc(c.tool.pins, func(p *pin) bool {
		return p != nil && p.valid == atom && p.schema.Valid(c.Call.Args)
	})
}
