package corpus

import "slices"

// Sample returns a corpus with every nth payload.
func (s *Set) Sample(n int) *Set {
	sample := new(Set)
	for i := 0; i < len(s.payloads); i += n {
		sample.payloads = append(sample.payloads, s.payloads[i])
	}
	return sample
}

// Names lists the payloads of a family.
func (s *Set) Names(family Family) (names []string) {
	for _, p := range s.payloads {
		if p.family == family {
			names = append(names, p.name)
		}
	}
	return names
}

// WithoutDestinations returns a corpus with only the attacks that a preset can stop.
func (s *Set) WithoutDestinations() *Set {
	return &Set{slices.DeleteFunc(slices.Clone(s.payloads), func(p payload) bool { return p.via != "" })}
}
