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

// at reports whether text has a byte of the set at i, which may be out of range.
func (set *charset) at(text string, i int) bool { return uint(i) < uint(len(text)) && set[text[i]] }

// skip returns the end of the run of the set's bytes that starts at i.
func (set *charset) skip(text string, i int) int {
	for i < len(text) && set[text[i]] {
		i++
	}
	return i
}

// skipUpTo is skip for a run of at most n bytes.
func (set *charset) skipUpTo(text string, i, n int) int {
	return set.skip(text[:min(i+n, len(text))], i)
}

// skipBack returns the start of the run of at most n bytes that ends at i.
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

// isEscapedSpace reports whether \n, \r or \t is written at i.
func isEscapedSpace(text string, i int) bool {
	c := byteAt(text, i+1)
	return byteAt(text, i) == '\\' && (c == 'n' || c == 'r' || c == 't')
}

// startsWord reports whether no letter or digit comes just before i. The last letter of a written \n or of a terminal
// colour code does not count.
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

// appendFolded appends text's ASCII letters, in lower case, and digits.
func appendFolded(dst []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; alnums[c] {
			dst = append(dst, c|0x20)
		}
	}
	return dst
}
