package regular

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
)

const (
	maxStates     = 4000 // of the product automaton, in one search
	maxExclusions = 64   // languages of out that take part in one search
)

// A state is where every automaton may stand after one string.
type state struct {
	threads [][]uint32
	last    rune // -1 at the start
	parent  *state
}

// explore walks the product of the automata breadth first.
func explore(in, out []*Language) (string, Answer) {
	var machines []*machine
	start := &state{last: -1}
	for _, l := range slices.Concat(in, out) {
		prog := l.program()
		if prog == nil {
			return "", GaveUp
		}
		machines = append(machines, &machine{prog: prog, seen: make([]int, len(prog.Inst))})
		start.threads = append(start.threads, []uint32{uint32(prog.Start)}) //nolint:gosec // an instruction's index
	}
	letters := alphabet(machines)
	seen := map[string]bool{}
	var key []byte
	next := make([][]uint32, len(machines))
	for queue := []*state{start}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if accepts(machines, at, len(in)) {
			return at.text(), Found
		}
	letter:
		for _, r := range letters {
			key = append(key[:0], context(r))
			for i, m := range machines {
				next[i] = m.step(next[i][:0], at.threads[i], at.last, r)
				if i < len(in) && len(next[i]) == 0 {
					continue letter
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
			child := &state{last: r, parent: at}
			for _, threads := range next {
				child.threads = append(child.threads, slices.Clone(threads))
			}
			queue = append(queue, child)
		}
	}
	return "", Empty
}

func accepts(machines []*machine, at *state, wanted int) bool {
	for i, m := range machines {
		matched := slices.ContainsFunc(m.closure(at.threads[i], at.last, -1), func(pc uint32) bool {
			return m.prog.Inst[pc].Op == syntax.InstMatch
		})
		if matched != (i < wanted) {
			return false
		}
	}
	return true
}

func (s *state) text() string {
	var runes []rune
	for ; s.parent != nil; s = s.parent {
		runes = append(runes, s.last)
	}
	slices.Reverse(runes)
	return string(runes)
}

// context is all that \b and (?m)^ can know about a neighbouring character.
func context(r rune) byte {
	switch {
	case r == '\n':
		return 1
	case syntax.IsWordChar(r):
		return 2
	}
	return 0
}

type machine struct {
	prog    *syntax.Prog
	seen    []int // the round in which each instruction was last reached
	round   int
	reached []uint32
}

// closure lists the instructions that read or accept, between two characters.
// The list is valid until the next call.
func (m *machine) closure(threads []uint32, before, after rune) []uint32 {
	m.round++
	m.reached = m.reached[:0]
	for _, pc := range threads {
		m.follow(pc, before, after)
	}
	return m.reached
}

func (m *machine) follow(pc uint32, before, after rune) {
	for m.seen[pc] != m.round {
		m.seen[pc] = m.round
		inst := &m.prog.Inst[pc]
		switch inst.Op {
		case syntax.InstFail:
			return
		case syntax.InstAlt, syntax.InstAltMatch:
			m.follow(inst.Arg, before, after)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^syntax.EmptyOpContext(before, after) != 0 { //nolint:gosec // Arg holds an EmptyOp here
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

func (m *machine) step(into, threads []uint32, before, r rune) []uint32 {
	for _, pc := range m.closure(threads, before, r) {
		if inst := &m.prog.Inst[pc]; reads(inst, r) {
			into = append(into, inst.Out)
		}
	}
	slices.Sort(into)
	return slices.Compact(into)
}

func reads(inst *syntax.Inst, r rune) bool {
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
