package schema

import (
	"math/big"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// BoundaryCases returns settings at or just past the limits of the schema, such as a missing key or a number above the
// maximum. If two similar schemas disagree on what is valid, one of these settings is likely to show it.
func (s *Schema) BoundaryCases() []Setting {
	unknown := jsonval.NewString("example")
	cases := []Setting{{Keys("unlisted"), unknown}}
	for _, place := range s.Places() {
		for n := 1; n <= len(place.Path); n++ {
			path := place.Path[:n]
			cases = append(cases, Setting{path, nil})
			if n < len(place.Path) && place.Path[n].Elem {
				cases = append(cases, Setting{path, jsonval.NewArray()})
				if limit := s.At(path).sizeBound("maxItems"); limit > 0 {
					extra := path.Then(Step{Elem: true, Index: limit}).Then(place.Path[n+1:]...)
					cases = append(cases, Setting{extra, firstOrNil(s.At(place.Path).Samples())})
				}
			} else if n < len(place.Path) {
				cases = append(cases, Setting{path.Then(Step{Key: "unlisted"}), unknown})
			}
		}
		for _, v := range s.At(place.Path).boundaryValues() {
			cases = append(cases, Setting{place.Path, v})
		}
	}
	return cases
}

func firstOrNil(values []*jsonval.Value) *jsonval.Value {
	if len(values) == 0 {
		return nil
	}
	return values[0]
}

func (n *Node) sizeBound(keyword string) (bound int) {
	for _, alt := range n.alternatives {
		bound = max(bound, alt.sizeBound(keyword))
	}
	return bound
}

func (n *Node) boundaryValues() []*jsonval.Value {
	values := append(n.Samples(), jsonval.MustParse(`["unlisted","",1,0.5,true,null]`).Elems()...)
	if limit := n.sizeBound("maxLength"); limit > 0 {
		values = append(values, jsonval.NewString(strings.Repeat("x", limit+1)))
	}
	if least := n.sizeBound("minLength"); least > 0 {
		values = append(values, jsonval.NewString(strings.Repeat("x", least-1)))
	}
	for _, alt := range n.alternatives {
		for _, bound := range alt.numericBounds() {
			for _, offset := range []int64{-1, 0, 1} {
				values = append(values, Number(new(big.Rat).Add(bound, big.NewRat(offset, 1))))
			}
		}
	}
	return values
}
