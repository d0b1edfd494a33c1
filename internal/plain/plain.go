// Package plain makes untrusted text safe to display. It escapes every character that could
// move a terminal's cursor, reverse the writing direction or go unseen. Start at [Line].
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Line replaces control characters, line breaks and invisible characters with JSON
// escapes. Compact JSON stays valid, and keeps its meaning.
func Line(s string) string { return escape(s, "") }

// Lines is like [Line], but keeps line feeds and tabs.
func Lines(s string) string { return escape(s, "\n\t") }

// Cut shortens s to at most n characters. A shortened string ends in an ellipsis.
func Cut(s string, n int) string {
	if utf8.RuneCountInString(s) <= n {
		return s
	}
	return fmt.Sprintf("%.*s…", n-1, s)
}

// Invisible reports whether a reader could miss r or be misled by it.
func Invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == unicode.MaxASCII
	}
	return !unicode.IsGraphic(r) ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

func escape(s, keep string) string {
	var b strings.Builder
	for _, r := range s {
		switch short := strings.IndexRune("\n\r\t", r); {
		case !Invisible(r) || strings.ContainsRune(keep, r):
			b.WriteRune(r)
		case short >= 0:
			b.WriteString(`\` + "nrt"[short:short+1])
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		}
	}
	return b.String()
}
