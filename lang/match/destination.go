package match

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// destination contains every endpoint that some URL parser would find in one value.
type destination struct {
	endpoints []endpoint
	// The unreadable flag is set if some parser would find an invalid host, and overLimit if the value has too many
	// endpoints or nested URLs.
	unreadable, overLimit bool
}

// endpoint is the host and port that one URL parser would find. The host is the zero value for a URL that has no host,
// such as a data: URL.
type endpoint struct {
	host
	port int // 0 if unknown
}

// defaultPorts maps well-known schemes to their ports. After these schemes, clients accept any number of slashes before
// the host, as in http:/host.
var defaultPorts = map[string]int{
	"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21, "ftps": 990, "sftp": 22, "scp": 22, "ssh": 22, "git": 9418,
	"gopher": 70, "dict": 2628, "telnet": 23, "tftp": 69, "ldap": 389, "ldaps": 636, "smb": 445,
	"smtp": 25, "smtps": 465, "imap": 143, "imaps": 993, "pop3": 110, "pop3s": 995,
}

var hostlessSchemes = []string{
	"file", "data", "about", "javascript", "mailto", "tel", "urn", "blob", "vbscript", "arn", "doi", "pkg",
}

// wrapperSchemes are schemes that wrap another URL, which the client then opens, as in view-source:https://host.
var wrapperSchemes = []string{"view-source", "jar", "jdbc"}

const maxEndpoints, maxNesting = 32, 4

var urlOverLimit = fmt.Sprintf("a URL is over the limit of %d hosts, or of %d URLs inside URLs", maxEndpoints, maxNesting)

// doubt says why a test of the destination has the outcome Unreadable, if it has.
func (d destination) doubt() string {
	switch {
	case d.overLimit:
		return urlOverLimit
	case d.unreadable || len(d.endpoints) == 0:
		return "a value cannot be parsed as a URL or a host"
	}
	return "a destination is not an IP address" // only `cidr` cannot read a valid endpoint
}

// HostsOf returns every host that some URL parser would find in text, normalised.
func HostsOf(text string) []string {
	var hosts []string
	for _, e := range parseDestination(text).endpoints {
		if name := e.String(); name != "" && !slices.Contains(hosts, name) {
			hosts = append(hosts, name)
		}
	}
	return hosts
}

func parseDestination(text string) destination {
	var d destination
	tidy := tidyURL(text)
	d.addURL(tidy, 0)
	// A browser drops tabs and line breaks from a URL, but a server may split the value into several URLs at any white
	// space.
	if scheme, _ := cutScheme(tidy); scheme != "data" && strings.ContainsAny(trim(text), " \t\r\n") {
		first := true
		for field := range strings.FieldsSeq(text) {
			if !d.overLimit && (first || isNetworkURL(field)) {
				d.addURL(field, 0)
			}
			first = false
		}
	}
	return d
}

// tidyURL strips the characters that browsers strip: white space and controls around a URL, and tabs and line breaks
// inside it.
func tidyURL(s string) string {
	s = trim(s)
	if !strings.ContainsAny(s, "\t\r\n") {
		return s
	}
	return lineBreaks.Replace(s)
}

var lineBreaks = strings.NewReplacer("\t", "", "\r", "", "\n", "")

// cutScheme returns the scheme in lower case and what follows its colon, or "" and all of s.
func cutScheme(s string) (scheme, rest string) {
	for i := range len(s) {
		switch c := s[i]; {
		case isLetter(c), i > 0 && strings.IndexByte(digits+"+-.", c) >= 0:
		case c == ':' && i > 0:
			return strings.ToLower(s[:i]), s[i+1:]
		default:
			return "", s
		}
	}
	return "", s
}

// isNetworkURL reports whether s is a URL with a host, and not a path or prose such as "git: fix the build".
func isNetworkURL(s string) bool {
	scheme, rest := cutScheme(tidyURL(s))
	if defaultPorts[scheme] != 0 || slices.Contains(wrapperSchemes, scheme) {
		return !strings.HasPrefix(rest, " ")
	}
	return len(scheme) > 1 && scheme != "file" && strings.HasPrefix(rest, "//")
}

func (d *destination) addURL(s string, nesting int) {
	if addrs, ok := readRange(s); ok {
		d.add(endpoint{host: host{addrs: addrs}})
		return
	}
	scheme, rest := cutScheme(s)
	after := strings.TrimLeft(rest, `/\`)
	slashes := len(rest) - len(after)
	inner, innerRest := cutScheme(rest)
	hostless := slices.Contains(hostlessSchemes, scheme)
	if hostless { // even with slashes, as in javascript://a.example/%0a…, which runs as a script
		d.add(endpoint{})
	}
	if (slashes > 0 || inner != "") && (strings.Contains(scheme, ".") || scheme == "localhost") {
		// A client that prepends https:// reads a.example:/x as the host a.example with an empty port.
		d.addIfHost(scheme)
	}
	switch port := defaultPorts[scheme]; {
	case nesting > maxNesting:
		d.overLimit = true
	case port != 0:
		d.addAuthorities(after, port)
		// A client that prepends http:// reads "ftp" as a user in ftp:x@a.example, and as a host in ftp:80.
		if slashes == 0 {
			d.addIfHost(s)
		}
	case scheme == "" && slashes == 1:
		d.add(endpoint{})
		// A server that prepends https:// to /a.example/x reads the first segment as the host.
		if !isSmallID(beforeAny(after, "/?#")) {
			d.addIfHost(after)
		}
	case scheme == "" && isRelative(s):
		d.add(endpoint{})
	case scheme == "":
		d.addAuthorities(after, 0)
	case scheme == "file" && slashes > 0:
		if (slashes == 2 || slashes > 3) && !hasPrefixFold(after, "localhost/") {
			d.addIfHost(after)
		}
	case slashes > 0 && isSmallID(beforeAny(after, "/?#")):
		d.add(endpoint{})
	case slashes == 2 && after != "":
		d.addHostOrName(after)
	case slashes > 0:
		d.add(endpoint{})
		d.addIfHost(after)
	case defaultPorts[inner] != 0 || inner != "" && strings.HasPrefix(innerRest, "//"),
		slices.Contains(wrapperSchemes, inner):
		if !slices.Contains(wrapperSchemes, scheme) {
			d.add(endpoint{})
		}
		d.addURL(rest, nesting+1)
		d.addIfHost(s)
	case hostless:
		if strings.Contains(beforeAny(rest, "/?#"), "@") {
			d.addIfHost(s)
		}
	default: // host:port, user:password@host, or an IPv6 address
		d.addHostOrName(s)
	}
}

// isSmallID reports whether s is a number small enough to be taken as a resource id, as in users://42/profile. Read as
// an IPv4 address, it would be in 0.0.0.0/8 and lead nowhere.
func isSmallID(s string) bool {
	_, err := strconv.ParseUint(s, 10, 24)
	return err == nil && s[0] != '0'
}

// isRelative reports whether s can only be a relative URL, such as ../a, #top or 42/comments.
func isRelative(s string) bool {
	if s != "" && (s[0] == '#' || s[0] == '?') {
		return !strings.Contains(s, "@")
	}
	first, _, found := strings.Cut(s, "/")
	return found && (first == "." || first == ".." || isSmallID(first))
}

// addHostOrName adds the endpoints of a URL with an unknown scheme, which may be a server's own. If s has only plain
// words and is not a valid host, as in notes://to do or music:track:7, it is taken as a resource name and not as
// unreadable. Each word is then also tried as a host.
func (d *destination) addHostOrName(s string) {
	unreadable := d.unreadable
	d.addAuthorities(s, 0)
	if d.unreadable == unreadable {
		return
	}
	name := beforeAny(s, "/?#")
	mayBeAddress := strings.TrimLeft(strings.ToLower(beforeAny(name, ":")), digits+"abcdef") == ""
	isPlainWords := !strings.ContainsFunc(name, func(r rune) bool {
		return r >= utf8.RuneSelf || !isLetter(byte(r)) && !strings.ContainsRune(digits+" :_-", r)
	})
	// Some parsers allow a slash in a password, and find the host after the @.
	if !isPlainWords || mayBeAddress || strings.Contains(name, "::") || strings.Contains(s, "@") {
		return
	}
	d.unreadable = false
	d.add(endpoint{})
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == ' ' || r == ':' }) {
		if !d.overLimit && !isSmallID(word) {
			d.addIfHost(word)
		}
	}
}

// addIfHost adds the endpoints of s if s starts with a valid host. It is for readings that few clients use, so an
// invalid host does not make the destination unreadable.
func (d *destination) addIfHost(s string) {
	unreadable := d.unreadable
	d.addAuthorities(s, 0)
	d.unreadable = unreadable
}

// addAuthorities adds each endpoint that a parser may find in s, the part of a URL after its slashes. Parsers differ on
// whether a backslash or a semicolon ends the authority, and on which @ ends the user info.
func (d *destination) addAuthorities(s string, port int) {
	authority := beforeAny(s, "/?#")
	short := beforeAny(authority, `\`)
	d.addHosts(short[strings.LastIndexByte(short, '@')+1:], port)
	if _, inside, ok := strings.Cut(authority[len(short):], "["); ok { // Python reads brackets anywhere as the host
		for _, h := range readIPv6(beforeAny(inside, "]")) {
			d.add(endpoint{h, port})
		}
	}
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		if at > len(short) {
			d.addHosts(beforeAny(authority[at+1:], `\`), port)
		}
		if parts := strings.SplitN(authority, "@", 3); len(parts) == 3 {
			d.addIfHost(parts[1])
		}
		if end := strings.IndexAny(authority[:at], "; \x00"); end >= 0 {
			d.addIfHost(authority[:end])
		}
	}
}

// addHosts reads host:port, or a list of them as database URLs have.
func (d *destination) addHosts(list string, defaultPort int) {
	for s := range strings.SplitSeq(list, ",") {
		name, portText := splitPort(s)
		port, err := strconv.ParseUint(portText, 10, 16)
		if portText == "" {
			port, err = uint64(defaultPort), nil
		} else if defaultPort == 0 && !isDigits(portText) && strings.Contains(name, ".") {
			port, err = 0, nil // the text after the colon is a path, as in git@a.example:repo
		}
		if !strings.Contains(name, ":") {
			name = percentDecode(name)
			if strings.Contains(name, ":") {
				name = ""
			}
		}
		hosts := readHost(name)
		d.unreadable = d.unreadable || hosts == nil || err != nil
		if d.overLimit {
			return
		}
		for _, h := range hosts {
			d.add(endpoint{h, int(port)})
		}
	}
}

// splitPort splits host:port. It removes the brackets from an IPv6 address, and returns no name if they contain
// anything else.
func splitPort(s string) (name, port string) {
	if inside, ok := strings.CutPrefix(s, "["); ok {
		name, rest, closed := strings.Cut(inside, "]")
		if !closed || !strings.Contains(name, ":") || rest != "" && rest[0] != ':' {
			return "", ""
		}
		return name, strings.TrimPrefix(rest, ":")
	}
	if strings.Count(s, ":") != 1 {
		return s, ""
	}
	name, port, _ = strings.Cut(s, ":")
	return name, port
}

func (d *destination) add(e endpoint) {
	if len(d.endpoints) == maxEndpoints {
		d.overLimit = true
	} else if !slices.Contains(d.endpoints, e) {
		d.endpoints = append(d.endpoints, e)
	}
}

func beforeAny(s, ends string) string {
	if end := strings.IndexAny(s, ends); end >= 0 {
		return s[:end]
	}
	return s
}

// test applies f to every endpoint, and combines the outcomes.
func (d destination) test(f func(endpoint) Outcome) Outcome {
	if d.overLimit {
		return overLimit
	}
	var o Outcome
	if d.unreadable || len(d.endpoints) == 0 {
		o = Unreadable
	}
	for _, e := range d.endpoints {
		o |= f(e)
	}
	return o
}
