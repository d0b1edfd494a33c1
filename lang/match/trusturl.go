package match

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpfw/mcpfw/lang"
)

// plainURL is a URL that every client and server reads alike. No other can be trusted.
type plainURL struct {
	scheme    string   // "" if it has none
	authority string   // the host, with the port unless that is the scheme's own
	segments  []string // of the path; the query and the fragment do not count
}

// maxTrustedSegments is the depth of the longest path that vouches for anything.
const maxTrustedSegments = 16

func parsePlainURL(text string) (u plainURL, ok bool) {
	text = strings.Trim(text, asciiSpace)
	isOdd := func(r rune) bool { return r == '\\' || unicode.IsSpace(r) || !unicode.IsGraphic(r) }
	if !strings.ContainsAny(text, ".:") || !isTrustable(text) || strings.ContainsFunc(text, isOdd) {
		return u, false
	}
	rest := text
	if scheme, after := cutScheme(text); scheme != "" && strings.HasPrefix(after, "//") {
		u.scheme, rest = scheme, after[2:]
	}
	authority := beforeAny(rest, "/?#")
	name, port := splitPort(authority)
	hosts := readHost(name)
	if len(hosts) != 1 || !isPlainHost(hosts[0], name, u.scheme) || port != "" && !isDigits(port) {
		return u, false
	}
	d := parseDestination(text)
	if len(d.endpoints) != 1 || d.unreadable || d.overLimit || d.endpoints[0].host != hosts[0] {
		return u, false
	}
	u.authority = hosts[0].String()
	if hosts[0].addrs.Addr().Is6() {
		u.authority = "[" + u.authority + "]"
	}
	if n := d.endpoints[0].port; port != "" && (u.scheme == "" || n == 0 || n != defaultPorts[u.scheme]) {
		u.authority += ":" + strconv.Itoa(n)
	}
	u.segments, ok = plainSegments(beforeAny(rest[len(authority):], "?#"))
	return u, ok
}

// isPlainHost refuses an unusual spelling of an address, and a single word unless it follows a scheme.
func isPlainHost(h host, written, scheme string) bool {
	if h.name == "" {
		return strings.EqualFold(h.String(), written)
	}
	return scheme != "" || strings.Contains(h.name, ".")
}

// plainSegments fails if some server would find a way up in the path, after decoding it any number of times.
func plainSegments(path string) (segments []string, ok bool) {
	const maxDecodings = 3
	decoded := path
	for range maxDecodings {
		decoded = percentDecode(decoded)
	}
	mayExpand := strings.Contains(path, "{") // curl reads .{.} as ..
	if mayExpand || percentDecode(decoded) != decoded || strings.Contains(strings.ToLower(decoded), "%u") {
		return nil, false
	}
	for segment := range strings.SplitSeq(strings.ReplaceAll(norm.NFKC.String(decoded), `\`, "/"), "/") {
		// Servers cut a segment at a semicolon or a NUL, and drop spaces and controls in it.
		name := beforeAny(segment, ";?#\x00")
		isName := func(r rune) bool { return r != '.' && r != '+' && !unicode.IsSpace(r) && unicode.IsGraphic(r) }
		if strings.Count(name, ".") > 1 && !strings.ContainsFunc(name, isName) {
			return nil, false
		}
	}
	if path = strings.TrimSuffix(path, "/"); path == "" {
		return nil, true
	}
	segments = strings.Split(path[1:], "/")
	for i, segment := range segments {
		// An escaped delimiter is not the delimiter, so a segment that has one is compared as it is written.
		if plain, err := url.PathUnescape(segment); err == nil && !strings.ContainsAny(plain, `/\?#%;`) {
			segments[i] = plain
		}
	}
	// Resolved against its own host, as a proxy may do, //a.example/x leads to another.
	return segments, segments[0] != ""
}

func (u plainURL) value(scheme string, depth int) lang.TrustValue {
	path := slices.Concat([]string{u.authority}, u.segments[:depth])
	return lang.TrustValue{Form: lang.TrustURL, Text: scheme + "://" + strings.Join(path, "/")}
}

// vouched returns what the URL vouches for in a result or a prompt. One with https does not vouch for http.
func (u plainURL) vouched() []lang.TrustValue {
	switch depth := len(u.segments); {
	case depth > maxTrustedSegments:
		return nil
	case u.scheme == "" || u.scheme == "http":
		return []lang.TrustValue{u.value("https", depth), u.value("http", depth)}
	default:
		return []lang.TrustValue{u.value(u.scheme, depth)}
	}
}

// coveredBy returns the values of which any makes the URL trusted in a call: its own, and those of the paths above it.
func (u plainURL) coveredBy() (values []lang.TrustValue) {
	for depth := range min(len(u.segments), maxTrustedSegments) + 1 {
		values = append(values, u.value(cmp.Or(u.scheme, "http"), depth)) // a client may add either scheme
	}
	return values
}

func urlValues(text string) []lang.TrustValue {
	if u, ok := parsePlainURL(text); ok {
		return u.coveredBy()
	}
	return nil
}
