package clause

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/arbitrary"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

type condition struct {
	formula        sat.Formula
	matches        func(*match.ParsedCall) bool
	shape          *toolschema.Shape
	text           string
	ignoresFolders bool
	trust          testTrust
}

// A testTrust has the values of those with a lower number, and more.
type testTrust int

var trusts = [...]*testTrust{new(testTrust(0)), new(testTrust(1))}

func (a *testTrust) Within(other Trust) bool { return *a <= *other.(*testTrust) }

// randomAnswers trusts some of the values that a call may have, for each of the trusts.
func randomAnswers(s *arbitrary.Source) (answers [len(trusts)]*lang.Trusted) {
	values := map[lang.TrustValue]bool{}
	for i := range answers {
		values = maps.Clone(values)
		for _, v := range s.TrustedValues() {
			for _, vouched := range match.Vouched(v) {
				values[vouched] = true
			}
		}
		answers[i] = &lang.Trusted{By: map[string]map[lang.TrustValue]bool{"": values}}
	}
	return answers
}

func randomCondition(
	t *testing.T, s *arbitrary.Source, theory *Theory, lists map[string][]string, pair *ShapePair,
) condition {
	t.Helper()
	var c lang.Conditions
	permission := s.Chance(2)
	s.AddCondition(&c, permission)
	trust := arbitrary.Pick(s, trusts[:]...)
	if c.Egress != nil {
		trusting := Trusting{trust, permission == s.Chance(4)}
		real, _ := match.NewEgress(*c.Egress, lists, permission)
		real.UseTrustOf("", trusting.InRestriction)
		f, err := theory.Egress(*c.Egress, lists, permission, pair, trusting)
		if err != nil {
			t.Fatal(err)
		}
		text := fmt.Sprintf("permission=%v %+v %v", permission, *c.Egress, lists)
		return condition{formula: f, matches: real.Matches, text: text, trust: *trust}
	}
	real, _ := match.NewClause(c.Args[0], permission)
	formulaOf, ignoresFolders := theory.Clause, s.Chance(6)
	if ignoresFolders {
		formulaOf = theory.ClauseWithoutFolders
	}
	f, err := formulaOf(c.Args[0], permission, pair, trust)
	if err != nil {
		t.Fatal(err)
	}
	text := fmt.Sprintf("permission=%v ignoresFolders=%v %+v", permission, ignoresFolders, c.Args[0])
	return condition{formula: f, matches: real.Matches, text: text, ignoresFolders: ignoresFolders, trust: *trust}
}

func refuted(theory *Theory, goal sat.Formula, shape *toolschema.Shape, tool ToolTraits) bool {
	solver := theory.graph.NewSolver(goal, func(sat.Formula) bool { return false })
	for {
		literals, answer := solver.Next()
		if answer != sat.Found {
			return answer == sat.Unsatisfiable
		}
		conflict := theory.Conflict(literals, shape, true, tool)
		if conflict == nil {
			return false
		}
		solver.Forbid(conflict)
	}
}

// Soundness: the results that the engine's matchers give for one call, over many clauses, never conflict.
func TestARealCallIsNeverRefuted(t *testing.T) {
	checkSoundness(t, arbitrary.Seeds(300), arbitrary.New)
}

func TestARealPathIsNeverRefuted(t *testing.T) {
	checkSoundness(t, arbitrary.Seeds(100), func(seed uint64) *arbitrary.Source {
		s := arbitrary.New(seed)
		s.KeepToPaths()
		return s
	})
}

func TestARealPersonIsNeverRefuted(t *testing.T) {
	checkSoundness(t, arbitrary.Seeds(100), func(seed uint64) *arbitrary.Source {
		s := arbitrary.New(seed)
		s.KeepToPeople()
		return s
	})
}

func TestARealCommandIsNeverRefuted(t *testing.T) {
	checkSoundness(t, arbitrary.Seeds(100), func(seed uint64) *arbitrary.Source {
		s := arbitrary.New(seed)
		s.KeepToCommands()
		return s
	})
}

func TestARealTrustedValueIsNeverRefuted(t *testing.T) {
	checkSoundness(t, arbitrary.Seeds(100), func(seed uint64) *arbitrary.Source {
		s := arbitrary.New(seed)
		s.KeepToTrust()
		return s
	})
}

func TestRealSQLIsNeverRefuted(t *testing.T) {
	checkSoundness(t, arbitrary.Seeds(60), func(seed uint64) *arbitrary.Source {
		s := arbitrary.New(seed)
		s.KeepToSQL()
		return s
	})
}

// Under `$..*` a permission fails on the object in a string of JSON, while a restriction skips it.
func TestAStringOfJSONCanFailAPermissionAndMatchNoRestriction(t *testing.T) {
	shape := toolschema.ShapeOf(jsonval.MustParse(`{"properties":{"note":{"type":["string","object"]}}}`))
	subject := &match.ParsedCall{Args: jsonval.MustParse(`{"note":"{\"text\":\"a\"}"}`), Shape: shape}
	theory, facts := NewTheory(sat.NewGraph()), []sat.Formula{}
	for _, c := range []struct {
		op              lang.Op
		operand         string
		permission, not bool
	}{{lang.OpContains, "a", true, false}, {lang.OpContains, "a", false, true}, {lang.OpDetect, "email", true, true}} {
		clause := lang.Clause{Arg: []string{"$..*"}, Op: c.op, Values: stringValues(c.operand), Not: c.not}
		real, _ := match.NewClause(clause, c.permission)
		f, err := theory.Clause(clause, c.permission, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		facts = append(facts, f.Is(real.Matches(subject)))
	}
	if refuted(theory, theory.graph.And(facts...), shape, ToolTraits{}) {
		t.Error("a real call is thought impossible")
	}
}

// The names of these arguments imply a kind that they do not have in these tools.
func TestAnArgumentMayLackTheKindOfItsName(t *testing.T) {
	for _, c := range []struct {
		tool, key, value string
		op               lang.Op
		operand          string
	}{
		{"NotebookEdit", "new_source", "/w/a", lang.OpPathGlob, "/w/**"},
		{"Workflow", "script", "ls", lang.OpRuns, "ls"},
		{"apply_patch", "command", "ls", lang.OpRuns, "ls"},
	} {
		subject := &match.ParsedCall{Args: jsonval.NewObject(jsonval.TextField(c.key, c.value))}
		subject.SetTool(c.tool)
		theory, facts := NewTheory(sat.NewGraph()), []sat.Formula{}
		for permission, clause := range map[bool]lang.Clause{
			true: {Arg: []string{"$." + c.key}}, false: {Kind: match.KindOf(c.key)},
		} {
			clause.Op, clause.Values = c.op, stringValues(c.operand)
			real, _ := match.NewClause(clause, permission)
			f, err := theory.Clause(clause, permission, nil, nil)
			if err != nil {
				t.Fatal(err)
			}
			facts = append(facts, f.Is(real.Matches(subject)))
		}
		if refuted(theory, theory.graph.And(facts...), nil, ToolTraits{}) {
			t.Errorf("a real call of %s is thought impossible", c.tool)
		}
	}
}

// withoutRow removes an operator from the prover's table until the test ends.
func withoutRow(t *testing.T, op lang.Op) {
	row := operators[op]
	delete(operators, op)
	t.Cleanup(func() { operators[op] = row })
}

func TestAnOperatorWithNoRowIsOpaque(t *testing.T) {
	ops := []lang.Op{lang.OpIn, lang.OpGlob, lang.OpExists, lang.OpPathGlob, lang.OpCIDR, lang.OpRuns, lang.OpDetect}
	for _, op := range ops {
		t.Run(string(op), func(t *testing.T) {
			withoutRow(t, op)
			checkSoundness(t, arbitrary.Seeds(40), arbitrary.New)
		})
	}
	withoutRow(t, lang.OpGlob)
	theory := NewTheory(sat.NewGraph())
	glob := func(pattern string) sat.Formula {
		f, err := theory.Clause(lang.Clause{Arg: []string{"$.a"}, Op: lang.OpGlob, Values: stringValues(pattern)}, true, nil,
			nil)
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	if first := glob("ab*"); first != glob("ab*") {
		t.Error("identical clauses are not equal")
	}
	if refuted(theory, theory.graph.And(glob("ab*"), glob("a*").Not()), nil, ToolTraits{}) {
		t.Error("a proof looked into the operands")
	}
}

func checkSoundness(t *testing.T, seeds uint64, newSource func(seed uint64) *arbitrary.Source) {
	failures := 0
	for seed := range seeds {
		s, theory := newSource(seed), NewTheory(sat.NewGraph())
		lists, shapes := s.Lists(), [2]*toolschema.Shape{toolschema.ShapeOf(s.Schema()), toolschema.ShapeOf(s.Schema())}
		twoSchemas := s.Chance(4)
		if s.Chance(3) { // an agent's own tool has no schema
			shapes, twoSchemas = [2]*toolschema.Shape{}, false
		}
		var all []condition
		for range 14 {
			side, pair := 0, (*ShapePair)(nil)
			if twoSchemas {
				side = s.IntN(2)
				pair = &ShapePair{shapes[side], shapes[1-side]}
			}
			c := randomCondition(t, s, theory, lists, pair)
			c.shape = shapes[side]
			all = append(all, c)
		}
		seen := map[sat.Formula]bool{}
		for range 40 {
			call := s.Call()
			call.Tool = arbitrary.Pick(s, "own", "server.tool")
			if shapes[0] == nil && s.Chance(2) {
				s.ToAgentsTool(&call)
			}
			traits := ToolTraits{WhereOf(&call).RunsInCwd, slices.Contains(match.SearchTools(), call.Tool)}
			facts, answers := make([]sat.Formula, len(all)), randomAnswers(s)
			for i, c := range all {
				subject := &match.ParsedCall{
					Args: call.Args, Inputs: call.Inputs, Destination: call.Destination, Shape: c.shape,
					Subject: call.Subject, Claims: call.Claims,
				}
				subject.SetTool(call.Tool)
				if !c.ignoresFolders {
					subject.SetContext(&call)
				}
				subject.Trusted = answers[c.trust]
				facts[i] = c.formula.Is(c.matches(subject))
			}
			goal := theory.graph.And(facts...)
			if seen[goal] || !refuted(theory, goal, shapes[0], traits) {
				seen[goal] = traits == ToolTraits{} || seen[goal]
				continue
			}
			// Shrink the facts to a minimal unsatisfiable core, for the message.
			var core []string
			for i, fact := range facts {
				facts[i] = sat.True
				if !refuted(theory, theory.graph.And(facts...), shapes[0], traits) {
					facts[i] = fact
					c := all[i]
					core = append(core, fmt.Sprintf("%v: %s (declared %v, trusted %v)",
						fact == c.formula, c.text, c.shape.Names(), answers[c.trust].By))
				}
			}
			t.Errorf("seed %d: %s %s, inputs %s, destination %q, in %+v, is thought impossible:\n%s",
				seed, call.Tool, call.Args, call.Inputs, call.Destination, WhereOf(&call), strings.Join(core, "\n"))
			failures++
			if failures == 8 {
				t.FailNow()
			}
			break
		}
	}
}
