package links

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// This file finds the links that have no scheme, such as shop.example/cart.

var (
	// privateDomains are top-level domains that the public list lacks.
	privateDomains = []string{"example", "internal", "local", "localhost"}
	// fileExtensions are top-level domains that far more often end a file's name.
	fileExtensions = []string{"md", "py", "sh", "rs", "pl", "pm", "ps", "so", "tf", "mk", "ml", "zip", "mov", "java"}
)

func isDot(r rune) bool { return r == '.' || strings.ContainsRune(otherDots, r) }

func isInName(r rune) bool {
	return isASCIIAlphanumeric(r) || r == '-' || r == '_' || isDot(r) || r > unicode.MaxASCII && !unicode.IsPunct(r)
}

// findHosts finds the links in a part of a word that has no scheme.
func (f *finder) findHosts(word string) {
	for start := 0; start < len(word) && !f.isFull(); {
		skip := strings.IndexFunc(word[start:], isInName)
		if skip < 0 {
			return
		}
		start += skip
		length := strings.IndexFunc(word[start:], func(r rune) bool { return !isInName(r) })
		if length < 0 {
			length = len(word) - start
		}
		start += f.addHost(word[:start], word[start:], length)
	}
}

// addHost adds a link if the first bytes of a text are a host. It returns how much of the text it has used.
func (f *finder) addHost(before, text string, length int) int {
	name, after := text[:length], text[length:]
	if !strings.ContainsFunc(name, isDot) {
		return length
	}
	hasMore := len(after) > 1 && (strings.ContainsRune(`/\?#`, rune(after[0])) && linkLength(after[:min(len(after), 64)]) > 1 ||
		after[0] == ':' && unicode.IsDigit(rune(after[1])))
	isAddress := strings.HasPrefix(after, "@") || strings.HasPrefix(after, "+") && endsInAddress(after) ||
		strings.HasSuffix(before, "@") && !hasMore
	if isAddress {
		return length
	}
	start := length - len(strings.TrimLeftFunc(name, func(r rune) bool { return isDot(r) || r == '_' || r == '-' }))
	isFile := start == 0 && (!hasMore || after[0] == ':')
	if hasMore && isHost(strings.TrimRight(name[start:], "."), true, isFile) {
		return start + f.addAt(text[start:], 0)
	}
	// A host may also end inside the name: before the next sentence, or before a word of a script that has no spaces.
	for _, end := range ends(name[start:]) {
		if host := name[start : start+end]; isHost(host, false, isFile) {
			f.add(host)
			break
		}
	}
	return length
}

func endsInAddress(text string) bool {
	return strings.HasPrefix(strings.TrimLeftFunc(text[1:], isInName), "@")
}

// ends returns the places at which a host may end in a name, the last one first.
func ends(name string) []int {
	const maxHost = 1024
	var ends []int
	previous := '.'
	for i, r := range name {
		if i > maxHost {
			break
		}
		if isASCIIAlphanumeric(previous) && (r > unicode.MaxASCII || r == '.' && !startsExtension(name[i+1:])) {
			ends = append(ends, i)
		}
		previous = r
	}
	ends = append(ends, len(strings.TrimRightFunc(name, func(r rune) bool { return isDot(r) || r == '_' || r == '-' })))
	slices.Reverse(ends)
	return ends
}

// startsExtension tells report.docs.txt and user.name.length from a host that is followed by a sentence.
func startsExtension(text string) bool { return text != "" && 'a' <= text[0] && text[0] <= 'z' }

// isHost reports whether a renderer may take a name for a host. Four numbers are a version, and main.py is a file,
// unless more follows: without a subdomain or a path, such a link could carry nothing.
func isHost(name string, hasMore, mayBeFile bool) bool {
	if address, err := netip.ParseAddr(name); err == nil {
		return hasMore && address.Is4()
	}
	dot := strings.LastIndexFunc(name, isDot)
	if dot <= 0 {
		return false
	}
	domain, _ := idna.Lookup.ToASCII(strings.TrimLeftFunc(name[dot:min(len(name), dot+256)], isDot))
	if mayBeFile && slices.Contains(fileExtensions, domain) && !strings.ContainsFunc(name[:dot], isDot) {
		return false
	}
	return isPublic(domain) || slices.Contains(privateDomains, domain) || hasMore && strings.HasPrefix(name, "www.")
}

func isPublic(domain string) bool {
	_, alone := publicsuffix.PublicSuffix(domain)
	_, withLabel := publicsuffix.PublicSuffix("co." + domain) // some are in the list only so
	return alone || withLabel
}

// addMailDomains adds the domain of each address in a mailto: link, also those in its cc and bcc.
func (f *finder) addMailDomains(link string) {
	decoded, err := url.PathUnescape(link)
	pieces := strings.Split(decoded, "@")
	if err != nil || len(pieces) == 1 {
		f.add(link)
	}
	for _, piece := range pieces[1:] {
		if end := strings.IndexAny(piece, "?&,;> "); end >= 0 {
			piece = piece[:end]
		}
		f.add(piece)
	}
}
