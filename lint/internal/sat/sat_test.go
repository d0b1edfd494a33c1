package sat

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
)

// Each result of Next must imply the goal, and all results together must cover its truth table exactly.
func TestSolverAgreesWithTheTruthTable(t *testing.T) {
	const size = 7
	random := rand.New(rand.NewPCG(1, 2+testenv.Seed()))
	unsatisfiable := 0
	for round := range 600 {
		g := NewGraph()
		var pool []Formula
		for range size {
			pool = append(pool, g.Atom())
		}
		atoms := slices.Clone(pool)
		pick := func() Formula { return pool[random.IntN(len(pool))].Is(random.IntN(2) == 0) }
		for range 12 {
			pool = append(pool, g.If(pick(), pick(), g.And(pick(), pick())))
		}
		var clauses []Formula
		for range random.IntN(45) {
			clauses = append(clauses, g.Or(pick(), pick(), pick()))
		}
		goal := g.And(clauses...)
		assignment := func(row int) *Assignment {
			return g.Assign(func(f Formula) bool { return row>>slices.Index(atoms, f)&1 == 1 })
		}

		var covered [1 << size]bool
		s := g.NewSolver(goal, func(Formula) bool { return random.IntN(2) == 0 })
		for {
			needed, answer := s.Next()
			if answer != Found {
				break
			}
			for row := range covered {
				covered[row] = covered[row] || assignment(row).Satisfies(g.And(needed...))
			}
			s.Forbid(needed)
		}
		for row, got := range covered {
			if want := assignment(row).Satisfies(goal); got != want {
				t.Fatalf("round %d, row %b: covered %v, true %v", round, row, got, want)
			}
		}
		if !slices.Contains(covered[:], true) {
			unsatisfiable++
		}
	}
	if unsatisfiable < 50 {
		t.Errorf("only %d of the goals had no solution", unsatisfiable)
	}
}

// The pigeonhole principle is unsatisfiable, but too hard to prove by resolution.
func TestSolverGivesUpOnAHardFormula(t *testing.T) {
	const holes = 11
	g := NewGraph()
	var all []Formula
	var occupants [holes][]Formula
	for range holes + 1 {
		var somewhere []Formula
		for h := range occupants {
			here := g.Atom()
			all = append(all, g.And(here, g.Or(occupants[h]...)).Not())
			occupants[h], somewhere = append(occupants[h], here), append(somewhere, here)
		}
		all = append(all, g.Or(somewhere...))
	}
	if _, answer := g.NewSolver(g.And(all...), func(Formula) bool { return false }).Next(); answer != GaveUp {
		t.Errorf("answer %d", answer)
	}
}
