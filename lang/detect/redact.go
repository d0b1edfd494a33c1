package detect

import (
	"math/bits"
	"regexp"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Redact replaces each finding of the wanted detectors with [redacted:DETECTOR], and each match of the custom patterns
// with [redacted:custom]. Every detector and pattern scans the original text, and overlapping findings are merged. Text
// that is JSON stays valid JSON.
func Redact(text string, want Set, custom ...*regexp.Regexp) (string, Set) {
	v, found := RedactValue(jsonval.NewString(text), want, custom...)
	return v.Text(), found
}

// scanString scans text. It returns the redacted text if w.redact is set, and otherwise text itself.
func (w *walker) scanString(f field, text string) string {
	w.scanField(f, text)
	if !w.redact {
		return text
	}
	redacted := w.replace(text)
	if redacted == text || w.nesting == maxLayers {
		return redacted
	}
	// If text is JSON, a [redacted:…] marker can make it invalid, by replacing a number or by making two keys equal. In
	// that case, redact the parsed tree instead.
	tree := parseContainer(text)
	if tree == nil || parseContainer(redacted) != nil {
		return redacted
	}
	w.nesting++
	rewritten := w.value(f, tree, 0).String()
	w.nesting--
	// Scan the result again, because the tree walk misses a finding that spans several values.
	w.scanField(field{}, rewritten)
	return w.replace(rewritten)
}

func startsAsJSON(text string) bool {
	c := byteAt(text, spaces.skip(text, 0))
	return c == '{' || c == '['
}

func parseContainer(text string) *jsonval.Value {
	if !startsAsJSON(text) {
		return nil
	}
	v, _ := jsonval.ParseString(text, jsonval.Limits{LoneSurrogates: true}) // nil if it is not JSON
	return v
}

// replace returns text with a marker in place of each span from the last scan, and of each match of a custom pattern.
func (w *walker) replace(text string) string {
	for _, re := range w.custom {
		for _, m := range re.FindAllStringIndex(text, -1) {
			if m[0] < m[1] {
				w.spans = append(w.spans, Span{m[0], m[1], customPattern})
				w.found |= customPattern
			}
		}
	}
	spans := w.spans
	if w.message {
		spans = withRemains(spans, text)
	}
	if len(spans) == 0 {
		return text
	}
	sortSpans(spans)
	var b strings.Builder
	b.Grow(len(text))
	done := 0
	for len(spans) > 0 {
		merged := spans[0]
		for spans = spans[1:]; len(spans) > 0 && spans[0].Start < merged.End; spans = spans[1:] {
			merged.End, merged.Detector = max(merged.End, spans[0].End), merged.Detector|spans[0].Detector
		}
		b.WriteString(text[done:merged.Start])
		b.WriteString(marker(merged.Detector))
		done = merged.End
	}
	b.WriteString(text[done:])
	return b.String()
}

// marker returns the text that replaces a finding, such as [redacted:jwt]. If the set has several detectors, the marker
// names the first.
func marker(found Set) string {
	return "[redacted:" + detectorNames[bits.TrailingZeros64(uint64(found))] + "]"
}
