package detect

import "strings"

// A wordReader reads the words of a sentence, forwards or backwards from a phrase's anchor. It caches the words, so
// that several phrases can be tried without reading the text again.
type wordReader struct {
	text  string
	at    int
	back  bool
	ended bool
	count int
	words [16]struct{ start, end int }
}

// match compares the slots with the sentence's words, starting at word number n. It returns the number of the word
// after the match, or -1 if there is no match.
func (r *wordReader) match(slots []slot, n int) int {
	if len(slots) == 0 {
		return n
	}
	for last := n + slots[0].skip; n <= last; n++ {
		if n >= r.count {
			if ok := r.read(); !ok {
				break
			}
		}
		word := r.text[r.words[n].start:r.words[n].end]
		if slots[0].lengths[word[0]%32]>>len(word)&1 == 0 {
			continue
		}
		for _, w := range slots[0].words {
			if len(w) == len(word) && strings.EqualFold(w, word) {
				if taken := r.match(slots[1:], n+1); taken >= 0 {
					return taken
				}
			}
		}
	}
	return -1
}

// edge returns the text offset at which the first n words stop, in the direction of reading. If n is 0, it returns
// anchorOffset.
func (r *wordReader) edge(n, anchorOffset int) int {
	switch {
	case n == 0:
		return anchorOffset
	case r.back:
		return r.words[n-1].start
	}
	return r.words[n-1].end
}

// wordSeparators contains the characters that may separate the words of one sentence.
var wordSeparators = allBut(alnumChars + ".!?;(){}=")

const (
	maxGap  = 48
	maxWord = 24
)

func (r *wordReader) read() bool {
	if r.ended || r.count == len(r.words) {
		return false
	}
	text, start, end := r.text, r.at, r.at
	for range 4 { // retry, to skip the letters of escapes such as \r\n\t
		if r.back {
			end = wordSeparators.skipBack(text, start, maxGap)
			start = alnums.skipBack(text, end, maxWord)
		} else {
			start = wordSeparators.skipUpTo(text, end, maxGap)
			end = alnums.skipUpTo(text, start, maxWord)
		}
		if !isEscapedSpace(text, start-1) || start == end {
			break
		}
		if end-start > 1 {
			start++
			break
		}
	}
	if start == end {
		r.ended = true
		return false
	}
	r.words[r.count].start, r.words[r.count].end = start, end
	r.count++
	r.at = end
	if r.back {
		r.at = start
	}
	return true
}
