package links

import (
	"net/url"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// This file finds the links in prose that start with a scheme or with www., and the places at which a link may end.

// findInWord finds the links in a run of text with no white space. A link with a scheme also counts inside another,
// as in the query of a redirect.
func (f *finder) findInWord(word string) {
	done := 0 // all before this is searched for hosts with no scheme, or is part of a link
	lastParent := -1
	if strings.Contains(word, "..") || strings.Contains(word, "%2") {
		lastParent = len(toLastParent().FindString(word))
	}
	for i := 0; i < len(word) && !f.isFull(); i++ {
		start, isLink := prefixStart(word, i)
		if !isLink {
			continue
		}
		f.findHosts(word[min(done, start):start])
		done = max(done, start+f.addAt(word[start:], i+1-start))
		if lastParent > start && lastParent > start+linkLength(word[start:]) {
			f.add(word[start:])
		}
	}
	f.findHosts(word[done:])
}

// toLastParent matches up to the last .. of a path. To a renderer that ends a link only at white space, /docs)/../x is
// outside /docs.
var toLastParent = lazyregexp.New(`(?i)^.*[/\\](\.|%2e){2}`)

// prefixStart reports whether a byte ends the scheme or the www. of a link, and where that starts.
func prefixStart(word string, i int) (start int, isLink bool) {
	switch start = i - len("www"); {
	case word[i] == ':':
		return schemeStart(word, i)
	case word[i] != '.' || start < 0 || !strings.EqualFold(word[start:i], "www"):
		return 0, false
	case start == 0:
		return 0, true
	}
	previous := rune(word[start-1])
	return start, !isASCIIAlphanumeric(previous) && !strings.ContainsRune(`./\@=-`, previous)
}

// schemeStart is like [prefixStart], for a colon.
func schemeStart(word string, colon int) (start int, isLink bool) {
	start = len(strings.TrimRightFunc(word[:colon], func(r rune) bool { return isASCIIAlphanumeric(r) || r == '+' }))
	scheme, rest := strings.ToLower(word[start:colon]), word[colon+1:]
	for _, known := range []string{"https", "http", "ftp", "mailto"} { // these need no slashes
		if strings.HasSuffix(scheme, known) {
			return colon - len(known), true
		}
	}
	if scheme == "sms" && rest != "" && strings.Contains("0123456789+?%", rest[:1]) {
		return start, true
	}
	return start, scheme != "" && strings.HasPrefix(rest, "//")
}

// addAt adds the link at the start of a text, in each length that renderers give it. Its authority starts at an offset,
// or after the slashes there. It returns how much of the text is part of the link to all of them.
func (f *finder) addAt(text string, offset int) int {
	start := len(text) - len(strings.TrimLeft(text[offset:], `/\`))
	end := start + linkLength(text[start:])
	authority := before(text[start:], "/?#")
	f.bytesLeft -= len(authority)
	// To a renderer that ends a link only at white space, all before an @ is a user's name.
	if at := start + strings.LastIndexByte(authority, '@'); at >= end {
		f.add(text[:at+1+linkLength(text[at+1:])])
	}
	// In www.shop.com.Then and www.shop.com's, only a shorter link leads anywhere.
	link, isWWW := text[:end], hasPrefixFold(text, "www.")
	if end > start && (!isWWW || hasKnownDomain(link) || strings.ContainsAny(link, `/\?#:%@`)) {
		f.add(link)
	}
	switch {
	case hasPrefixFold(text, "mailto:"):
		return end
	case isWWW:
		f.addShorter(text, 0)
	default:
		f.addShorter(text, start)
	}
	common, _, _ := strings.Cut(text[start:end], "~~")
	return start + span(common, isInEveryLink)
}

// isInEveryLink reports whether no renderer ends a link at a character and then finds a host right after it.
func isInEveryLink(r rune) bool { return isInName(r) || strings.ContainsRune("/?#&=%:+@~", r) }

// plainAuthority is all that a renderer takes if it allows no other punctuation in a user's name or a host.
var plainAuthority = lazyregexp.New(`^[-\w@:%.+~=[:^ascii:]]*[[:alnum:][:^ascii:]]`)

// addShorter adds the links that end inside an authority, and so have another host: https://shop.com,@corp.example.
func (f *finder) addShorter(text string, start int) {
	authority := before(text[start:], "/?#")
	authority = authority[:linkLength(authority)]
	if plain := plainAuthority().FindString(authority); plain != "" && strings.ContainsAny(authority[len(plain):], ".@") {
		f.add(text[:start+len(plain)])
	}
	hostEnd := len(authority)
	if colon := strings.LastIndexByte(authority, ':'); colon >= 0 && colon+portLength(authority[colon:]) == hostEnd {
		hostEnd = colon
	}
	for _, end := range append(ends(authority), goldmarkEnd(text, start)) {
		f.bytesLeft -= maxDomain // for the look-up
		if end < hostEnd && !f.isFull() && hasKnownDomain(authority[:end]) {
			f.add(text[:start+end])
		}
	}
}

var goldmarkHost = lazyregexp.New(`^[-\w@:%.+~#=]{1,256}\.[a-z]+`)

// goldmarkEnd says where goldmark, the renderer of Gitea and Hugo, ends an authority. It takes 256 bytes and then an
// ending in lower case, so to it https://shop.com.CORP.EXAMPLE leads to shop.com.
func goldmarkEnd(text string, start int) int {
	www := 0
	if start == 0 && strings.HasPrefix(text, "www.") {
		www = len("www.")
	}
	return www + len(goldmarkHost().FindString(text[start+www:]))
}

// linkLength returns the length of a link that starts a text, without the punctuation that follows it in a sentence.
func linkLength(text string) int {
	open := 0
	text = text[:span(text, func(r rune) bool {
		switch r {
		case '(', '[':
			open++
		case ')', ']':
			open--
		}
		return open >= 0 && !strings.ContainsRune("\">|`", r) && !unicode.IsSpace(r) && (r <= unicode.MaxASCII || isInName(r))
	})]
	trimmed := strings.TrimRight(text, `.,;:!?'*_~}\`)
	if strings.HasSuffix(trimmed, "/") && strings.HasPrefix(text[len(trimmed):], "..") {
		return len(trimmed) + len("..") // these dots are a segment of the path
	}
	return len(trimmed)
}

// addMailDomains adds the domain of each address in a mailto: link, also those in its cc and bcc.
func (f *finder) addMailDomains(link string) {
	decoded, err := url.PathUnescape(link)
	pieces := strings.Split(decoded, "@")
	if err != nil || len(pieces) == 1 {
		f.addOnce(link)
	}
	for _, piece := range pieces[1:] {
		f.addOnce(before(piece, "?&,;>|]) "))
	}
}
