package hide

import (
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// This file looks for fields in text that is not JSON. That may be JSON that was cut short, or a record as a language
// prints it, and then nothing shows where a value ends.

// namesField reports whether a text has the key of a field before a value.
func (h *hider) namesField(text string) (found bool) {
	text = unescape(text)
	opened := strings.IndexAny(text, "{(")
	for at := 0; ; at++ {
		n := strings.IndexAny(text[at:], ":=")
		if n < 0 {
			return found
		}
		before := text[:at+len(strings.TrimRight(text[at:at+n], blanks))]
		at += n
		starts := `"'`
		switch {
		case strings.HasSuffix(before, `"`) || strings.HasSuffix(before, "'"):
			before = strings.TrimRight(before[:len(before)-1], `\`)
		case opened >= 0 && opened < at: // as in { dob: 1990 } and Contact(dob=1990)
			starts = "{(, \t\n"
		default:
			continue
		}
		for i, f := range h.fields {
			if endsInKey(before, f.LastKey(), starts) {
				found, h.hid[i] = true, true
			}
		}
	}
}

// endsInKey reports whether a text ends in one of the starts and the key.
func endsInKey(text, key, starts string) bool {
	at := len(text) - len(key)
	return key != "" && at > 0 && strings.IndexByte(starts, text[at-1]) >= 0 && strings.EqualFold(text[at:], key)
}

// opensMember reports whether a text ends in a quoted key, so that the JSON after it is only a part of a document.
func opensMember(text string) bool {
	key, hasColon := strings.CutSuffix(strings.TrimRight(text, blanks+"["), ":")
	key = strings.TrimRight(key, blanks)
	return hasColon && (strings.HasSuffix(key, `"`) || strings.HasSuffix(key, "'"))
}

var unicodeEscape = lazyregexp.New(`\\+u[[:xdigit:]]{4}`)

// unescape undoes the escapes with which Python writes a key that is not ASCII.
func unescape(text string) string {
	if !strings.Contains(text, `\u`) {
		return text
	}
	return unicodeEscape().ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[len(escape)-4:], 16, 16) // The pattern has checked the digits.
		return string(rune(code))
	})
}
