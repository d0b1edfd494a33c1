package match

import (
	"slices"
	"strings"
)

// segments is a path pattern, split at its separators. The root of an
// absolute one, "/" or "c:", is a segment of its own.
type segments struct {
	globs []Glob
	// needle is text that every match holds, to refuse most paths at once.
	needle string
	// relative is set for a tail, which no absolute path fits.
	relative bool
	// loose is set for a tail that starts with a wildcard, above which is any name at all.
	loose bool
}

func splitPattern(pattern string) segments {
	var globs []Glob
	for pattern != "" {
		var name string
		name, pattern = cutSegment(pattern)
		globs = append(globs, NewGlob(name))
	}
	return newSegments(globs)
}

func newSegments(globs []Glob) segments {
	s := segments{globs: globs}
	for _, g := range globs {
		for _, text := range []string{g.prefix, g.suffix} {
			if len(text) > len(s.needle) {
				s.needle = text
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

// tails returns what a relative path must fit if the server starts it from a
// folder that the pattern names. The last such folder is left out, since
// every relative path would fit from there.
func (s segments) tails() []segments {
	var tails []segments
	for i := 1; i < len(s.globs) && !isAnyDepth(s.globs[i-1]); i++ {
		if slices.ContainsFunc(s.globs[i:], func(g Glob) bool { return !isAnyName(g) }) {
			tail := newSegments(s.globs[i:])
			tail.relative, tail.loose = true, isAnyName(s.globs[i])
			tails = append(tails, tail)
		}
	}
	return tails
}

// match reports whether a clean path fits or, with ancestors, is above a path
// that does. Like a glob, it only ever goes back to the latest **.
func (s *segments) match(path string, ancestors bool) bool {
	ancestors = ancestors && !s.loose
	if s.relative && rootLength(path) > 0 {
		return false
	}
	if !ancestors && !strings.Contains(path, s.needle) && !strings.Contains(path, someone) {
		return false
	}
	next, star, afterStar := 0, -1, ""
	for path != "" {
		name, rest := cutSegment(path)
		switch {
		case next < len(s.globs) && isAnyDepth(s.globs[next]):
			if next++; next == len(s.globs) || ancestors {
				return true
			}
			star, afterStar = next, path
		case next < len(s.globs) && fitsSegment(s.globs[next], name, star < 0):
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

// fitsSegment lets the unknown owner of a home be whoever an anchored pattern names.
func fitsSegment(g Glob, name string, anchored bool) bool {
	if name == "/" {
		return g.pattern == "/"
	}
	return name == someone && anchored && g.pattern != "/" || g.Match(name)
}
