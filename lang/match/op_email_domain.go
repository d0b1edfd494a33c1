package match

import (
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func init() {
	register(Operator{Name: lang.OpEmailDomain, Reads: ReadsText, compile: newEmailDomains})
}

// maxAddressBytes limits a list of recipients to a few thousand addresses.
const maxAddressBytes = 128 << 10

type emailDomains struct {
	domains *Hosts
	trust   *trust // nil without `or_trusted`
}

func newEmailDomains(c lang.Clause) (valueTest, error) {
	domains := &Hosts{names: map[string][]int{}}
	for _, text := range c.Texts() {
		if err := domains.add(text); err != nil || len(domains.ranges) > 0 || strings.Contains(text, ":") {
			return nil, fmt.Errorf("%q is not a mail domain: "+
				"write what follows the @, as corp.example, or *.corp.example for its subdomains", text)
		}
	}
	return emailDomains{domains: domains}, nil
}

const notAnAddress = "a value cannot be parsed as mail addresses"

func (t emailDomains) read(call *ParsedCall, at site) outcomeSet {
	text := strings.TrimSpace(at.value.Text())
	switch {
	case at.value.Kind() != jsonval.String || !strings.Contains(text, "@"):
		return call.unreadable(notAnAddress)
	case len(text) > maxAddressBytes:
		return call.overLimit(over("a list of mail addresses", maxAddressBytes>>10, "KiB"))
	}
	addresses := parseAddresses(text)
	if len(addresses) == 0 {
		return call.unreadable(notAnAddress)
	}
	call.doubts.cause = "a mail address has no plain domain, or may be routed on to another"
	test := func(address string) outcomeSet {
		set := t.readAddress(address).asSet()
		return t.trust.apply(call, at.key, address, set, func() []lang.TrustValue { return addressValue(address) })
	}
	var set outcomeSet
	for _, address := range addresses {
		set |= test(address.Address)
	}
	// A server that splits at commas may find an address inside a display name or a comment.
	if strings.Count(text, "@") > len(addresses) && strings.ContainsAny(text, ",;") {
		for piece := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
			if address, err := mail.ParseAddress(piece); err == nil {
				set |= test(address.Address)
			}
		}
	}
	return set
}

var addressListFixes = strings.NewReplacer(".;", ",", ";", ",", ".,", ",", ".>", ">")

func (t emailDomains) readAddress(address string) Outcome {
	at := strings.LastIndexByte(address, '@')
	hosts := readHost(address[at+1:])
	if at < 0 || hosts == nil || slices.ContainsFunc(hosts, func(h host) bool { return h.name == "" }) {
		return Unreadable
	}
	var o Outcome
	for _, h := range hosts {
		o |= t.domains.has(endpoint{host: h})
	}
	// Mail servers may route user%other.example@corp.example, and similar forms, on to another domain.
	if local := address[:at]; strings.ContainsAny(local, "@%!") || strings.Contains(local, "=?") {
		o |= Unreadable
	}
	return o
}
