// Package match evaluates the policy language's conditions on globs, argument paths, file paths, hosts and shell lines.
//
// Start with [NewClause]. A clause selects values from a [Subject]. Its operator tests every reading of each value,
// which is every way in which a server might interpret it, and that gives an [Outcome]. If the readings disagree, a
// permission fails and a restriction matches, so that doubt never helps the caller.
package match

// Outcome is the set of answers that a value's readings gave.
type Outcome uint8

// The answers.
const (
	Pass Outcome = 1 << iota
	Fail
	// Unreadable means that the operator cannot read the value.
	Unreadable
	// Unsafe means that the value satisfies no permission. Examples are a path that starts with ~ or leaves its
	// directory, a redirect to a file, and an assignment.
	Unsafe
)

// overLimit is the outcome of a value that is too costly to read. The value might hide a match, so it counts even where
// unreadable values are skipped.
const overLimit = Pass | Fail | Unreadable

// Holds reports whether a value with this outcome satisfies a condition.
func (o Outcome) Holds(permission, not bool) bool {
	switch {
	case permission && not:
		return o == Fail
	case permission:
		return o == Pass
	case not:
		return o&(Fail|Unreadable|Unsafe) != 0
	}
	return o&(Pass|Unreadable) != 0
}

func passIf(pass bool) Outcome {
	if pass {
		return Pass
	}
	return Fail
}

// outcomeSet is a bit set of the outcomes of any number of values. It is enough to decide whether all or any of them
// match.
type outcomeSet uint16

func (o Outcome) asSet() outcomeSet { return 1 << o }

// satisfyingOutcomes returns every outcome that satisfies a condition.
func satisfyingOutcomes(permission, not bool) outcomeSet {
	var set outcomeSet
	for o := range 2 * Unsafe {
		if o.Holds(permission, not) {
			set |= o.asSet()
		}
	}
	return set
}

// union returns every answer that some value gave.
func (set outcomeSet) union() Outcome {
	var all Outcome
	for o := range 2 * Unsafe {
		if set&o.asSet() != 0 {
			all |= o
		}
	}
	return all
}
