package detect

import (
	"slices"
	"strings"
)

// A redacted result is delivered, so what remains of a password must go too: its further words, and its repeats.
// Arguments are not treated so, since a caller could then hide any part of a call from its approver.

func withRemains(spans []Span, text string) []Span {
	var searched []string
	for i, span := range spans {
		if span.Detector&(SensitiveKey|urlPassword) == 0 {
			continue
		}
		spans[i].End = passphraseEnd(text, span)
		// A password that is a plain word is not searched for: its other occurrences are that word.
		value := text[span.Start:span.End]
		hasRoom := len(searched) < maxRepeated && len(spans) <= len(text)/minRepeated
		if hasRoom && len(value) >= minRepeated && digits.any(value) && !slices.Contains(searched, value) {
			searched = append(searched, value)
			spans = appendOccurrences(spans, text, value, span.Detector)
		}
	}
	return spans
}

const (
	minRepeated = 8  // the length of the shortest password whose repeats are searched for
	maxRepeated = 32 // how many passwords of one text are searched for
)

func appendOccurrences(spans []Span, text, value string, detector Set) []Span {
	for end := 0; ; {
		n := strings.Index(text[end:], value)
		if n < 0 {
			return spans
		}
		end += n + len(value)
		spans = append(spans, Span{end - len(value), end, detector})
	}
}

var (
	indentation = chars(" \t-")
	lineChars   = allBut("\r\n")
	plainWords  = allBut("\"'`\\/=|&;:<>()-")
)

// passphraseEnd returns the end of an unquoted value whose key starts a line. In YAML and in an env file, it runs to the
// end of the line. After KEY=value a command may follow instead, so there only plain words count.
func passphraseEnd(text string, value Span) int {
	sign := blanks.skipBack(text, value.Start, 48) - 1
	if c := byteAt(text, sign); c != ':' && c != '=' {
		return value.End
	}
	key := dottedNameChars.skipBack(text, blanks.skipBack(text, sign, 48), 64)
	if line := indentation.skipBack(text, key, 64); lineChars.at(text, line-1) {
		return value.End
	}
	rest, _, _ := strings.Cut(text[value.End:lineChars.skipUpTo(text, value.End, maxExamined)], " #")
	if !blanks.at(rest, 0) || text[sign] == '=' && !plainWords.all(rest) {
		return value.End
	}
	return value.End + len(strings.TrimRight(rest, " \t"))
}
