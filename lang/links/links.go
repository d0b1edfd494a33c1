// Package links finds the links in a text: all that a mail client, a chat, or a renderer of Markdown or HTML might make
// clickable or fetch. Start at [Find].
//
// Renderers differ, so it reads the text in several ways and returns the links of them all.
package links

import (
	"html"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// The limits for one text. Links can overlap, so without MaxOverlap many short texts could each cost MaxBytes.
const (
	MaxLinks   = 10_000  // different links
	MaxBytes   = 8 << 20 // of all links, in all readings
	MaxOverlap = 100     // the same, as a multiple of the text's length
)

// Find returns each link in a text once, with its scheme if it is written with one. It reports false if the links are
// over a limit.
func Find(text string) (links []string, ok bool) {
	if !strings.ContainsAny(text, ".:/\\&"+otherDots) {
		return nil, true
	}
	f := finder{seen: map[string]bool{}, bytesLeft: min(MaxBytes, MaxOverlap*len(text))}
	for _, reading := range readings(text) {
		f.findTargets(reading)
		for word := range strings.FieldsFuncSeq(reading, endsEveryLink) {
			f.findInWord(word)
		}
	}
	return f.links, !f.isFull()
}

// endsEveryLink leaves out the other kinds of white space, which some renderers keep inside a link.
func endsEveryLink(r rune) bool { return r == ' ' || r == '\t' || r == '\r' || r == '\n' || r == '<' }

var markdownEscape = lazyregexp.New(`\\([[:punct:]])`)

// readings returns a text as it is, as HTML and Markdown show it, and as a reader sees that.
func readings(text string) []string {
	unescaped := html.UnescapeString(text)
	rendered := withoutBackslashes(unescaped)
	visible := strings.Map(func(r rune) rune {
		if lang.Invisible(r) && !unicode.IsSpace(r) {
			return -1
		}
		return r
	}, rendered)
	return slices.Compact([]string{text, unescaped, rendered, visible})
}

// withoutBackslashes undoes Markdown's escapes.
func withoutBackslashes(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return markdownEscape().ReplaceAllString(text, "$1")
}

type finder struct {
	links     []string
	seen      map[string]bool
	bytesLeft int
}

func (f *finder) isFull() bool { return len(f.links) > MaxLinks || f.bytesLeft < 0 }

func (f *finder) add(link string) {
	f.bytesLeft -= len(link)
	switch {
	case f.isFull():
	case hasPrefixFold(link, "mailto:"):
		f.addMailDomains(link)
	default:
		f.addOnce(link)
	}
}

func (f *finder) addOnce(link string) {
	if !f.isFull() && !f.seen[link] {
		f.links, f.seen[link] = append(f.links, link), true
	}
}

func hasPrefixFold(text, prefix string) bool {
	return strings.EqualFold(text[:min(len(text), len(prefix))], prefix)
}

func isASCIIAlphanumeric(r rune) bool {
	return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// span returns the length of the longest prefix whose characters are all in a class.
func span(text string, inClass func(rune) bool) int {
	return len(text) - len(strings.TrimLeftFunc(text, inClass))
}

// before returns a text up to the first of some characters.
func before(text, chars string) string {
	if end := strings.IndexAny(text, chars); end >= 0 {
		return text[:end]
	}
	return text
}
