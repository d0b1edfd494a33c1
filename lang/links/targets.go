package links

import (
	"html"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// This file finds the links that markup points to. Those need not look like links in prose: they may have white space
// inside, or start with two slashes before a host of one word.

var (
	// pointer matches what comes before the target of a Markdown link or definition, of CSS, of a refresh or of an attribute.
	pointer = lazyregexp.New(`(?i)(\]\(|\]:|url\(|image-set\(|@import|\bcontent\s*=\s*["']?[\d.\s]+[;,]?|` +
		`\b(href|src|srcset|imagesrcset|action|formaction|background|poster|data|ping|url)\s*=)\s*`)
	// absolute matches a target that does not depend on the page that shows it.
	absolute = lazyregexp.New(`(?i)^([/\\]{2,}[^/\\]|(https?|ftp|wss?|file|javascript|vbscript|data|mailto|sms):.)`)
	// cssEscape matches a target of CSS that an escape may make absolute.
	cssEscape = lazyregexp.New(`(?i)^[a-z:/]*\\`)
	// inlineImage matches the data: URLs that can fetch nothing.
	inlineImage = lazyregexp.New(`(?i)^data:image/(png|jpeg|gif|webp)[;,]`)
	// margin matches what Markdown removes from the start of each line of a block quote or a list.
	margin = lazyregexp.New(`[\r\n][ \t>]+`)
)

var lineBreaks = strings.NewReplacer("\t", "", "\r", "", "\n", "")

func (f *finder) findTargets(text string) {
	if !strings.ContainsAny(text, "]=(@") {
		return
	}
	for _, text := range slices.Compact([]string{text, margin().ReplaceAllString(text, "\n")}) {
		for !f.isFull() {
			at := pointer().FindStringSubmatchIndex(text)
			if at == nil {
				break
			}
			kind := strings.ToLower(text[at[2]:at[3]])
			text = text[at[1]:]
			f.addTarget(kind, targetAt(kind, text))
		}
	}
}

// addTarget decodes a target after its end is known, since an escaped quote or bracket does not end it.
func (f *finder) addTarget(kind, target string) {
	f.bytesLeft -= len(target)
	decoded := []string{html.UnescapeString(target), html.UnescapeString(withoutBackslashes(target))}
	for _, target := range slices.Compact(decoded) {
		urls := []string{target}
		if strings.Contains(kind, "srcset") || strings.HasPrefix(kind, "ping") {
			urls = append(strings.Fields(target), strings.Fields(strings.ReplaceAll(target, ",", " "))...)
		}
		for _, url := range urls {
			url = strings.TrimFunc(lineBreaks.Replace(url), func(r rune) bool { return r <= ' ' })
			isCSS := kind[0] != ']' && !strings.HasSuffix(kind, "=")
			if absolute().MatchString(url) && !inlineImage().MatchString(url) || isCSS && cssEscape().MatchString(url) {
				f.add(url)
			}
		}
	}
}

// targetAt returns the target that starts a text, by the syntax of the kind of pointer before it.
func targetAt(kind, text string) string {
	isMarkdown := kind[0] == ']'
	switch {
	case isMarkdown && strings.HasPrefix(text, "<"):
		return beforeUnescaped(text[1:], func(c byte) bool { return c == '>' || c == '\n' })
	case !isMarkdown && (strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'")):
		return before(text[1:], text[:1])
	case strings.HasSuffix(kind, "="):
		return before(text, " \t\r\n\f>")
	}
	open := 0
	return beforeUnescaped(text, func(c byte) bool {
		switch c {
		case '(':
			open++
		case ')':
			open--
		}
		return c == ' ' || c == '\t' || c == '\r' || c == '\n' || open < 0 && kind != "]:"
	})
}

// beforeUnescaped returns a text up to the first byte that ends it, other than punctuation after a backslash.
func beforeUnescaped(text string, isEnd func(byte) bool) string {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && text[i+1] > ' ' {
			i++
		} else if isEnd(text[i]) {
			return text[:i]
		}
	}
	return text
}
