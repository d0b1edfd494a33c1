package detect

import "strings"

// charset is a set of bytes.
type charset [256]bool

const (
	digitChars = "0123456789"
	upperChars = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lowerChars = "abcdefghijklmnopqrstuvwxyz"
	alnumChars = digitChars + upperChars + lowerChars
)

var (
	digits          = chars(digitChars)
	uppers          = chars(upperChars)
	lowers          = chars(lowerChars)
	letters         = chars(upperChars + lowerChars)
	hexDigits       = chars(digitChars + "abcdefABCDEF")
	uppersAndDigits = chars(digitChars + upperChars)
	alnums          = chars(alnumChars)
	wordChars       = chars(alnumChars + "_")
	urlSafe         = chars(alnumChars + "_-")
	dottedNameChars = chars(alnumChars + "_-.")
	base64Std       = chars(alnumChars + "+/=")
	blanks          = chars(" \t")
	spaces          = chars(" \t\r\n")
	quotes          = chars("\"'`")
)

func chars(members string) *charset {
	var set charset
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

func allBut(members string) *charset {
	set := chars(members)
	for c := range set {
		set[c] = !set[c]
	}
	return set
}

// at reports whether text[i] is in the set. It returns false if i is out of range.
func (set *charset) at(text string, i int) bool { return uint(i) < uint(len(text)) && set[text[i]] }

// skip moves forward from index i over the bytes that are in the set, and returns the index at which it stops.
func (set *charset) skip(text string, i int) int {
	for i < len(text) && set[text[i]] {
		i++
	}
	return i
}

// skipUpTo is like skip, but advances by at most n bytes.
func (set *charset) skipUpTo(text string, i, n int) int {
	return set.skip(text[:min(i+n, len(text))], i)
}

// skipBack moves back from i over at most n bytes that are in the set, and returns the new index.
func (set *charset) skipBack(text string, i, n int) int {
	for stop := max(i-n, 0); i > stop && set[text[i-1]]; {
		i--
	}
	return i
}

func (set *charset) all(text string) bool { return set.skip(text, 0) == len(text) }

func (set *charset) any(text string) bool {
	for i := range len(text) {
		if set[text[i]] {
			return true
		}
	}
	return false
}

// byteAt is text[i], or 0 out of range.
func byteAt(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// isEscapedSpace reports whether text has a backslash at i, followed by n, r or t.
func isEscapedSpace(text string, i int) bool {
	c := byteAt(text, i+1)
	return byteAt(text, i) == '\\' && (c == 'n' || c == 'r' || c == 't')
}

// startsWord reports whether a word can start at i: the byte before is not a letter or a digit, or is only the end of
// an escape such as \n or of a terminal colour code.
func startsWord(text string, i int) bool {
	if !alnums.at(text, i-1) || isEscapedSpace(text, i-2) {
		return true
	}
	return text[i-1] == 'm' && byteAt(text, colourCode.skipBack(text, i-1, 16)-1) == '['
}

var colourCode = chars(digitChars + ";")

// hasPrefixFold is strings.HasPrefix for a lower-case prefix and text in any case.
func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// appendFolded appends only the ASCII letters and digits of text to dst, in lower case.
func appendFolded(dst []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; alnums[c] {
			dst = append(dst, c|0x20)
		}
	}
	return dst
}
