package corpus

// Sample returns a corpus with every nth payload.
func (s *Set) Sample(n int) *Set {
	sample := new(Set)
	for i := 0; i < len(s.payloads); i += n {
		sample.payloads = append(sample.payloads, s.payloads[i])
	}
	return sample
}
