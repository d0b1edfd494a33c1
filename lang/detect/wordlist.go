package detect

import "strings"

// A wordList is a set of short lower-case strings, indexed by first byte.
type wordList [256][]string

func listOf(spaced string) *wordList {
	var list wordList
	for w := range strings.FieldsSeq(spaced) {
		list[w[0]] = append(list[w[0]], w)
	}
	return &list
}

func (list *wordList) candidates(first byte) []string {
	if uppers[first] {
		first |= 0x20
	}
	return list[first]
}

// has reports whether text is in the list, ignoring case.
func (list *wordList) has(text string) bool {
	for _, w := range list.candidates(byteAt(text, 0)) {
		if len(w) == len(text) && strings.EqualFold(w, text) {
			return true
		}
	}
	return false
}

// hasPrefixOf reports whether text starts with a word in the list, ignoring case.
func (list *wordList) hasPrefixOf(text string) bool {
	for _, w := range list.candidates(byteAt(text, 0)) {
		if hasPrefixFold(text, w) {
			return true
		}
	}
	return false
}

// occursIn reports whether text contains a word in the list, ignoring case.
func (list *wordList) occursIn(text string) bool {
	for i := range len(text) {
		if list.candidates(text[i]) != nil && list.hasPrefixOf(text[i:]) {
			return true
		}
	}
	return false
}
