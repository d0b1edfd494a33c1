// Package match says what the policy language's globs, argument paths, file
// paths, hosts and shell lines mean.
//
// Start with [NewClause]. A clause selects values from a [Subject]; its
// operator reads each value in every way that a server might, which gives an
// [Outcome]; and one table says what those outcomes mean to a permission and
// to a restriction, so that doubt never helps the caller.
package match

// Outcome is the set of answers that a value's readings gave.
type Outcome uint8

// The answers.
const (
	Pass Outcome = 1 << iota
	Fail
	// Unreadable is for a value that the operator cannot read.
	Unreadable
	// Unsafe is for a value that passes no permission: a path that starts
	// with ~ or climbs out, a writing redirect, an assignment.
	Unsafe
)

// overLimit is for a value that is too costly to read. It might hide a match,
// so it counts even where unreadable values are skipped.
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

func answer(pass bool) Outcome {
	if pass {
		return Pass
	}
	return Fail
}

// outcomes is the set of the outcomes of several values. Whether all or any
// of them hold depends on nothing more, so a pool of any size fits in it.
type outcomes uint16

func (o Outcome) alone() outcomes { return 1 << o }

// holding returns all outcomes that satisfy a condition.
func holding(permission, not bool) outcomes {
	var set outcomes
	for o := range 2 * Unsafe {
		if o.Holds(permission, not) {
			set |= o.alone()
		}
	}
	return set
}

// union returns every answer that some value gave.
func (set outcomes) union() Outcome {
	var all Outcome
	for o := range 2 * Unsafe {
		if set&o.alone() != 0 {
			all |= o
		}
	}
	return all
}
