package clause

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// Eval evaluates an atom on a call, with the engine's matchers. It only guides the search for witnesses: no
// proof depends on it.
func (th *Theory) Eval(f sat.Formula, call *Call) bool {
	a := th.atoms[f]
	p := a.predicate
	if a.hint != nil {
		p = *a.hint
	}
	if p.filter.trust != nil {
		call = call.filtered(p.filter)
	}
	switch {
	case a.only != nil:
		_, found := a.only.Other(&match.ParsedCall{Args: call.Args, Inputs: call.Inputs})
		return !found
	case a.whole != nil && a.whole.ignoresFolders:
		parsed := call.Where.withoutFolders().parsed(call.Args)
		parsed.SetTool(call.Tool)
		parsed.Shape, parsed.Trusted = a.whole.sources[0].shapeFor(call.Shape), call.answers(a.whole.untrusted.trust)
		return a.whole.matches(parsed)
	case a.whole != nil:
		parsed := call.parsed(a.whole.sources[0])
		parsed.Trusted = call.answers(a.whole.untrusted.trust)
		defer func() { parsed.Trusted = nil }()
		return a.whole.matches(parsed)
	case p.opaque != "":
		return false
	case p.source.destination && p.property == wrongCase:
		return false
	case p.source.destination:
		return call.Destination != "" &&
			(p.property == exists || p.test.hasProperty(p.property, "url", jsonval.NewString(call.Destination), call.Where))
	}
	parsed := call.parsed(p.source)
	present := func(permission bool) bool { return p.source.existsClause(permission).Matches(parsed) }
	switch {
	case p.property == exists:
		return present(p.scope == scopeExact)
	case p.property == wrongCase:
		return p.source.fixedPath != nil && present(false) && p.source.fixedPath.Get(call.Args) == nil
	case p.scope == scopeDeclared && p.source.fixedPath != nil && standingOf(parsed.Shape, p.source.fixedPath) == undeclared:
		return false
	}
	return p.test.eval(matcherKey{p.source, p.property}, parsed)
}

// Call is the part of a call that [Theory.Eval] reads. It must not change after its first use.
type Call struct {
	Tool        string
	Args        *jsonval.Value
	Inputs      *jsonval.Value // read only by `only_args`
	Destination string
	Shape       *toolschema.Shape
	Where       Where
	Vouched     []Vouched

	common match.ParsedCall // reused for every source whose perSide is false
}

func (c *Call) parsed(src *source) *match.ParsedCall {
	if src.perSide {
		s := c.Where.parsed(c.Args)
		s.Shape = src.shapeFor(c.Shape)
		return s
	}
	c.common.Args, c.common.Shape, c.common.Folders, c.common.RunsInCwd = c.Args, c.Shape, c.Where.Folders, c.Where.RunsInCwd
	c.common.SetTool(c.Tool)
	c.common.Subject, c.common.Claims = c.Where.Subject, c.Where.Claims
	return &c.common
}

// existsClause returns the compiled clause `exists: true` for the source.
func (src *source) existsClause(permission bool) *match.Clause {
	cached := &src.existsRestriction
	if permission {
		cached = &src.existsPermission
	}
	if *cached == nil {
		c := lang.Clause{Op: lang.OpExists, Values: []*jsonval.Value{jsonval.NewBool(true)}}
		*cached, _ = match.NewClause(src.clause(c), permission)
	}
	return *cached
}

// Unbuildable reports whether [Theory.Build] has no way to make the literal true.
func (th *Theory) Unbuildable(literal sat.Formula) bool {
	a := th.atoms[literal]
	return a != nil && a.opaque != "" && a.whole == nil && a.hint == nil && a.only == nil
}

// SharesSource reports whether a literal is about the same source as one of the others.
func (th *Theory) SharesSource(literal sat.Formula, others []sat.Formula) bool {
	a := th.atoms[literal.Positive()]
	return a != nil && a.source != nil && a.opaque == "" && slices.ContainsFunc(others, func(other sat.Formula) bool {
		b := th.atoms[other.Positive()]
		return b != nil && b.source != nil && b.source.shared == a.source.shared
	})
}
