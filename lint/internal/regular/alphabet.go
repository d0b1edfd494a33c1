package regular

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// preferredChars is the order in which characters are tried, so that examples read well.
const preferredChars = "xabcdefghijklmnopqrstuvwyz1023456789XABCDEFGHIJKLMNOPQRSTUVWYZ-_./:@+=,;!?#$&()*<>[]^`{|}~'\"%\\ \n"

// alphabet groups the characters that all automata treat alike, and returns one character from each group.
func alphabet(nfas []*nfa) []rune {
	boundaries := []rune{0, 0xE000} // the first character, and the first after the surrogates
	var consumers []*syntax.Inst
	known := map[string]bool{}
	for _, m := range nfas {
		for i := range m.prog.Inst {
			inst := &m.prog.Inst[i]
			if inst.Op != syntax.InstRune && inst.Op != syntax.InstRune1 {
				continue
			}
			if key := inst.Op.String() + string(inst.Rune) + string(rune('0'+inst.Arg&1)); !known[key] {
				known[key] = true
				consumers = append(consumers, inst)
				boundaries = appendBoundaries(boundaries, inst)
			}
		}
	}
	slices.Sort(boundaries)

	var chars []rune
	classes := map[string]bool{}
	signature := make([]byte, len(consumers)+1)
	for _, r := range slices.Concat([]rune(preferredChars), []rune{'\v'}, slices.Compact(boundaries)) {
		if !utf8.ValidRune(r) {
			continue
		}
		for i, inst := range consumers {
			signature[i] = 0
			if inst.MatchRune(r) {
				signature[i] = 1
			}
		}
		signature[len(consumers)] = contextClass(r)
		if !classes[string(signature)] {
			classes[string(signature)] = true
			chars = append(chars, r)
		}
	}
	return chars
}

// appendBoundaries appends the characters at which the instruction can start or stop matching.
func appendBoundaries(boundaries []rune, inst *syntax.Inst) []rune {
	if len(inst.Rune) != 1 {
		for i := 0; i < len(inst.Rune); i += 2 {
			boundaries = append(boundaries, inst.Rune[i], inst.Rune[i+1]+1)
		}
		return boundaries
	}
	for r := unicode.SimpleFold(inst.Rune[0]); ; r = unicode.SimpleFold(r) {
		boundaries = append(boundaries, r, r+1)
		if r == inst.Rune[0] {
			return boundaries
		}
	}
}
