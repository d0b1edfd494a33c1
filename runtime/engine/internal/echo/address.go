package echo

import (
	"strings"
	"unicode"
)

// maxNameWords is how many words before an @ count, from the last. That makes more addresses equal.
const maxNameWords = 8

// addresses adds each mail address in a folded text. Servers disagree on where one starts, and may drop a +tag.
func (s *Sent) addresses(text string) {
	for !s.Overflows[Address] {
		before, after, found := strings.Cut(text, "@")
		if !found {
			return
		}
		text = after
		domain := plainHost(hostAtStart(strings.TrimLeft(after, "[")))
		local := strings.TrimRight(before, `"`)
		local = local[strings.LastIndexAny(local, `"(),:;<>[]\`)+1:]
		s.endsOfName(local, domain)
		if untagged, _, isTagged := strings.Cut(local, "+"); isTagged {
			s.endsOfName(untagged, domain)
		}
	}
}

// tidiedAddresses adds the addresses of a short text whose spaces, quotes and (comments) a server takes out.
func (s *Sent) tidiedAddresses(text string) {
	const longest = 512
	if len(text) > longest || !strings.Contains(text, "@") {
		return
	}
	depth := 0
	s.addresses(strings.Map(func(r rune) rune {
		switch {
		case r == '(':
			depth++
		case r == ')' && depth > 0:
			depth--
		case depth == 0 && r != '"' && !unicode.IsSpace(r):
			return r
		}
		return -1
	}, fold(text)))
}

// endsOfName adds the address that starts at each word of the name.
func (s *Sent) endsOfName(name, domain string) {
	parts := lastWords(name)
	for i := range max(len(parts), 1) {
		s.add(addressToken(strings.Join(parts[i:], ""), domain))
	}
}

func lastWords(name string) []string {
	parts := words(name)
	return parts[max(len(parts)-maxNameWords, 0):]
}

// domain adds a text that is nothing but a domain, since a server may put a user's name before it.
func (s *Sent) domain(text string) {
	const longest = 255
	if len(text) > longest {
		return
	}
	if host := strings.TrimPrefix(fold(text), "@"); strings.Contains(host, ".") && host == hostAtStart(host) {
		s.add(domainToken(plainHost(host)))
	}
}

// isAt reports whether a word stands for an @, as in "kim [at] shop.example".
func isAt(word string) bool {
	return word == "@" || strings.EqualFold(strings.Trim(word, "()[]{}"), "at")
}

func addressToken(name, domain string) Token { return Token{Address, name + "@" + domain} }

// domainToken is a site, because file names look like domains, and must not use up the bound of addresses.
func domainToken(domain string) Token { return Token{Site, "@" + domain} }

func addressSigns(address string) [][]Token {
	at := strings.LastIndexByte(address, '@')
	local, domain := address[:max(at, 0)], plainHost(address[at+1:])
	return [][]Token{
		{addressToken(strings.Join(lastWords(local), ""), domain)},
		{wordToken(squeeze(local)), domainToken(domain)},
	}
}
