package clause

import "slices"

// Globs of characters and globs of path segments are compared alike: both are
// lists of tokens, of which a star takes any run of things, and each other token one thing.

// absorbs reports whether the stars of b can take up runs of a, such that one
// accepts all other tokens in pairs. It may miss a way, but finds no false one.
func absorbs[T comparable](a, b []T, star T, one func(i, j int) bool) bool {
	i, j, lastI, lastJ := 0, 0, 0, -1
	for i < len(a) {
		switch {
		case j < len(b) && b[j] == star:
			j++
			lastI, lastJ = i, j
		case j < len(b) && a[i] != star && one(i, j):
			i, j = i+1, j+1
		case lastJ < 0:
			return false
		default:
			lastI++
			i, j = lastI, lastJ
		}
	}
	return !slices.ContainsFunc(b[j:], func(token T) bool { return token != star })
}

// overlap reports whether something may fit both, given which single tokens can.
func overlap[T comparable](a, b []T, star T, meet func(x, y T) bool) bool {
	switch {
	case !slices.Contains(a, star):
		return absorbs(a, b, star, func(i, j int) bool { return meet(a[i], b[j]) })
	case !slices.Contains(b, star):
		return absorbs(b, a, star, func(i, j int) bool { return meet(b[i], a[j]) })
	}
	// With a star in each, only what stands before the first and after the last can differ.
	for i := 0; a[i] != star && b[i] != star; i++ {
		if !meet(a[i], b[i]) {
			return false
		}
	}
	for i, j := len(a)-1, len(b)-1; a[i] != star && b[j] != star; i, j = i-1, j-1 {
		if !meet(a[i], b[j]) {
			return false
		}
	}
	return true
}

// wild is a glob of characters.
type wild []rune

const (
	anyRun  = -1
	anyRune = -2
)

func parseWild(glob string) wild {
	w := wild(glob)
	for i, r := range w {
		switch r {
		case '*':
			w[i] = anyRun
		case '?':
			w[i] = anyRune
		}
	}
	return w
}

func (a wild) within(b wild) bool {
	return absorbs(a, b, anyRun, func(i, j int) bool { return b[j] == anyRune || a[i] == b[j] })
}

func (a wild) meets(b wild) bool {
	return overlap(a, b, anyRun, func(x, y rune) bool { return x == y || x == anyRune || y == anyRune })
}
