package clause

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// Holds evaluates an atom with the real matchers. It guides searches, and no proof rests on it.
func (s *Space) Holds(f sat.F, call *Call) bool {
	a := s.atoms[f]
	c := a.claim
	if a.alike != nil {
		c = *a.alike
	}
	switch {
	case a.whole != nil:
		return a.whole.holds(call.subject(a.whole.sources[0]))
	case c.opaque != "":
		return false
	case c.source.destination && c.trait == stray:
		return false
	case c.source.destination:
		return call.Destination != "" && (c.trait == exists || c.test.has(c.trait, "url", jsonval.NewString(call.Destination)))
	}
	subject := call.subject(c.source)
	present := func(permission bool) bool { return c.source.presence(permission).Holds(subject) }
	switch {
	case c.trait == exists:
		return present(c.scope == firm)
	case c.trait == stray:
		return c.source.plain != nil && present(false) && c.source.plain.Get(call.Args) == nil
	case c.scope == seen && c.source.plain != nil && !declares(subject.Shape, c.source.plain):
		return false
	}
	return c.test.run(probe{c.source, c.trait}, subject)
}

// Call is what [Space.Holds] reads of a call. It must not change after the first use.
type Call struct {
	Args        *jsonval.Value
	Destination string
	Shape       *toolschema.Shape

	plain match.Subject
}

func (c *Call) subject(src *source) *match.Subject {
	if src.viewed {
		return &match.Subject{Args: c.Args, Shape: src.shapeFor(c.Shape)}
	}
	c.plain.Args, c.plain.Shape = c.Args, c.Shape
	return &c.plain
}

// presence is `exists: true` for the source.
func (src *source) presence(permission bool) *match.Clause {
	known := &src.anyValue
	if permission {
		known = &src.firmValue
	}
	if *known == nil {
		*known, _ = match.NewClause(src.clause(lang.Clause{Op: lang.OpExists, Values: []*jsonval.Value{jsonval.NewBool(true)}}), permission)
	}
	return *known
}

// Hopeless reports whether [Space.Build] never makes a literal true.
func (s *Space) Hopeless(literal sat.F) bool {
	a := s.atoms[literal]
	return a != nil && a.opaque != "" && a.whole == nil && a.alike == nil
}

// Binds reports whether a literal speaks of the same source as one of the others.
func (s *Space) Binds(literal sat.F, others []sat.F) bool {
	a := s.atoms[literal.Plain()]
	return a != nil && a.source != nil && a.opaque == "" && slices.ContainsFunc(others, func(other sat.F) bool {
		b := s.atoms[other.Plain()]
		return b != nil && b.source != nil && b.source.base == a.source.base
	})
}
