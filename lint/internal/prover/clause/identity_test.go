package clause

import (
	"testing"

	"github.com/mcpfw/mcpfw/internal/arbitrary"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// Random clauses seldom meet the one value and person that tell two operands apart, so this tries them all together.
func TestNoValueAndPersonIsRefuted(t *testing.T) {
	theory := NewTheory(sat.NewGraph())
	clauses, values := arbitrary.ClausesAboutPeople()
	var all []condition
	for _, c := range clauses {
		for _, permission := range []bool{true, false} {
			real, _ := match.NewClause(c, permission)
			f, err := theory.Clause(c, permission, nil, nil)
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, condition{formula: f, matches: real.Matches})
		}
	}
	for _, who := range [][2]string{{"", `null`}, {"ann", `"a"`}, {"e", `5`}, {"home", `["a", "b"]`}, {"../e", `["a", {}]`}} {
		for _, v := range values {
			call := &match.ParsedCall{
				Args: jsonval.NewObject().With("path", v), Folders: lang.Folders{Home: "/home/b"},
				Subject: who[0], Claims: jsonval.NewObject().With("team", jsonval.MustParse(who[1])),
			}
			var facts []sat.Formula
			for _, c := range all {
				facts = append(facts, c.formula.Is(c.matches(call)))
			}
			if refuted(theory, theory.graph.And(facts...), nil, ToolTraits{}) {
				t.Errorf("%s is thought impossible for the subject %q in the team %s", v, who[0], who[1])
			}
		}
	}
}
