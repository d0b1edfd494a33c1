package clause

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
)

// host is an entry of `egress.to`, less the exceptions, or an operand of cidr or email_domain.
type host struct {
	op           lang.Op
	name, port   string
	set, anyPort *match.Hosts
	except       []*host
}

// entries expands the names of lists. The engine has checked them.
func entries(written []string, lists map[string][]string) []string {
	hosts, _ := match.NewHosts(written, lists)
	return hosts.Entries()
}

var withPort = regexp.MustCompile(`^(?:\[(.*)\]|([^:]*)):([0-9]+)$`)

func newHost(op lang.Op, entry string, except []*host) *host {
	h := &host{op: op, name: entry, except: except}
	h.set, _ = match.NewHosts([]string{entry}, nil)
	if m := withPort.FindStringSubmatch(entry); m != nil {
		if h.name, h.port = m[1]+m[2], m[3]; !strings.ContainsAny(h.name, ".:") {
			h.name += "."
		}
	}
	h.anyPort, _ = match.NewHosts([]string{h.name}, nil)
	return h
}

func (h *host) covers(other *host) bool {
	return h.set != nil && other.set != nil && h.set.Covers(other.set)
}

// disjoint rests on this: of two names, suffixes or ranges that overlap, one holds the other.
func (h *host) disjoint(other *host) bool {
	return h.anyPort != nil && other.anyPort != nil && !h.anyPort.Covers(other.anyPort) && !other.anyPort.Covers(h.anyPort)
}

func (h *host) within(other operand) (sure, may bool) { return h.withinBut(other, nil) }

// withinBut is within, for a value that is known to be in none of the excluded.
func (h *host) withinBut(other operand, excluded []*host) (sure, may bool) {
	b, ok := other.(*host)
	inside := ok && h.op == b.op && b.covers(h) && !slices.ContainsFunc(b.except, func(x *host) bool {
		covering := func(y *host) bool { return y.covers(x) }
		return !x.disjoint(h) && !slices.ContainsFunc(h.except, covering) && !slices.ContainsFunc(excluded, covering)
	})
	return inside, inside
}

func (h *host) apart(other operand) (sure, may bool) {
	b, ok := other.(*host)
	if !ok || h.op != b.op {
		return false, false
	}
	outside := h.disjoint(b) || h.port != "" && b.port != "" && h.port != b.port ||
		slices.ContainsFunc(b.except, func(x *host) bool { return x.covers(h) })
	return outside, outside
}

func (h *host) names() []string {
	prefix, err := netip.ParsePrefix(h.name)
	switch {
	case h.name == "*":
		return []string{"example.com", "other.example", "203.0.113.7"}
	case err != nil:
		return regular.GlobSamples(strings.TrimSuffix(h.name, "."))
	}
	first := prefix.Masked().Addr()
	last, middle := first.AsSlice(), first.AsSlice()
	for bit := prefix.Bits(); bit < first.BitLen(); bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
		if bit == prefix.Bits() {
			middle[bit/8] |= 0x80 >> (bit % 8)
		}
	}
	lastAddr, _ := netip.AddrFromSlice(last)
	middleAddr, _ := netip.AddrFromSlice(middle)
	return []string{first.Next().String(), lastAddr.Prev().String(), middleAddr.String(), first.String(), lastAddr.String()}
}

func (h *host) samples() []*jsonval.Value {
	var natural, other []string
	for _, name := range h.names() {
		authority := name
		if strings.Contains(name, ":") {
			authority = "[" + name + "]"
		}
		switch {
		case h.op == lang.OpEmailDomain:
			natural = append(natural, "someone@"+name)
		case h.op == lang.OpCIDR:
			natural, other = append(natural, name), append(other, "https://"+authority+"/")
		case h.port != "":
			natural, other = append(natural, "https://"+authority+":"+h.port+"/"), append(other, authority+":"+h.port, name)
		default:
			natural, other = append(natural, "https://"+authority+"/"), append(other, name, "https://"+authority+":8443/")
		}
	}
	return texts(append(natural, other...)...)
}

func (*host) language() *regular.Language { return nil }
