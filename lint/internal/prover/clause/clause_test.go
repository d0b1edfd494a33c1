package clause

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/arbitrary"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

type condition struct {
	formula sat.F
	holds   func(*match.Subject) bool
	shape   *toolschema.Shape
	text    string
}

func draw(t *testing.T, s *arbitrary.Source, space *Space, lists map[string][]string, view *View) condition {
	t.Helper()
	var c lang.Conditions
	permission := s.Chance(2)
	s.Test(&c, permission)
	if c.Egress != nil {
		real, _ := match.NewEgress(*c.Egress, lists, permission)
		f, err := space.Egress(*c.Egress, lists, permission, view)
		if err != nil {
			t.Fatal(err)
		}
		return condition{formula: f, holds: real.Holds, text: fmt.Sprintf("permission=%v %+v %v", permission, *c.Egress, lists)}
	}
	real, _ := match.NewClause(c.Args[0], permission)
	f, err := space.Clause(c.Args[0], permission, view)
	if err != nil {
		t.Fatal(err)
	}
	return condition{formula: f, holds: real.Holds, text: fmt.Sprintf("permission=%v %+v", permission, c.Args[0])}
}

func refuted(space *Space, goal sat.F, shape *toolschema.Shape) bool {
	search := space.graph.Search(goal, func(sat.F) bool { return false })
	for {
		literals, answer := search.Next()
		if answer != sat.Found {
			return answer == sat.None
		}
		conflict := space.Conflict(literals, shape, true)
		if conflict == nil {
			return false
		}
		search.Forbid(conflict)
	}
}

// Whatever the real matchers say of one call, of many clauses at once, must not be thought impossible.
func TestWhatHappensIsNeverRefuted(t *testing.T) { checkNothingRealIsRefuted(t, arbitrary.Seeds(300)) }

// withoutRow makes an operator one that only the matcher has.
func withoutRow(t *testing.T, op lang.Op) {
	row := operators[op]
	delete(operators, op)
	t.Cleanup(func() { operators[op] = row })
}

func TestAnOperatorWithNoRowIsOpaque(t *testing.T) {
	for _, op := range []lang.Op{lang.OpIn, lang.OpGlob, lang.OpExists, lang.OpPathGlob, lang.OpCIDR, lang.OpRuns, lang.OpDetect} {
		t.Run(string(op), func(t *testing.T) {
			withoutRow(t, op)
			checkNothingRealIsRefuted(t, arbitrary.Seeds(40))
		})
	}
	withoutRow(t, lang.OpGlob)
	space := NewSpace(sat.NewGraph())
	glob := func(pattern string) sat.F {
		f, err := space.Clause(lang.Clause{Arg: []string{"$.a"}, Op: lang.OpGlob, Values: texts(pattern)}, true, nil)
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	if first := glob("ab*"); first != glob("ab*") {
		t.Error("identical clauses are not equal")
	}
	if refuted(space, space.graph.And(glob("ab*"), glob("a*").Not()), nil) {
		t.Error("a proof looked into the operands")
	}
}

func checkNothingRealIsRefuted(t *testing.T, seeds uint64) {
	failures := 0
	for seed := range seeds {
		s, space := arbitrary.New(seed), NewSpace(sat.NewGraph())
		lists, shapes := s.Lists(), [2]*toolschema.Shape{toolschema.ShapeOf(s.Schema()), toolschema.ShapeOf(s.Schema())}
		twoSchemas := s.Chance(4)
		var all []condition
		for range 14 {
			side, view := 0, (*View)(nil)
			if twoSchemas {
				side = s.IntN(2)
				view = &View{shapes[side], shapes[1-side]}
			}
			c := draw(t, s, space, lists, view)
			c.shape = shapes[side]
			all = append(all, c)
		}
		seen := map[sat.F]bool{}
		for range 40 {
			call := s.Call()
			facts := make([]sat.F, len(all))
			for i, c := range all {
				facts[i] = c.formula.Is(c.holds(&match.Subject{Args: call.Args, Inputs: call.Inputs, Destination: call.Destination, Shape: c.shape}))
			}
			goal := space.graph.And(facts...)
			if seen[goal] || !refuted(space, goal, shapes[0]) {
				seen[goal] = true
				continue
			}
			var core []string
			for i, fact := range facts {
				if facts[i] = sat.True; !refuted(space, space.graph.And(facts...), shapes[0]) {
					facts[i], core = fact, append(core, fmt.Sprintf("%v: %s (declared %v)", fact == all[i].formula, all[i].text, all[i].shape.Names()))
				}
			}
			t.Errorf("seed %d: %s, inputs %s, destination %q, is thought impossible:\n%s", seed, call.Args, call.Inputs, call.Destination, strings.Join(core, "\n"))
			if failures++; failures == 8 {
				t.FailNow()
			}
			break
		}
	}
}
