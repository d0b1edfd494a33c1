package match

import (
	"slices"
	"sort"
	"strings"
)

// ToolSet finds the names in a list of tools that globs match. A lookup tests only the names that start as the glob
// does, and its result is cached. A ToolSet is not safe for concurrent use.
type ToolSet struct {
	names []string
	// These are the indexes of the names, sorted by `server.tool` and by `tool`.
	byFullName, byShortName []int
	found                   map[string][]int
}

// NewToolSet indexes names, which must not change afterwards.
func NewToolSet(names []string) *ToolSet {
	s := &ToolSet{names: names, found: map[string][]int{}}
	for i := range names {
		s.byFullName, s.byShortName = append(s.byFullName, i), append(s.byShortName, i)
	}
	slices.SortFunc(s.byFullName, func(a, b int) int { return strings.Compare(s.fullName(a), s.fullName(b)) })
	slices.SortFunc(s.byShortName, func(a, b int) int { return strings.Compare(s.shortName(a), s.shortName(b)) })
	return s
}

func (s *ToolSet) fullName(i int) string { return s.names[i] }

func (s *ToolSet) shortName(i int) string { return s.names[i][strings.IndexByte(s.names[i], '.')+1:] }

// Matching returns the sorted indexes of the names that match any of the globs. Callers must not change the list.
func (s *ToolSet) Matching(globs ...string) []int {
	if slices.Contains(globs, "*") {
		return s.lookUp("*")
	}
	if len(globs) == 1 {
		return s.lookUp(globs[0])
	}
	var all []int
	for _, glob := range globs {
		all = append(all, s.lookUp(glob)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (s *ToolSet) lookUp(pattern string) []int {
	found, known := s.found[pattern]
	if known {
		return found
	}
	glob := NewToolGlob(pattern)
	sorted, name := s.byShortName, s.shortName
	if glob.hasServer {
		sorted, name = s.byFullName, s.fullName
	}
	first := sort.Search(len(sorted), func(i int) bool { return name(sorted[i]) >= glob.prefix })
	for _, i := range sorted[first:] {
		if !strings.HasPrefix(name(i), glob.prefix) {
			break
		}
		if glob.Match(s.names[i]) {
			found = append(found, i)
		}
	}
	slices.Sort(found)
	s.found[pattern] = found
	return found
}
