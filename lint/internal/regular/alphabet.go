package regular

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// preferred is the order in which characters are tried, so that examples read well.
const preferred = "xabcdefghijklmnopqrstuvwyz1023456789XABCDEFGHIJKLMNOPQRSTUVWYZ-_./:@+=,;!?#$&()*<>[]^`{|}~'\"%\\ \n"

// alphabet picks one character from each set that no automaton can tell apart.
func alphabet(machines []*machine) []rune {
	edges := []rune{0, 0xE000} // the first character, and the first after the surrogates
	var readers []*syntax.Inst
	known := map[string]bool{}
	for _, m := range machines {
		for i := range m.prog.Inst {
			inst := &m.prog.Inst[i]
			if inst.Op != syntax.InstRune && inst.Op != syntax.InstRune1 {
				continue
			}
			if key := inst.Op.String() + string(inst.Rune) + string(rune('0'+inst.Arg&1)); !known[key] {
				known[key] = true
				readers = append(readers, inst)
				edges = appendEdges(edges, inst)
			}
		}
	}
	slices.Sort(edges)

	var letters []rune
	classes := map[string]bool{}
	signature := make([]byte, len(readers)+1)
	for _, r := range slices.Concat([]rune(preferred), []rune{'\v'}, slices.Compact(edges)) {
		if !utf8.ValidRune(r) {
			continue
		}
		for i, inst := range readers {
			signature[i] = 0
			if inst.MatchRune(r) {
				signature[i] = 1
			}
		}
		signature[len(readers)] = context(r)
		if !classes[string(signature)] {
			classes[string(signature)] = true
			letters = append(letters, r)
		}
	}
	return letters
}

// appendEdges adds the characters at which the instruction's answer can change.
func appendEdges(edges []rune, inst *syntax.Inst) []rune {
	if len(inst.Rune) != 1 {
		for i := 0; i < len(inst.Rune); i += 2 {
			edges = append(edges, inst.Rune[i], inst.Rune[i+1]+1)
		}
		return edges
	}
	for r := unicode.SimpleFold(inst.Rune[0]); ; r = unicode.SimpleFold(r) {
		edges = append(edges, r, r+1)
		if r == inst.Rune[0] {
			return edges
		}
	}
}
