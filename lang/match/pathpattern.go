package match

import (
	"slices"
	"strings"
)

// pathPattern is a path pattern, split at its separators. The root of an absolute pattern, "/", "c:" or a share's
// "//", is a segment of its own.
type pathPattern struct {
	globs []Glob
	// mustContain is literal text from the pattern. Looking for it first rejects most paths quickly.
	mustContain string
	pairs       pairSet // of mustContain
	// The relative flag marks a pattern made by [pathPattern.suffixes]. No absolute path matches such a pattern.
	relative bool
	// wildcardStart marks a suffix whose first segment is a wildcard, such as */b. The `ancestors` option is ignored for
	// such a suffix, since every name would count as an ancestor.
	wildcardStart bool
}

func splitPattern(pattern string) pathPattern {
	globs := make([]Glob, 0, strings.Count(pattern, "/")+1)
	for pattern != "" {
		var name string
		name, pattern = cutSegment(pattern)
		globs = append(globs, NewGlob(name))
	}
	return newPathPattern(globs)
}

func newPathPattern(globs []Glob) pathPattern {
	p := pathPattern{globs: globs}
	for _, g := range globs {
		for _, text := range []string{g.prefix, g.suffix} {
			if len(text) > len(p.mustContain) {
				p.mustContain = text
			}
		}
	}
	p.pairs = pairsOf(p.mustContain)
	return p
}

// pairSet has a bit for each pair of neighbouring bytes in a text. A path that lacks one of a pattern's cannot match it,
// which rules out most patterns of a long list without a search.
type pairSet [2]uint64

func pairsOf(text string) (set pairSet) {
	for i := 1; i < len(text); i++ {
		bit := text[i-1]*11 + text[i]
		set[bit>>6&1] |= 1 << (bit & 63)
	}
	return set
}

func (set pairSet) includes(other pairSet) bool { return other[0]&^set[0]|other[1]&^set[1] == 0 }

// cutSegment splits a clean path after its root or first name.
func cutSegment(path string) (first, rest string) {
	if rest = strings.TrimLeft(path, "/"); len(rest) < len(path) {
		return path[:len(path)-len(rest)], rest
	}
	first, rest, _ = strings.Cut(path, "/")
	return first, rest
}

func isAnyDepth(g Glob) bool { return g.pattern == "**" }

func isAnyName(g Glob) bool { return strings.Trim(g.pattern, "*") == "" }

// suffixes returns the pattern's tails, for a server that resolves relative paths from one of the pattern's folders.
// For /a/b/** they are a/b/** and b/**. A tail of only wildcards is left out, since every relative path would match it.
func (p pathPattern) suffixes() []pathPattern {
	var suffixes []pathPattern
	for i := 1; i < len(p.globs) && !isAnyDepth(p.globs[i-1]); i++ {
		if slices.ContainsFunc(p.globs[i:], func(g Glob) bool { return !isAnyName(g) }) {
			suffix := newPathPattern(p.globs[i:])
			suffix.relative, suffix.wildcardStart = true, isAnyName(p.globs[i])
			suffixes = append(suffixes, suffix)
		}
	}
	return suffixes
}

// match reports whether a clean path matches the pattern. If ancestors is set, a folder above a matching path matches
// too. It backtracks only to the latest **.
func (p *pathPattern) match(path string, ancestors bool) bool {
	ancestors = ancestors && !p.wildcardStart
	if p.relative && rootLength(path) > 0 {
		return false
	}
	if !ancestors && !strings.Contains(path, p.mustContain) && !strings.Contains(path, anyUser) {
		return false
	}
	next, star, afterStar := 0, -1, ""
	for path != "" {
		name, rest := cutSegment(path)
		switch {
		case next < len(p.globs) && isAnyDepth(p.globs[next]):
			next++
			if next == len(p.globs) || ancestors {
				return true
			}
			star, afterStar = next, path
		case next < len(p.globs) && matchesSegment(p.globs[next], name, star < 0):
			next, path = next+1, rest
		case star < 0:
			return false
		default:
			_, afterStar = cutSegment(afterStar)
			next, path = star, afterStar
		}
	}
	if ancestors && (next > 0 || len(p.globs) == 0 || !strings.HasPrefix(p.globs[0].pattern, "/")) {
		return true
	}
	return !slices.ContainsFunc(p.globs[next:], func(g Glob) bool { return !isAnyDepth(g) })
}

// matchesSegment matches one segment of a path against a glob. The segment anyUser, which stands for an unknown user's
// name, matches every glob except the root, but only if no ** came earlier in the pattern (anchored is true).
func matchesSegment(g Glob, name string, anchored bool) bool {
	if name == "/" || name == "//" {
		return g.pattern == name
	}
	if marked, ok := strings.CutPrefix(name, anyUser); ok && marked != "" { // see [filePath.guessMarked]
		if short, ok := parseShortName(marked); ok && !hasSearchMark(marked) {
			return g.pattern != "/" && (g.Match(marked) || short.mayMatch(g))
		}
		return g.pattern != "/" && (g.Match(marked) || searchNames(marked, g))
	}
	return name == anyUser && anchored && g.pattern != "/" || g.Match(name)
}
