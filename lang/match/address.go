package match

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// host is a name in lower-case ASCII, or a range of addresses. A single address is a range of one.
type host struct {
	name  string
	addrs netip.Prefix
}

func (h host) String() string {
	switch {
	case h.addrs.IsSingleIP():
		return h.addrs.Addr().String()
	case h.addrs.IsValid():
		return h.addrs.String()
	}
	return h.name
}

func hostAt(addr netip.Addr) host { return host{addrs: netip.PrefixFrom(addr, addr.BitLen())} }

// idnaProfiles has both standards for international host names, because they differ on a few letters, such as ß.
var idnaProfiles = []*idna.Profile{
	idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false), idna.Transitional(false)),
	idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false), idna.Transitional(true)),
}

// readHost parses a host name or an IP address. Parsers disagree on some spellings, so it returns every host that text
// may mean, the usual one first. It returns nil if text is not a host.
func readHost(text string) []host {
	const maxHostBytes = 1024 // a name has at most 253 characters
	if len(text) > maxHostBytes {
		return nil
	}
	if strings.Contains(text, ":") {
		return readIPv6(text)
	}
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return readASCIIHost(strings.ToLower(text))
	}
	var hosts []host
	for _, profile := range idnaProfiles {
		ascii, err := profile.ToASCII(text)
		read := readASCIIHost(ascii)
		if err != nil || read == nil {
			return nil
		}
		hosts = append(hosts, read...)
	}
	return slices.Compact(hosts)
}

func readASCIIHost(name string) []host {
	name = strings.TrimSuffix(name, ".")
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || strings.TrimLeft(last, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return nil
		}
	}
	if hex, ok := strings.CutPrefix(last, "0x"); !isDigits(last) && (!ok || strings.TrimLeft(hex, digits+"abcdef") != "") {
		return []host{{name: name}}
	}
	// A leading zero means octal to inet_aton and browsers, but some other parsers ignore it.
	var hosts []host
	for _, zeroBase := range []int{8, 10} {
		if addr, ok := readIPv4(name, zeroBase); ok {
			hosts = append(hosts, hostAt(addr))
		}
	}
	return slices.Compact(hosts)
}

// readIPv4 parses an address as inet_aton does: one to four numbers, of which the last fills the remaining bytes, as in
// 127.1. zeroBase is the base of a number with a leading zero.
func readIPv4(text string, zeroBase int) (netip.Addr, bool) {
	parts := strings.Split(text, ".")
	if len(parts) > 4 {
		return netip.Addr{}, false
	}
	var value uint64
	for i, part := range parts {
		base, bits := 10, 8
		if hex, ok := strings.CutPrefix(part, "0x"); ok {
			base, part = 16, "0"+hex
		} else if part[0] == '0' {
			base = zeroBase
		}
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		n, err := strconv.ParseUint(part, base, bits)
		if err != nil {
			return netip.Addr{}, false
		}
		value = value<<bits | n
	}
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(value)))), true
}

// ipv4Embeddings lists the IPv6 ranges that embed an IPv4 address, each with the byte offset of that address. The
// operating system or a NAT gateway may connect to the embedded address.
var ipv4Embeddings = []struct {
	addrs netip.Prefix
	at    int
}{
	{netip.MustParsePrefix("::/96"), 12},
	{netip.MustParsePrefix("::ffff:0:0:0/96"), 12},
	{netip.MustParsePrefix("64:ff9b::/96"), 12},
	{netip.MustParsePrefix("64:ff9b:1::/48"), 12},
	{netip.MustParsePrefix("2002::/16"), 2},
}

func readIPv6(text string) []host {
	text, zone, _ := strings.Cut(text, "%")
	addr, err := netip.ParseAddr(text)
	// Refuse an IPv6 zone (the text after %) that looks like a host name, because some parsers take the zone for the
	// host.
	if err != nil || strings.ContainsAny(zone, ".:@/ ") {
		return nil
	}
	hosts := []host{hostAt(addr.Unmap())}
	for _, embedding := range ipv4Embeddings {
		if embedding.addrs.Contains(addr) && !addr.IsLoopback() && !addr.IsUnspecified() {
			hosts = append(hosts, hostAt(netip.AddrFrom4([4]byte(addr.AsSlice()[embedding.at:]))))
		}
	}
	return hosts
}

// readRange parses a CIDR. An IPv4-mapped IPv6 range is returned as IPv4.
func readRange(text string) (netip.Prefix, bool) {
	if !isDigits(text[strings.LastIndexByte(text, '/')+1:]) {
		return netip.Prefix{}, false
	}
	addrs, err := netip.ParsePrefix(text)
	if addr := addrs.Addr(); addr.Is4In6() && addrs.Bits() >= 96 {
		addrs = netip.PrefixFrom(addr.Unmap(), addrs.Bits()-96)
	}
	return addrs.Masked(), err == nil
}
