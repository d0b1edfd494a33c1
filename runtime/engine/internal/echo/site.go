package echo

import (
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/mcpfw/mcpfw/lang/match"
)

// A site is a host and the words of a path. One that was sent is an echo itself, and so is what a server makes of it by
// adding to it or cutting it short. Another path on the same host is not, since many people share some hosts.

// The two ways in which a site is in what was sent.
const (
	whole = "/" // it was sent
	part  = "…" // a longer one was
)

// Sites are cut at these bounds, which makes more of them equal.
const maxPathWords, maxLabels = 16, 8

func siteToken(site, how string) Token { return Token{Site, site + how} }

func isHostRune(r rune) bool { return isWordRune(r) || r == '.' || r == '-' || r == '_' }

func hostAtStart(text string) string {
	if end := strings.IndexFunc(text, func(r rune) bool { return !isHostRune(r) }); end >= 0 {
		return text[:end]
	}
	return text
}

// plainHost takes a folded host.
func plainHost(host string) string {
	const longestHost = 1024
	if len(host) <= longestHost && strings.Contains(host, "xn--") {
		if unicode, err := idna.Punycode.ToUnicode(host); err == nil {
			host = fold(unicode)
		}
	}
	return strings.TrimPrefix(strings.Trim(host, ".-_"), "www.")
}

// parents returns the domains above a host, except the top one.
func parents(host string) (domains []string) {
	if strings.Trim(host, "0123456789.") == "" {
		return nil
	}
	for end := strings.LastIndexByte(host, '.'); end > 0 && len(domains) < maxLabels; {
		if end = strings.LastIndexByte(host[:end], '.'); end >= 0 {
			domains = append(domains, host[end+1:])
		}
	}
	return domains
}

// sitesAlong returns the host, and the host with each further word of the path.
func sitesAlong(host, path string) []string {
	sites := []string{host}
	for word := range runs(path, "") {
		if sites = append(sites, sites[len(sites)-1]+"/"+word); len(sites) > maxPathWords {
			break
		}
	}
	return sites
}

// sites adds each name with a dot in a folded text, with the path that follows it.
func (s *Sent) sites(text string) {
	afterLastDot, isURL := len(text)-1-strings.LastIndexByte(text, '.'), strings.Contains(text, "//")
	for rest := text; len(rest) > afterLastDot && !s.Overflows[Site]; {
		start := strings.IndexFunc(rest, isHostRune)
		host := hostAtStart(rest[start:])
		inAddress := start > 0 && rest[start-1] == '@' && !isURL
		rest = rest[start+len(host):]
		if strings.Contains(strings.Trim(host, "."), ".") {
			s.site(plainHost(host), rest, inAddress)
		}
	}
}

// ipv6 adds each IPv6 address in a folded text, which may follow a label, as in host:2001:db8::1.
func (s *Sent) ipv6(text string) {
	for run := range runs(text, ":.") {
		if strings.Count(run, ":") < 2 || s.Overflows[Site] {
			continue
		}
		_, afterLabel, _ := strings.Cut(run, ":")
		for _, written := range []string{run, afterLabel} {
			if addr, err := netip.ParseAddr(strings.TrimRight(written, ".")); err == nil {
				s.site(addr.Unmap().String(), "", false)
			}
		}
	}
}

// oddHosts adds the hosts of a URL that [Sent.sites] does not find, such as a single word or an address in hexadecimal.
func (s *Sent) oddHosts(text string) {
	for {
		_, rest, found := strings.Cut(text, "://")
		if !found || s.Overflows[Site] {
			return
		}
		end := strings.IndexAny(rest, "/?#\"'<>)")
		if end < 0 {
			end = len(rest)
		}
		after := rest[end:min(len(rest), end+match.MaxTrustedBytes+1)]
		if !s.spend(len(after)) {
			return
		}
		for _, host := range match.HostsOf("http://" + strings.TrimRight(rest[:end], ".,;!")) {
			s.site(plainHost(host), fold(after), false)
		}
		text = rest[end:]
	}
}

// site takes the text after the host, which may start with a port and a path.
func (s *Sent) site(host, after string, inAddress bool) {
	path := strings.TrimLeft(after[:min(len(after), match.MaxTrustedBytes+1)], ":0123456789")
	if !strings.HasPrefix(path, "/") {
		path = ""
	}
	end := strings.IndexAny(path, "?#\"'<>")
	if end >= 0 {
		path = path[:end]
	}
	if path != "" && (!s.spend(len(path)) || end < 0 && len(after) > match.MaxTrustedBytes) {
		path = ""
	}
	// A path with a way up may lead anywhere on its host.
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	if slices.Contains(segments, "..") {
		path = ""
	}
	sites := sitesAlong(host, path)
	if last := len(sites) - 1; !inAddress || last > 0 {
		s.add(siteToken(sites[last], whole))
		sites = sites[:last]
	}
	for _, site := range append(sites, parents(host)...) {
		s.add(siteToken(site, part))
	}
}

// siteSigns takes the text of a [lang.TrustURL].
func siteSigns(url string) (signs [][]Token) {
	_, rest, _ := strings.Cut(url, "://")
	authority, path, _ := strings.Cut(rest, "/")
	host, _, _ := strings.Cut(authority, ":")
	if inside, isIPv6 := strings.CutPrefix(authority, "["); isIPv6 {
		host, _, _ = strings.Cut(inside, "]")
	}
	host = plainHost(host)
	sites := sitesAlong(host, fold(decodePercent(path)))
	for _, site := range slices.Concat(sites, parents(host)) {
		signs = append(signs, []Token{siteToken(site, whole)})
	}
	return append(signs, []Token{siteToken(sites[len(sites)-1], part)})
}
