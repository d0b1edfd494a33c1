package trigger

// Each step waits for the load before it, so long text is cut into lanes that
// the processor walks side by side.
const (
	lanes     = 6
	laneBytes = 512
	block     = lanes * laneBytes
)

// Scan calls found for each match, in the order of their ends, until it returns
// false. A match that starts with the line feed before the text starts at -1.
func (a *Automaton) Scan(text string, found func(pattern, start int) bool) {
	s, done := a.start, 0
	if len(text) >= block {
		var h hits
		for ; len(text)-done >= block; done += block {
			s = a.walk(text[done:done+block], s, &h)
			for lane := range lanes {
				for _, hit := range h.list[lane][:h.count[lane]] {
					if !a.report(hit.state, done+lane*laneBytes+int(hit.offset), found) {
						return
					}
				}
			}
		}
	}
	for i := done; i < len(text); i++ {
		if s = a.step(s, text[i]); s&1 != 0 && !a.report(s, i, found) {
			return
		}
	}
}

func (a *Automaton) step(s uint16, c byte) uint16 { return a.next[2*int(s)+int(a.class[c])] }

func (a *Automaton) report(s uint16, last int, found func(pattern, start int) bool) bool {
	for _, e := range a.ends[a.next[2*int(s)+a.classes]] {
		if !found(e.pattern, last+1-e.length) {
			return false
		}
	}
	return true
}

type hit struct{ offset, state uint16 }

type hits struct {
	count [lanes]uint16
	list  [lanes][laneBytes]hit
}

// note keeps the state if a pattern ends in it.
func (h *hits) note(lane, offset int, s uint16) {
	h.list[lane][h.count[lane]%laneBytes] = hit{uint16(offset), s}
	h.count[lane] += s & 1
}

// walk reads one block from the state s0, and returns the state at its end.
func (a *Automaton) walk(text string, s0 uint16, h *hits) uint16 {
	text = text[:block]
	h.count = [lanes]uint16{}
	// A state depends on the last MaxLen bytes alone, so a lane can find its own.
	var s1, s2, s3, s4, s5 uint16
	for i := laneBytes - MaxLen; i < laneBytes; i++ {
		s1 = a.step(s1, text[i])
		s2 = a.step(s2, text[i+laneBytes])
		s3 = a.step(s3, text[i+2*laneBytes])
		s4 = a.step(s4, text[i+3*laneBytes])
		s5 = a.step(s5, text[i+4*laneBytes])
	}
	for i := range laneBytes {
		s0 = a.step(s0, text[i])
		s1 = a.step(s1, text[i+laneBytes])
		s2 = a.step(s2, text[i+2*laneBytes])
		s3 = a.step(s3, text[i+3*laneBytes])
		s4 = a.step(s4, text[i+4*laneBytes])
		s5 = a.step(s5, text[i+5*laneBytes])
		if (s0|s1|s2|s3|s4|s5)&1 != 0 {
			h.note(0, i, s0)
			h.note(1, i, s1)
			h.note(2, i, s2)
			h.note(3, i, s3)
			h.note(4, i, s4)
			h.note(5, i, s5)
		}
	}
	return s5
}
