package clause

import "slices"

// Globs of characters and globs of path segments are compared by the same code. Both are lists of tokens. A star
// matches any number of items, and every other token matches one.

// subsumedBy reports whether glob b matches everything that glob a matches. A star in b covers any number of
// consecutive tokens of a. For other tokens, covers(i, j) says whether b[j] matches all that a[i] does. The result may
// be false for a real subset, but is never true for anything else.
func subsumedBy[T comparable](a, b []T, star T, covers func(i, j int) bool) bool {
	i, j, lastI, lastJ := 0, 0, 0, -1
	for i < len(a) {
		switch {
		case j < len(b) && b[j] == star:
			j++
			lastI, lastJ = i, j
		case j < len(b) && a[i] != star && covers(i, j):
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

// mayOverlap reports whether some input may match both globs. The function tokensOverlap answers the same question for
// two single tokens.
func mayOverlap[T comparable](a, b []T, star T, tokensOverlap func(x, y T) bool) bool {
	switch {
	case !slices.Contains(a, star):
		return subsumedBy(a, b, star, func(i, j int) bool { return tokensOverlap(a[i], b[j]) })
	case !slices.Contains(b, star):
		return subsumedBy(b, a, star, func(i, j int) bool { return tokensOverlap(b[i], a[j]) })
	}
	// If both have a star, only the tokens before the first star and after the last can conflict.
	for i := 0; a[i] != star && b[i] != star; i++ {
		if !tokensOverlap(a[i], b[i]) {
			return false
		}
	}
	for i, j := len(a)-1, len(b)-1; a[i] != star && b[j] != star; i, j = i-1, j-1 {
		if !tokensOverlap(a[i], b[j]) {
			return false
		}
	}
	return true
}

// charGlob is a glob of characters.
type charGlob []rune

const (
	anySequence = -1 // `*`
	anyRune     = -2 // `?`
)

func parseGlob(glob string) charGlob {
	w := charGlob(glob)
	for i, r := range w {
		switch r {
		case '*':
			w[i] = anySequence
		case '?':
			w[i] = anyRune
		}
	}
	return w
}

func (a charGlob) subset(b charGlob) bool {
	return subsumedBy(a, b, anySequence, func(i, j int) bool { return b[j] == anyRune || a[i] == b[j] })
}

func (a charGlob) overlaps(b charGlob) bool {
	return mayOverlap(a, b, anySequence, func(x, y rune) bool { return x == y || x == anyRune || y == anyRune })
}
