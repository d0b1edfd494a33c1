package detect

import (
	"slices"
	"strings"
)

// A redacted result is delivered, so what remains of a password must go too: its further words, and its repeats.
// Arguments are not treated so, since a caller could then hide any part of a call from its approver.

func withRemains(spans []Span, text string) []Span {
	var searched []string
	isJSON := len(spans) > 0 && parseContainer(text) != nil
	for i, span := range spans {
		if span.Detector&(SensitiveKey|urlPassword) == 0 {
			continue
		}
		spans[i].End = document{text, isJSON}.valueEnd(span)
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
