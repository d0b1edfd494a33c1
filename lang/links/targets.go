package links

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// This file finds the links that markup points to. Those need not look like links in prose: they may have white space
// inside, or start with two slashes before a host of one word.

var (
	// pointer matches the start of the target of a Markdown link or definition, an HTML attribute, or CSS's url().
	pointer = lazyregexp.New(`(?i)(\]\(|\]:|url\(|\b(href|src|srcset|action|formaction|background|poster|data)\s*=)\s*`)
	// absolute matches a target that does not depend on the page that shows it.
	absolute = lazyregexp.New(`(?i)^([/\\]{2}|(https?|ftp|wss?|javascript|vbscript|data):|\\[0-9a-f])`)
	// inlineImage matches the data: URLs that can fetch nothing.
	inlineImage = lazyregexp.New(`(?i)^data:image/(png|jpeg|gif|webp)[;,]`)
)

var lineBreaks = strings.NewReplacer("\t", "", "\r", "", "\n", "")

func (f *finder) findTargets(text string) {
	if !strings.ContainsAny(text, "]=(") {
		return
	}
	for !f.isFull() {
		at := pointer().FindStringIndex(text)
		if at == nil {
			return
		}
		text = text[at[1]:]
		target := targetAt(text)
		f.bytes += len(target)
		target = strings.TrimFunc(lineBreaks.Replace(target), func(r rune) bool { return r <= ' ' })
		if absolute().MatchString(target) && !inlineImage().MatchString(target) {
			f.add(target)
		}
	}
}

// targetAt returns the target that starts a text.
func targetAt(text string) string {
	for _, pair := range []string{`""`, "''", "<>"} {
		if inside, ok := strings.CutPrefix(text, pair[:1]); ok {
			inside, _, _ = strings.Cut(inside, pair[1:])
			return inside
		}
	}
	if end := strings.IndexAny(text, " \t\r\n>)"); end >= 0 {
		return text[:end]
	}
	return text
}
