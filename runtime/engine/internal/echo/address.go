package echo

import (
	"strings"
)

// addresses adds each mail address in a folded text. Servers disagree on where one starts, and may drop a part such as
// +tag, so each word before the @ counts with the domain too.
func (s *Sent) addresses(text string) {
	for {
		before, after, found := strings.Cut(text, "@")
		if !found {
			return
		}
		text = after
		domain := plainHost(hostAtStart(strings.TrimLeft(after, "[")))
		local := strings.TrimRight(before, `"`)
		local = local[strings.LastIndexAny(local, `"(),:;<>[]\`)+1:]
		untagged, _, _ := strings.Cut(local, "+")
		for _, name := range append(words(local), squeeze(local), squeeze(untagged)) {
			s.add(addressToken(name, domain))
		}
	}
}

func addressToken(name, domain string) Token { return Token{Address, name + "@" + domain} }

func addressSigns(address string) [][]Token {
	at := strings.LastIndexByte(address, '@')
	local, domain := address[:max(at, 0)], plainHost(address[at+1:])
	signs := [][]Token{
		{addressToken(squeeze(local), domain)},
		{wordToken(squeeze(local)), siteToken(domain, whole)}, // sent as a user and a domain
	}
	if parts := words(local); len(parts) > 1 {
		var each []Token
		for _, word := range parts {
			each = append(each, addressToken(word, domain))
		}
		signs = append(signs, each)
	}
	return signs
}
