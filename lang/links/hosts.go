package links

import (
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// This file finds the links that have no scheme, such as shop.example/cart.

// Browsers take these for dots in a host.
const otherDots = "\u3002\uff0e\uff61"

var (
	// privateDomains are top-level domains that the public list lacks.
	privateDomains = []string{"example", "internal", "local", "localhost"}
	// codeEndings are top-level domains that far more often end the name of a file or of a field.
	codeEndings = []string{
		"ac", "am", "cc", "in", "java", "md", "mk", "ml", "mov", "pl", "pm", "ps", "pub", "py", "rs", "sh", "so", "tf", "zip",
		"data", "date", "email", "group", "host", "id", "map", "name", "next", "now", "open", "pk", "post", "read", "run",
		"save", "search", "style", "target", "top", "total",
	}
)

func isDot(r rune) bool { return r == '.' || strings.ContainsRune(otherDots, r) }

func isAroundName(r rune) bool { return r == '-' || r == '_' || isDot(r) }

func isInName(r rune) bool {
	return isASCIIAlphanumeric(r) || isAroundName(r) || r > unicode.MaxASCII && !unicode.IsPunct(r) && !unicode.IsSpace(r)
}

// findHosts finds the links in a part of a word that has no scheme.
func (f *finder) findHosts(word string) {
	for start := 0; !f.isFull(); {
		skip := strings.IndexFunc(word[start:], isInName)
		if skip < 0 {
			return
		}
		start += skip
		start += f.addHost(word[start:], strings.HasSuffix(word[:start], "@"))
	}
}

// addHost adds a link if a text starts with a host. It returns how much of the text it has used.
func (f *finder) addHost(text string, afterAt bool) int {
	length := span(text, isInName)
	start := span(text[:length], isAroundName)
	name, after := strings.TrimRightFunc(text[start:length], isAroundName), text[length:]
	if !strings.ContainsFunc(name, isDot) {
		return length
	}
	hasPath := startsPath(after)
	if endsAddress(after) || afterAt && !hasPath {
		return length
	}
	if (hasPath || portLength(after) > 0) && isIPv4(name) || hasPath && hasKnownDomain(name) {
		return start + f.addAt(text[start:], 0)
	}
	isWhole := !strings.ContainsFunc(text[:start], isDot)
	if hasKnownDomain(name) && (!isWhole || !isCode(name, after)) {
		f.add(name + after[:portLength(after)])
	}
	for _, end := range ends(name) {
		if host := name[:end]; !f.isFull() && hasKnownDomain(host) && (!isWhole || !isCode(host, "")) {
			f.add(host)
		}
	}
	return length
}

func portLength(text string) int {
	if digits := span(strings.TrimPrefix(text, ":"), unicode.IsDigit); digits > 0 && text[0] == ':' {
		return 1 + digits
	}
	return 0
}

// startsPath reports whether the text after a host starts a path, a query or a fragment that could carry something.
func startsPath(text string) bool {
	text = text[portLength(text):]
	return text != "" && strings.Contains(`/\?#`, text[:1]) &&
		strings.ContainsFunc(text, func(r rune) bool { return isInName(r) && !isAroundName(r) })
}

// endsAddress reports whether a text is the rest of a mail address, from its @ or its +tag on.
func endsAddress(text string) bool {
	if tag, ok := strings.CutPrefix(text, "+"); ok {
		text = strings.TrimLeftFunc(tag, isInName)
	}
	domain, ok := strings.CutPrefix(text, "@")
	return ok && hasKnownDomain(strings.TrimRightFunc(domain[:span(domain, isInName)], isAroundName))
}

// ends returns the places inside a text at which a host may end: before punctuation, before the next sentence, or before
// a word of a script that has no spaces.
func ends(text string) (all []int) {
	previous := '.'
	for i, r := range text {
		// A dot before a small letter is within a name, as in report.docs.txt and user.name.length.
		endsSentence := r == '.' && (i+1 == len(text) || text[i+1] < 'a' || text[i+1] > 'z')
		changesScript := isASCIIAlphanumeric(previous) && r > unicode.MaxASCII
		if isInName(previous) && !isAroundName(previous) && (!isInName(r) || endsSentence || changesScript) {
			all = append(all, i)
		}
		previous = r
	}
	return all
}

// isCode reports whether a name is far more often a file, a field or a call than a host, as main.py, user.id and
// time.Now are. That is only for a name with no subdomain and no path, since such a link could carry nothing.
func isCode(name, after string) bool {
	ending := name[strings.IndexFunc(name, isDot)+1:]
	if len(ending) > maxDomain || strings.ContainsFunc(ending, func(r rune) bool { return !isASCIIAlphanumeric(r) }) {
		return false
	}
	lower := strings.ToLower(ending)
	isCapitalised := ending != lower && ending[1:] == lower[1:]
	return slices.Contains(codeEndings, lower) ||
		(isCapitalised || strings.HasPrefix(after, "(")) && lower != "com" && lower != "net" && lower != "org"
}

func isIPv4(name string) bool {
	address, err := netip.ParseAddr(name)
	return err == nil && address.Is4()
}

// maxDomain bounds the bytes of a top-level domain, also in letters of full width.
const maxDomain = 64

// hasKnownDomain reports whether a text ends in a dot and a top-level domain.
func hasKnownDomain(text string) bool {
	text = text[max(0, len(text)-maxDomain):]
	dot := strings.LastIndexFunc(text, isDot)
	if dot <= 0 {
		return false
	}
	domain, _ := idna.Lookup.ToASCII(strings.TrimLeftFunc(text[dot:], isDot))
	_, alone := publicsuffix.PublicSuffix(domain)
	_, withLabel := publicsuffix.PublicSuffix("co." + domain) // some are in the list only so
	return alone || withLabel || slices.Contains(privateDomains, domain)
}
