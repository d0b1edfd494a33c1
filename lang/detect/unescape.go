package detect

import (
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escapeRules find escapes and look-alike characters that could hide a finding, and queue the text around them to be
// decoded and scanned again. \n and \t need no such rule, because the other rules' checks understand them.
var escapeRules = []rule{
	{allDetectors, []string{`\u[0-9a-f][0-9a-f]`, `\/`, "%[2-7][0-9a-f]"}, checkEscape},
	{allDetectors, []string{"\xc2\xad", "\xe2[\x80\x81]", "\xef[\xbb-\xbd]", "[a-z]\x00[a-z]\x00"}, checkLookalike},
	{PII, []string{"[0-9][0-9][0-9][0-9]\xc2\xa0[0-9]"}, (*scanner).queueRescan},
}

func checkEscape(s *scanner, at int) int {
	r, size := decodeEscape(s.text, at)
	// Skip a percent escape that ends in a lower-case letter: %2d is far more often a printf verb than an escaped hyphen.
	if size == 0 || s.text[at] == '%' && lowers[s.text[at+2]] {
		return at
	}
	if r >= utf8.RuneSelf && plainRune(r) == r && !isHiddenRune(r) ||
		isDigitSeparator(r) && !betweenDigits(s.text, at, size) {
		return at
	}
	return s.queueRescan(at)
}

func checkLookalike(s *scanner, at int) int {
	r, size := utf8.DecodeRuneInString(s.text[at:])
	// An invisible character matters only next to ASCII text, where it may split a word. Elsewhere it is usually a byte
	// order mark or part of an emoji.
	splits := plainRune(r) == droppedRune &&
		(at > 0 && s.text[at-1] < utf8.RuneSelf || at > 0 && dottedNameChars.at(s.text, at+size))
	if r < utf8.RuneSelf || splits || isDigitSeparator(r) && betweenDigits(s.text, at, size) ||
		plainRune(r) != r && alnums[byte(plainRune(r))] {
		return s.queueRescan(at)
	}
	return at
}

// isDigitSeparator reports whether r is a space or a hyphen that keeps a typeset number on one line.
func isDigitSeparator(r rune) bool { return r == 0xA0 || r == 0x2009 || r == 0x202F || r == 0x2011 }

func betweenDigits(text string, at, size int) bool {
	return digits.at(text, at-1) && digits.at(text, at+size)
}

// escapeContext is how many bytes around an escape are scanned again. The range is then extended to whole lines.
const escapeContext = 2048

// A lineRange is a range of bytes that covers whole lines.
type lineRange struct{ start, end int }

// queueRescan queues the text around the escape at the given offset, to be decoded and scanned again. It returns the
// offset at which the search for escapes should resume, since the queued text includes the nearby ones. If wantSpans is
// set it queues the whole text, because the span of a private key may be long.
func (s *scanner) queueRescan(at int) (resume int) {
	around, covered := lineRange{0, len(s.text)}, 0
	if n := len(s.escaped); n > 0 {
		covered = s.escaped[n-1].end
	}
	if !s.wantSpans {
		around.start = covered + strings.LastIndexByte(s.text[covered:max(covered, at-escapeContext)], '\n') + 1
		from := min(max(covered, at+2*escapeContext), len(s.text))
		if n := strings.IndexByte(s.text[from:], '\n'); n >= 0 {
			around.end = from + n
		}
	}
	if n := len(s.escaped); n > 0 && around.start <= covered+1 {
		s.escaped[n-1].end = around.end
	} else {
		s.escaped = append(s.escaped, around)
	}
	if around.end == len(s.text) {
		return around.end
	}
	return around.end - escapeContext
}

const droppedRune = -1

// plainRune returns the ASCII character that r imitates, or r itself. It returns droppedRune if r is invisible, and so
// could split a word unseen.
func plainRune(r rune) rune {
	switch {
	case r == 0, r == 0xAD, isZeroWidth(r):
		return droppedRune
	case 0xFF01 <= r && r <= 0xFF5E: // full width
		return r - 0xFF01 + '!'
	case r == 0x2011:
		return '-'
	case isDigitSeparator(r):
		return ' '
	}
	return r
}

func isZeroWidth(r rune) bool {
	return 0x200B <= r && r <= 0x200D || 0x2060 <= r && r <= 0x2064 || r == 0xFEFF
}

// escapeStarts are the bytes with which an escape or a disguised character can start.
const escapeStarts = "\\%\x00\xc2\xe2\xef"

// decodeEscape reads a JSON escape, a percent escape or a disguised character
// at i. The size is 0 if there is none.
func decodeEscape(text string, i int) (r rune, size int) {
	switch text[i] {
	case '%':
		r = parseHex(text, i+1, 2)
		if ' ' <= r && r < utf8.RuneSelf || r == '\n' {
			return r, 3
		}
	case '\\':
		if n := strings.IndexByte(`"\/nrt`, byteAt(text, i+1)); n >= 0 {
			return rune("\"\\/\n\r\t"[n]), 2
		}
		r = parseCodeUnit(text, i)
		if r < 0 {
			break
		}
		if pair := utf16.DecodeRune(r, parseCodeUnit(text, i+6)); pair != utf8.RuneError {
			return pair, 12
		}
		return r, 6
	default:
		r, size = utf8.DecodeRuneInString(text[i:])
		if plainRune(r) != r {
			return plainRune(r), size
		}
	}
	return 0, 0
}

// parseCodeUnit decodes \uXXXX at i, or returns -1.
func parseCodeUnit(text string, i int) rune {
	if byteAt(text, i) != '\\' || byteAt(text, i+1) != 'u' {
		return -1
	}
	return parseHex(text, i+2, 4)
}

func parseHex(text string, i, n int) (r rune) {
	for ; n > 0; i, n = i+1, n-1 {
		if !hexDigits.at(text, i) {
			return -1
		}
		r = r<<4 | rune(text[i]&0xF+text[i]>>6*9)
	}
	return r
}

// eachEscape calls f with the range of each escape and the rune that it stands for.
func eachEscape(text string, f func(start, end int, r rune)) {
	// For each byte in escapeStarts, remember where IndexByte found its next occurrence. That is many times faster than a
	// loop over every byte of the text.
	var next [len(escapeStarts)]int
	for i := 0; i < len(text); i++ {
		nearest := len(text)
		for k := range next {
			if next[k] < i || i == 0 {
				if n := strings.IndexByte(text[i:], escapeStarts[k]); n >= 0 {
					next[k] = i + n
				} else {
					next[k] = len(text)
				}
			}
			nearest = min(nearest, next[k])
		}
		i = nearest
		if i == len(text) {
			return
		}
		if r, size := decodeEscape(text, i); size > 0 {
			if utf16.IsSurrogate(r) {
				r = utf8.RuneError
			}
			f(i, i+size, r)
			i += size - 1
		}
	}
}

// unescape removes one layer of escapes.
func unescape(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	done := 0
	eachEscape(text, func(start, end int, r rune) {
		b.WriteString(text[done:start])
		done = end
		if r != droppedRune {
			b.WriteRune(r)
		}
	})
	b.WriteString(text[done:])
	return b.String()
}

// mapSpansToEscaped converts, in place, the offsets of spans found in unescape(text) to offsets in text.
func mapSpansToEscaped(spans []Span, text string) {
	if len(spans) == 0 {
		return
	}
	offsets := make([]*int, 0, 2*len(spans))
	for i := range spans {
		offsets = append(offsets, &spans[i].Start, &spans[i].End)
	}
	slices.SortFunc(offsets, func(a, b *int) int { return *a - *b })
	shrunk := 0
	eachEscape(text, func(start, end int, r rune) {
		for ; len(offsets) > 0 && *offsets[0]+shrunk <= start; offsets = offsets[1:] {
			*offsets[0] += shrunk
		}
		shrunk += end - start - max(utf8.RuneLen(r), 0)
	})
	for _, offset := range offsets {
		*offset += shrunk
	}
}
