package ecma

import (
	"regexp/syntax"
	"slices"
	"strconv"
)

// nfa is a compiled pattern in which each capture group is a placeholder for a lookaround (see [translator]).
type nfa struct {
	prog *syntax.Prog
	// The backward flag is set for a lookahead, which is run from the end of the text.
	backward bool
	looks    []int // for each capture group, the index of its lookaround
}

func newNFA(tree *syntax.Regexp, backward bool) nfa {
	m := nfa{backward: backward}
	for _, name := range tree.CapNames() {
		look, _ := strconv.Atoi(name) // group 0, the whole match, has no name and is never looked up
		m.looks = append(m.looks, look)
	}
	if backward {
		reverse(tree, map[*syntax.Regexp]bool{})
	}
	m.prog, _ = syntax.Compile(tree.Simplify()) // it never returns an error
	return m
}

func reverse(tree *syntax.Regexp, done map[*syntax.Regexp]bool) {
	if done[tree] {
		return
	}
	done[tree] = true
	switch tree.Op {
	case syntax.OpConcat:
		slices.Reverse(tree.Sub)
	case syntax.OpLiteral:
		tree.Rune = slices.Clone(tree.Rune)
		slices.Reverse(tree.Rune)
	}
	for _, sub := range tree.Sub {
		reverse(sub, done)
	}
}

// run returns, for each index in text, whether some match ends there. A match may start anywhere. holds[i][j] says
// whether lookaround i is true at index j.
func (m nfa) run(text []rune, holds [][]bool) []bool {
	ends := make([]bool, len(text)+1)
	seen := make([]int, len(m.prog.Inst)) // the last step in which a state was entered
	var states, next []uint32
	for step := range len(text) + 1 {
		at := step
		if m.backward {
			at = len(text) - step
		}
		before, after := runeAt(text, at-1), runeAt(text, at)
		ahead := after
		if m.backward {
			ahead = before
		}
		states, next = append(next, uint32(m.prog.Start)), states[:0]
		for len(states) > 0 {
			pc := states[len(states)-1]
			states = states[:len(states)-1]
			if seen[pc] == step+1 {
				continue
			}
			seen[pc] = step + 1
			switch inst := &m.prog.Inst[pc]; inst.Op {
			case syntax.InstFail:
			case syntax.InstMatch:
				ends[at] = true
			case syntax.InstAlt, syntax.InstAltMatch:
				states = append(states, inst.Out, inst.Arg)
			case syntax.InstNop:
				states = append(states, inst.Out)
			case syntax.InstCapture:
				if holds[m.looks[inst.Arg/2]][at] {
					states = append(states, inst.Out)
				}
			case syntax.InstEmptyWidth:
				if syntax.EmptyOp(inst.Arg)&^syntax.EmptyOpContext(before, after) == 0 {
					states = append(states, inst.Out)
				}
			default:
				if inst.MatchRune(ahead) {
					next = append(next, inst.Out)
				}
			}
		}
	}
	return ends
}

func runeAt(text []rune, i int) rune {
	if i < 0 || i >= len(text) {
		return -1
	}
	return text[i]
}
