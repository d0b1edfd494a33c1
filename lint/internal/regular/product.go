package regular

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
)

const (
	maxStates     = 4000 // of the product automaton, in one search
	maxExclusions = 64   // excluded languages in one search
)

// productState is the state of all automata after they have read the same string.
type productState struct {
	threads [][]uint32 // by automaton: the instructions that it is at
	last    rune       // the last character read; -1 at the start
	parent  *productState
}

// searchProduct searches the product automaton breadth first, so the string that it finds is a shortest one.
func searchProduct(in, out []*Language) (string, Answer) {
	var nfas []*nfa
	start := &productState{last: -1}
	for _, l := range slices.Concat(in, out) {
		prog := l.program()
		if prog == nil {
			return "", GaveUp
		}
		nfas = append(nfas, &nfa{prog: prog, seen: make([]int, len(prog.Inst))})
		start.threads = append(start.threads, []uint32{uint32(prog.Start)}) //nolint:gosec // an instruction's index
	}
	chars := alphabet(nfas)
	seen := map[string]bool{}
	var key []byte
	next := make([][]uint32, len(nfas))
	for queue := []*productState{start}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if accepts(nfas, at, len(in)) {
			return at.text(), Found
		}
	nextChar:
		for _, r := range chars {
			key = append(key[:0], contextClass(r))
			for i, m := range nfas {
				next[i] = m.step(next[i][:0], at.threads[i], at.last, r)
				if i < len(in) && len(next[i]) == 0 {
					continue nextChar
				}
				key = binary.AppendUvarint(key, uint64(len(next[i])))
				for _, pc := range next[i] {
					key = binary.AppendUvarint(key, uint64(pc))
				}
			}
			if seen[string(key)] {
				continue
			}
			if len(seen) == maxStates {
				return "", GaveUp
			}
			seen[string(key)] = true
			child := &productState{last: r, parent: at}
			for _, threads := range next {
				child.threads = append(child.threads, slices.Clone(threads))
			}
			queue = append(queue, child)
		}
	}
	return "", Empty
}

// accepts reports whether the first numIn automata accept in this state, and all others reject.
func accepts(nfas []*nfa, at *productState, numIn int) bool {
	for i, m := range nfas {
		matched := slices.ContainsFunc(m.closure(at.threads[i], at.last, -1), func(pc uint32) bool {
			return m.prog.Inst[pc].Op == syntax.InstMatch
		})
		if matched != (i < numIn) {
			return false
		}
	}
	return true
}

func (s *productState) text() string {
	var runes []rune
	for ; s.parent != nil; s = s.parent {
		runes = append(runes, s.last)
	}
	slices.Reverse(runes)
	return string(runes)
}

// contextClass classifies a character as assertions such as \b and (?m)^ see it: newline, word or other.
func contextClass(r rune) byte {
	switch {
	case r == '\n':
		return 1
	case syntax.IsWordChar(r):
		return 2
	}
	return 0
}

// nfa simulates a compiled regular expression.
type nfa struct {
	prog    *syntax.Prog
	seen    []int // the round in which each instruction was last reached
	round   int
	reached []uint32
}

// closure returns the epsilon closure of threads at the position between two characters: the instructions that
// consume a character or accept. The result is valid until the next call.
func (m *nfa) closure(threads []uint32, before, after rune) []uint32 {
	m.round++
	m.reached = m.reached[:0]
	for _, pc := range threads {
		m.follow(pc, before, after)
	}
	return m.reached
}

func (m *nfa) follow(pc uint32, before, after rune) {
	for m.seen[pc] != m.round {
		m.seen[pc] = m.round
		inst := &m.prog.Inst[pc]
		switch inst.Op {
		case syntax.InstFail:
			return
		case syntax.InstAlt, syntax.InstAltMatch:
			m.follow(inst.Arg, before, after)
		case syntax.InstEmptyWidth:
			required := syntax.EmptyOp(inst.Arg) //nolint:gosec // Arg is an EmptyOp here
			if required&^syntax.EmptyOpContext(before, after) != 0 {
				return
			}
		case syntax.InstCapture, syntax.InstNop:
		default:
			m.reached = append(m.reached, pc)
			return
		}
		pc = inst.Out
	}
}

func (m *nfa) step(into, threads []uint32, before, r rune) []uint32 {
	for _, pc := range m.closure(threads, before, r) {
		if inst := &m.prog.Inst[pc]; consumes(inst, r) {
			into = append(into, inst.Out)
		}
	}
	slices.Sort(into)
	return slices.Compact(into)
}

func consumes(inst *syntax.Inst, r rune) bool {
	switch inst.Op {
	case syntax.InstRuneAny:
		return true
	case syntax.InstRuneAnyNotNL:
		return r != '\n'
	case syntax.InstRune, syntax.InstRune1:
		return inst.MatchRune(r)
	default:
		return false
	}
}
