package match

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Fold returns the one spelling shared by all texts that differ only in
// letter case, as [strings.EqualFold] and RE2's (?i) see it.
func Fold(s string) string {
	for i := range len(s) {
		if c := s[i]; c >= utf8.RuneSelf || 'A' <= c && c <= 'Z' {
			return strings.Map(foldRune, s)
		}
	}
	return s
}

func foldRune(r rune) rune {
	least := r
	if r >= utf8.RuneSelf {
		for next := unicode.SimpleFold(r); next != r; next = unicode.SimpleFold(next) {
			least = min(least, next)
		}
	}
	if 'A' <= least && least <= 'Z' {
		return least + 'a' - 'A'
	}
	return least
}

// trim drops every character that some language's trim function drops. Besides white space, Python drops the ASCII
// separators, Java drops every control character up to the space, and JavaScript drops the byte order mark.
func trim(s string) string {
	if s == "" || isPrintableASCII(s[0]) && isPrintableASCII(s[len(s)-1]) {
		return s
	}
	return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' || r == '\ufeff' || unicode.IsSpace(r) })
}

func isPrintableASCII(c byte) bool { return ' ' < c && c < utf8.RuneSelf }

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

const digits = "0123456789"

func isDigits(s string) bool { return s != "" && strings.TrimLeft(s, digits) == "" }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
