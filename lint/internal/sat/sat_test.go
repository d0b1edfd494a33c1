package sat

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// Each answer must force the goal, and forbidding them all must cover the truth table exactly.
func TestSearchAgreesWithTheTruthTable(t *testing.T) {
	const size = 7
	random := rand.New(rand.NewPCG(1, 2))
	unsatisfiable := 0
	for round := range 600 {
		g := NewGraph()
		var pool []F
		for range size {
			pool = append(pool, g.Atom())
		}
		atoms := slices.Clone(pool)
		pick := func() F { return pool[random.IntN(len(pool))].Is(random.IntN(2) == 0) }
		for range 12 {
			pool = append(pool, g.If(pick(), pick(), g.And(pick(), pick())))
		}
		var clauses []F
		for range random.IntN(45) {
			clauses = append(clauses, g.Or(pick(), pick(), pick()))
		}
		goal := g.And(clauses...)
		world := func(row int) *World {
			return g.World(func(f F) bool { return row>>slices.Index(atoms, f)&1 == 1 })
		}

		var covered [1 << size]bool
		s := g.Search(goal, func(F) bool { return random.IntN(2) == 0 })
		for {
			needed, answer := s.Next()
			if answer != Found {
				break
			}
			for row := range covered {
				covered[row] = covered[row] || world(row).Holds(g.And(needed...))
			}
			s.Forbid(needed)
		}
		for row, got := range covered {
			if want := world(row).Holds(goal); got != want {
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

func TestAHardSearchGivesUp(t *testing.T) {
	const holes = 11
	g := NewGraph()
	var all []F
	var seats [holes][]F
	for range holes + 1 {
		var somewhere []F
		for h := range seats {
			here := g.Atom()
			all = append(all, g.And(here, g.Or(seats[h]...)).Not())
			seats[h], somewhere = append(seats[h], here), append(somewhere, here)
		}
		all = append(all, g.Or(somewhere...))
	}
	if _, answer := g.Search(g.And(all...), func(F) bool { return false }).Next(); answer != GaveUp {
		t.Errorf("answer %d", answer)
	}
}
