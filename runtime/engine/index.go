package engine

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/match"
)

// indexed is a list whose items are found by tool name, at a cost that depends
// on the name and on the items that fit it, not on the length of the list.
//
// A name can fit a glob only if it contains each of the glob's literal pieces.
// So each glob is filed in a trie under its rarest piece, and a lookup walks
// the trie from each position of the name.
type indexed[T any] struct {
	entries []entry[T]
	always  []int32 // entries with no literal piece to file them under
	roots   *[256]*node
}

type entry[T any] struct {
	item     T
	patterns []string
	globs    []match.ToolGlob // with none, every name fits
}

type node struct {
	labels   string
	children []*node
	entries  []int32
}

func (x *indexed[T]) add(item T, patterns []string) {
	x.entries = append(x.entries, entry[T]{item, patterns, toolGlobs(patterns)})
}

// seal builds the trie, after the last add.
func (x *indexed[T]) seal() {
	uses := map[string]int{}
	for _, e := range x.entries {
		for _, pattern := range e.patterns {
			for _, piece := range literalPieces(pattern) {
				uses[piece]++
			}
		}
	}
	rarer := func(a, b string) int { return cmp.Or(uses[a]-uses[b], len(b)-len(a)) }
	for i, e := range x.entries {
		if len(e.patterns) == 0 {
			x.always = append(x.always, int32(i))
		}
		for _, pattern := range e.patterns {
			if pieces := literalPieces(pattern); len(pieces) > 0 {
				x.file(slices.MinFunc(pieces, rarer), int32(i))
			} else {
				x.always = append(x.always, int32(i))
			}
		}
	}
}

func literalPieces(pattern string) []string {
	return strings.FieldsFunc(pattern, func(r rune) bool { return r == '*' || r == '?' })
}

func (x *indexed[T]) file(piece string, i int32) {
	if x.roots == nil {
		x.roots = new([256]*node)
	}
	if x.roots[piece[0]] == nil {
		x.roots[piece[0]] = new(node)
	}
	n := x.roots[piece[0]]
	for j := 1; j < len(piece); j++ {
		next := n.child(piece[j])
		if next == nil {
			next = new(node)
			n.labels, n.children = n.labels+piece[j:j+1], append(n.children, next)
		}
		n = next
	}
	n.entries = append(n.entries, i)
}

func (n *node) child(label byte) *node {
	for i := range len(n.labels) {
		if n.labels[i] == label {
			return n.children[i]
		}
	}
	return nil
}

// fitting yields the items with a glob that fits name, in the order in which they were added.
func (x *indexed[T]) fitting(name string) iter.Seq[T] {
	return func(yield func(T) bool) {
		var room [32]int32
		for _, i := range x.candidates(name, room[:0]) {
			if e := &x.entries[i]; (len(e.globs) == 0 || anyTool(e.globs, name)) && !yield(e.item) {
				return
			}
		}
	}
}

func (x *indexed[T]) candidates(name string, found []int32) []int32 {
	if len(x.entries) == 0 {
		return nil
	}
	found = append(found, x.always...)
	for start := 0; x.roots != nil && start < len(name); start++ {
		n := x.roots[name[start]]
		for next := start + 1; n != nil; next++ {
			found = append(found, n.entries...)
			if next == len(name) {
				break
			}
			n = n.child(name[next])
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func toolGlobs(patterns []string) []match.ToolGlob { return each(patterns, match.NewToolGlob) }

func anyTool(globs []match.ToolGlob, name string) bool {
	for i := range globs {
		if globs[i].Match(name) {
			return true
		}
	}
	return false
}

func each[A, B any](from []A, f func(A) B) []B {
	var to []B
	for _, a := range from {
		to = append(to, f(a))
	}
	return to
}
