// Package trigger finds many short patterns in one pass, at a constant cost per byte. Start with [Compile].
package trigger

import (
	"fmt"
	"math"
	"strings"
)

// MaxLen is the most bytes that a pattern may match.
const MaxLen = 12

const rowUnit = 4

// Automaton is a deterministic automaton. Goroutines may share it.
//
// Bytes that no pattern tells apart share a class. The array named next is the transition table: each state has a row
// there, at the offset rowUnit times the state's number. A state's number is odd if a pattern ends in that state. The
// arrays are sized for every possible index, so that the Go compiler omits bounds checks.
type Automaton struct {
	class   [256]uint8
	next    [rowUnit*math.MaxUint16 + 256]uint16 // each row: the next state for each class, then an index into ends
	classes int
	start   uint16
	ends    [][]patternEnd
}

// A patternEnd is a pattern that ends in a state.
type patternEnd struct{ pattern, length int }

type byteSet [256]bool

// A partialMatch says how many bytes of a pattern have matched so far.
type partialMatch struct{ pattern, matched uint8 }

// Compile builds the automaton. A pattern is a sequence of bytes and of classes such as [a-z_] or [^0-9], with no
// escapes. ASCII letters match in either case. A scan acts as if a line feed came before the text, so that [^0-9] can
// match at the start. Patterns are constants of the program, so Compile panics on an invalid pattern.
func Compile(patterns []string) *Automaton {
	if len(patterns) > math.MaxUint8 {
		panic("trigger: too many patterns")
	}
	b := builder{a: new(Automaton), states: map[string]uint16{}}
	for _, p := range patterns {
		b.patterns = append(b.patterns, parse(p))
	}
	examples := b.classify()
	begun := make([][]partialMatch, len(examples))
	for class, c := range examples {
		for i, p := range b.patterns {
			if p[0][c] {
				begun[class] = append(begun[class], partialMatch{uint8(i), 1})
			}
		}
	}
	root := b.state(nil)
	var after []partialMatch
	for i := 0; i < len(b.queue); i++ {
		from := b.queue[i]
		for class, c := range examples {
			after = append(after[:0], begun[class]...)
			for _, at := range from.partials {
				if p := b.patterns[at.pattern]; int(at.matched) < len(p) && p[at.matched][c] {
					after = append(after, partialMatch{at.pattern, at.matched + 1})
				}
			}
			b.a.next[rowUnit*int(from.state)+class] = b.state(after)
		}
	}
	b.a.start = b.a.step(root, '\n')
	return b.a
}

type builder struct {
	a        *Automaton
	patterns [][]byteSet
	states   map[string]uint16
	queue    []queuedState
	free     int // the lowest unused state number
	key      []byte
}

// A queuedState is a state whose transitions have not been built yet.
type queuedState struct {
	state    uint16
	partials []partialMatch
}

// classify groups the bytes that no pattern tells apart into classes, and returns one example byte for each class.
func (b *builder) classify() (examples []byte) {
	classes := map[string]uint8{}
	for c := range 256 {
		var signature []byte
		for _, p := range b.patterns {
			for i := range p {
				signature = append(signature, 0)
				if p[i][c] {
					signature[len(signature)-1] = 1
				}
			}
		}
		class, known := classes[string(signature)]
		if !known {
			class = uint8(len(examples))
			classes[string(signature)] = class
			examples = append(examples, byte(c))
		}
		b.a.class[c] = class
	}
	b.a.classes = len(examples)
	return examples
}

// state returns the number of the state that stands for a set of partial matches. It adds the state if it is new.
func (b *builder) state(partials []partialMatch) uint16 {
	b.key = b.key[:0]
	for _, at := range partials {
		b.key = append(b.key, at.pattern, at.matched)
	}
	if s, ok := b.states[string(b.key)]; ok {
		return s
	}
	var ends []patternEnd
	for _, at := range partials {
		if int(at.matched) == len(b.patterns[at.pattern]) {
			ends = append(ends, patternEnd{int(at.pattern), int(at.matched)})
		}
	}
	if (b.free&1 == 1) != (ends != nil) {
		b.free++
	}
	s := uint16(b.free)
	b.free += b.a.classes/rowUnit + 1
	if b.free > math.MaxUint16 {
		panic("trigger: too many states")
	}
	b.a.next[rowUnit*int(s)+b.a.classes] = uint16(len(b.a.ends))
	b.a.ends = append(b.a.ends, ends)
	b.states[string(b.key)] = s
	b.queue = append(b.queue, queuedState{s, append([]partialMatch(nil), partials...)})
	return s
}

func parse(pattern string) (sets []byteSet) {
	for rest := pattern; rest != ""; {
		members, negated := rest[:1], false
		rest = rest[1:]
		if members == "[" {
			members, rest, _ = strings.Cut(rest, "]")
			members, negated = strings.CutPrefix(members, "^")
		}
		sets = append(sets, parseClass(members, negated))
	}
	if len(sets) == 0 || len(sets) > MaxLen {
		panic(fmt.Sprintf("trigger: %q must match 1 to %d bytes", pattern, MaxLen))
	}
	return sets
}

func parseClass(members string, negated bool) (set byteSet) {
	for i := 0; i < len(members); i++ {
		low, high := int(members[i]), int(members[i])
		if i+2 < len(members) && members[i+1] == '-' {
			high = int(members[i+2])
			i += 2
		}
		for c := low; c <= high; c++ {
			set[c] = true
			if lower := c | 0x20; 'a' <= lower && lower <= 'z' {
				set[c^0x20] = true
			}
		}
	}
	for c := range set {
		set[c] = set[c] != negated
	}
	return set
}
