package match

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// pool is all that a condition selected.
type pool struct {
	sets   [standings]outcomes
	values int
	// hollow is set if a variant key is empty, or a string parses to nothing, so that a server might see no value.
	hollow bool
}

func (p *pool) all() outcomes {
	return p.sets[firm] | p.sets[variant] | p.sets[stray] | p.sets[undeclared]
}

// missing reports whether a server might see no value.
func (p *pool) missing() bool { return p.sets[firm] == 0 || p.hollow }

// condition is what clauses and egress conditions share: how values are
// selected, and the table of permissions and restrictions.
type condition struct {
	paths []ArgPath
	kind  lang.ArgKind // if there are no paths
	key   string       // if the only path is $.key
	test  test
	// lists is set if the test reads an array as a whole, and destination if it also reads the call's destination.
	lists, destination bool

	permission, not, optional bool
	every                     bool     // all values must hold, not just one
	holding                   outcomes // those that satisfy the condition
}

func (c *condition) holds(s *Subject) bool {
	if c.key == "" || s.Inputs != nil {
		return c.holdsInFull(s)
	}
	// Most clauses meet one scalar under its exact key.
	var v *jsonval.Value
	for _, m := range s.Args.Members() {
		if m.Key == c.key {
			v = m.Value
		} else if strings.EqualFold(m.Key, c.key) {
			return c.holdsInFull(s)
		}
	}
	if _, declared := s.Shape.Property(c.key); !declared || !isScalar(v) || LooksLikeJSON(v.Text()) {
		return c.holdsInFull(s)
	}
	return c.quantified(c.test.read(s, site{value: v, key: c.key, in: s.Args, inShape: s.Shape}))
}

func (c *condition) holdsInFull(s *Subject) bool {
	p := c.gather(s, false)
	held := c.decide(&p)
	if s.Inputs == nil || held != c.permission {
		return held
	}
	if p = c.gather(s, true); p.all() == 0 {
		return held
	}
	return c.decide(&p)
}

func (c *condition) holdsForInputs(s *Subject) bool {
	p := c.gather(s, true)
	return p.all() != 0 && c.decide(&p)
}

func (c *condition) decide(p *pool) bool {
	sure, doubtful := p.sets[firm], p.sets[variant]|p.sets[stray]
	missing := p.missing()
	if c.permission {
		if p.sets[stray] != 0 || doubtful&^c.holding != 0 || missing && !c.optional {
			return false
		}
		return sure == 0 || c.quantified(sure)
	}
	if missing && c.not && !c.optional || doubtful&c.holding != 0 {
		return true
	}
	if !c.every || sure == 0 {
		sure |= p.sets[undeclared]
	}
	return sure != 0 && c.quantified(sure)
}

func (c *condition) quantified(set outcomes) bool {
	if c.every {
		return set&^c.holding == 0
	}
	return set&c.holding != 0
}

// gather tests the selected values of the arguments, or of the inputs.
func (c *condition) gather(s *Subject, inputs bool) pool {
	w := walker{subject: s, test: c.test, lists: c.lists}
	for _, path := range c.paths {
		w.skip = !c.permission && path.endsWithAll()
		if inputs {
			w.fromInputs(path.steps)
		} else {
			w.fromArgs(path.steps)
		}
	}
	w.skip = false
	if len(c.paths) == 0 {
		for _, named := range s.namedValues() {
			switch {
			case named.input != inputs:
			case named.overLimit:
				w.add(named.standing, overLimit.alone())
			case named.kind == c.kind:
				w.emitNamed(named.site)
			}
		}
	}
	if c.destination && !inputs && s.Destination != "" {
		w.emitNamed(site{value: jsonval.NewString(s.Destination)})
	}
	if w.exhausted() {
		w.add(variant, overLimit.alone())
	}
	return w.pool
}
