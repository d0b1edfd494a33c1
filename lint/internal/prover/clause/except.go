package clause

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// These functions take a valid clause whose operands are patterns of paths. No proof depends on them.

// ExceptsEverything reports whether each of a clause's patterns lies within one of its exceptions.
func ExceptsEverything(c lang.Clause) bool {
	except := exceptionsOf(c)
	return every(pathSets(c), func(p *pathSet) bool {
		return slices.ContainsFunc(except, func(e *pathSet) bool { must, _ := p.patternSubset(e); return must })
	})
}

// IdleExceptions lists the indexes of the exceptions that have no path in common with any of the clause's patterns.
func IdleExceptions(c lang.Clause) (idle []int) {
	if c.Ancestors {
		return nil
	}
	patterns := pathSets(c)
	for i, e := range exceptionsOf(c) {
		if every(patterns, e.seemsDisjoint) {
			idle = append(idle, i)
		}
	}
	return idle
}

func exceptionsOf(c lang.Clause) []*pathSet {
	return pathSets(lang.Clause{Values: stringValues(c.Except...), Expands: c.Expands, IgnoreCase: c.IgnoreCase})
}

// seemsDisjoint compares two patterns with example values, ignoring case. Patterns that start at different folders may
// overlap on some machine.
func (p *pathSet) seemsDisjoint(b *pathSet) bool {
	ours, _ := formsOf(match.Fold(p.example()), "/")
	theirs, _ := formsOf(match.Fold(b.example()), "/")
	startsAtFolder := func(s *pathSet) bool { return s.root != "" || s.isTemplate || isRoot(s.pattern) }
	if ours == nil || theirs == nil || p.root != b.root && startsAtFolder(p) && startsAtFolder(b) {
		return false
	}
	return allPairs(ours, theirs, formsDisjoint)
}
