package match

import (
	"errors"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func init() {
	register(Operator{Name: lang.OpExists, compile: newPresent})
}

func newPresent(c lang.Clause) (test, error) {
	if len(c.Values) != 1 || c.Values[0].Kind() != jsonval.Bool {
		return nil, errors.New("`exists` takes true or false")
	}
	return present{}, nil
}

// present is `exists`, for which any value will do.
type present struct{}

func (present) read(*Subject, site) outcomes { return Pass.alone() }

// existsHolds asks whether there is a value at all, where every other operator tests those that there are.
func (c *Clause) existsHolds(s *Subject) bool {
	// A value under a variant or undeclared key may or may not be seen, which makes two readings.
	p := c.gather(s, false)
	seen := answer(!p.missing()) | answer(p.all() != 0)
	if s.Inputs != nil {
		if p = c.gather(s, true); p.all() != 0 {
			seen |= Pass
		}
	}
	return seen.Holds(c.permission, c.not == c.source.Values[0].True())
}

func (c *Clause) existsWhy(s *Subject) string {
	switch p, inputs := c.gather(s, false), c.gather(s, true); {
	case !p.missing():
		return "it is there"
	case p.all()|inputs.all() != 0:
		return "it is there only under an undeclared key, in another letter case or in a later round"
	}
	return "it is not there"
}
