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

// The limits on the different links of one text, and on the bytes of all its links. Links can overlap.
const (
	MaxLinks = 10_000
	MaxBytes = 8 << 20
)

// Find returns each link in a text once, with its scheme if it is written with one. It reports false if the links are
// over a limit.
func Find(text string) (links []string, ok bool) {
	if !strings.ContainsAny(text, ".:/\\&"+otherDots) {
		return nil, true
	}
	f := finder{seen: map[string]bool{}}
	for _, reading := range readings(text) {
		f.findTargets(reading)
		for word := range strings.FieldsFuncSeq(reading, func(r rune) bool { return r == '<' || unicode.IsSpace(r) }) {
			f.findInWord(word)
		}
	}
	return f.links, !f.isFull()
}

// Browsers take these for dots in a host.
const otherDots = "\u3002\uff0e\uff61"

var markdownEscape = lazyregexp.New(`\\([[:punct:]])`)

// readings returns a text as it is, as HTML and Markdown show it, and as a reader sees that.
func readings(text string) []string {
	unescaped := html.UnescapeString(text)
	rendered := unescaped
	if strings.Contains(rendered, `\`) {
		rendered = markdownEscape().ReplaceAllString(rendered, "$1")
	}
	visible := strings.Map(func(r rune) rune {
		if lang.Invisible(r) && !unicode.IsSpace(r) {
			return -1
		}
		return r
	}, rendered)
	return slices.Compact([]string{text, unescaped, rendered, visible})
}

type finder struct {
	links []string
	seen  map[string]bool
	bytes int
}

func (f *finder) isFull() bool { return len(f.links) > MaxLinks || f.bytes > MaxBytes }

func (f *finder) add(link string) {
	f.bytes += len(link)
	if !f.isFull() && !f.seen[link] {
		f.links, f.seen[link] = append(f.links, link), true
	}
}

// findInWord finds the links in a run of text with no white space. A link with a scheme also counts inside another,
// as in the query of a redirect.
func (f *finder) findInWord(word string) {
	done := 0 // all before this is searched for hosts with no scheme, or is part of a link
	for colon := 0; colon < len(word) && !f.isFull(); colon++ {
		if word[colon] != ':' {
			continue
		}
		if start, isLink := schemeStart(word, colon); isLink {
			f.findHosts(word[min(done, start):start])
			done = max(done, start+f.addAt(word[start:], colon+1-start))
		}
	}
	f.findHosts(word[done:])
}

var (
	// Browsers take these schemes with any number of slashes, or none.
	webSchemes = []string{"https", "http", "ftp"}
	// These lead somewhere without a host.
	otherSchemes = []string{"mailto", "sms"}
)

// schemeStart reports whether a colon ends the scheme of a link, and where that scheme starts.
func schemeStart(word string, colon int) (start int, isLink bool) {
	start = len(strings.TrimRightFunc(word[:colon], func(r rune) bool { return isASCIIAlphanumeric(r) || r == '+' }))
	scheme, rest := strings.ToLower(word[start:colon]), word[colon+1:]
	if slices.Contains(otherSchemes, scheme) {
		return start, strings.Contains(rest[:min(len(rest), 1024)], "@") || strings.HasPrefix(rest, "+") ||
			strings.HasPrefix(rest, "?") || strings.HasPrefix(rest, "%")
	}
	for _, known := range webSchemes {
		if strings.HasSuffix(scheme, known) {
			return colon - len(known), true
		}
	}
	return start, scheme != "" && strings.HasPrefix(rest, "//")
}

func isASCIIAlphanumeric(r rune) bool {
	return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// addAt adds the link at the start of a text, and returns its length. The link's host starts at an offset, or after
// the slashes there.
func (f *finder) addAt(text string, offset int) int {
	host := len(text) - len(strings.TrimLeft(text[offset:], `/\`))
	end := host + linkLength(text[host:])
	// To a renderer that ends a link only at white space, all before an @ is a user's name.
	authority := text[host:]
	if slash := strings.IndexAny(authority, "/?#"); slash >= 0 {
		authority = authority[:slash]
	}
	f.bytes += len(authority)
	if at := strings.LastIndexByte(authority, '@'); host+at >= end && end > host {
		f.add(text[:host+at+1+linkLength(text[host+at+1:])])
	}
	switch link := text[:end]; {
	case end == host:
	case strings.EqualFold(text[:offset], "mailto:"):
		f.addMailDomains(link)
	default:
		f.add(link)
	}
	return end
}

// linkLength returns the length of a link that starts a text, without the punctuation that follows it in a sentence.
func linkLength(text string) int {
	open := 0
	if end := strings.IndexFunc(text, func(r rune) bool {
		switch r {
		case '(', '[':
			open++
		case ')', ']':
			open--
		}
		isWidePunctuation := r > unicode.MaxASCII && unicode.IsPunct(r)
		return open < 0 || strings.ContainsRune("\">|`", r) || isWidePunctuation
	}); end >= 0 {
		text = text[:end]
	}
	trimmed := strings.TrimRight(text, `.,;:!?'*_~}\`)
	if strings.HasSuffix(trimmed, "/") && strings.HasPrefix(text[len(trimmed):], "..") {
		return len(trimmed) + len("..") // these dots are a segment of the path
	}
	return len(trimmed)
}
