package match

import (
	"slices"
	"strings"
)

// pathPattern is a path pattern, split at its separators. The root of an
// absolute one, "/" or "c:", is a segment of its own.
type pathPattern struct {
	globs []Glob
	// mustContain is literal text from the pattern. Looking for it first rejects most paths quickly.
	mustContain string
	// relative is set for a suffix from [pathPattern.suffixes], which no absolute path matches.
	relative bool
	// wildcardStart is set for a suffix that starts with a wildcard. `ancestors` is ignored for it, since any name would
	// be an ancestor.
	wildcardStart bool
}

func splitPattern(pattern string) pathPattern {
	var globs []Glob
	for pattern != "" {
		var name string
		name, pattern = cutSegment(pattern)
		globs = append(globs, NewGlob(name))
	}
	return newPathPattern(globs)
}

func newPathPattern(globs []Glob) pathPattern {
	s := pathPattern{globs: globs}
	for _, g := range globs {
		for _, text := range []string{g.prefix, g.suffix} {
			if len(text) > len(s.mustContain) {
				s.mustContain = text
			}
		}
	}
	return s
}

// cutSegment splits a clean path after its root or first name.
func cutSegment(path string) (first, rest string) {
	if strings.HasPrefix(path, "/") {
		return "/", path[1:]
	}
	first, rest, _ = strings.Cut(path, "/")
	return first, rest
}

func isAnyDepth(g Glob) bool { return g.pattern == "**" }

func isAnyName(g Glob) bool { return strings.Trim(g.pattern, "*") == "" }

// suffixes returns the pattern's tails, for a server that resolves relative paths from one of the pattern's folders.
// For /a/b/** they are a/b/** and b/**. A tail of only wildcards is left out, since every relative path would match it.
func (s pathPattern) suffixes() []pathPattern {
	var suffixes []pathPattern
	for i := 1; i < len(s.globs) && !isAnyDepth(s.globs[i-1]); i++ {
		if slices.ContainsFunc(s.globs[i:], func(g Glob) bool { return !isAnyName(g) }) {
			suffix := newPathPattern(s.globs[i:])
			suffix.relative, suffix.wildcardStart = true, isAnyName(s.globs[i])
			suffixes = append(suffixes, suffix)
		}
	}
	return suffixes
}

// match reports whether a clean path matches the pattern. If ancestors is set, a folder above a matching path matches
// too. It backtracks only to the latest **.
func (s *pathPattern) match(path string, ancestors bool) bool {
	ancestors = ancestors && !s.wildcardStart
	if s.relative && rootLength(path) > 0 {
		return false
	}
	if !ancestors && !strings.Contains(path, s.mustContain) && !strings.Contains(path, anyUser) {
		return false
	}
	next, star, afterStar := 0, -1, ""
	for path != "" {
		name, rest := cutSegment(path)
		switch {
		case next < len(s.globs) && isAnyDepth(s.globs[next]):
			next++
			if next == len(s.globs) || ancestors {
				return true
			}
			star, afterStar = next, path
		case next < len(s.globs) && matchesSegment(s.globs[next], name, star < 0):
			next, path = next+1, rest
		case star < 0:
			return false
		default:
			_, afterStar = cutSegment(afterStar)
			next, path = star, afterStar
		}
	}
	if ancestors && (next > 0 || len(s.globs) == 0 || s.globs[0].pattern != "/") {
		return true
	}
	return !slices.ContainsFunc(s.globs[next:], func(g Glob) bool { return !isAnyDepth(g) })
}

// matchesSegment matches one segment of a path. The placeholder anyUser matches any name's glob, provided that anchored
// is set, which means that no ** came before.
func matchesSegment(g Glob, name string, anchored bool) bool {
	if name == "/" {
		return g.pattern == "/"
	}
	return name == anyUser && anchored && g.pattern != "/" || g.Match(name)
}
