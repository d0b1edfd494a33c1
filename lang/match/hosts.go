package match

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

var builtinLists = map[string][]string{
	"localhost": {
		"localhost.", "*.localhost", "localhost.localdomain", "localhost4.", "localhost6.", "ip6-localhost.", "ip6-loopback.",
		"127.0.0.0/8", "::1",
		"0.0.0.0", "::", // these reach this machine too
	},
	"internal": append([]string{
		"localhost",
		"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fec0::/10", // private
		"169.254.0.0/16", "fe80::/10", // link-local
		"100.64.0.0/10", // carrier-grade NAT
		"0.0.0.0/8",
		"*.internal", "*.local",
	}, MetadataHosts()...),
}

// MetadataHosts returns the cloud metadata services that are in no private or link-local range.
func MetadataHosts() []string {
	return []string{"metadata.", "metadata.goog", "instance-data.", "metadata.tencentyun.com", "168.63.129.16", "192.0.0.192"}
}

// BuiltinLists returns the names of the lists that every policy has.
func BuiltinLists() []string { return slices.Sorted(maps.Keys(builtinLists)) }

// Hosts is a set of destinations. Goroutines may share it.
type Hosts struct {
	everything bool
	// The names map has the ports for each host name. The key for *.suffix is ".suffix", and port 0 means any port.
	names  map[string][]int
	ranges []endpoint
}

// NewHosts compiles hosts, *.suffix patterns, addresses, CIDRs, "*" and the names of lists.
func NewHosts(entries []string, lists map[string][]string) (*Hosts, error) {
	h := &Hosts{names: map[string][]int{}}
	if err := h.addAll(entries, lists, map[string]bool{}); err != nil {
		return nil, err
	}
	return h, nil
}

func (h *Hosts) addAll(entries []string, lists map[string][]string, seen map[string]bool) error {
	for _, entry := range entries {
		list, known := builtinLists[entry]
		if !known {
			list, known = lists[entry]
		}
		var err error
		switch {
		case entry == "*":
			h.everything = true
		case strings.ContainsAny(entry, ".:"):
			err = h.add(entry)
		case !known:
			names := append(slices.Sorted(maps.Keys(lists)), BuiltinLists()...)
			err = fmt.Errorf("there is no egress list %q: the lists are %s; for a host of that name, write %q",
				entry, abridge(names), entry+".")
		case !seen[entry]:
			seen[entry] = true
			err = h.addAll(list, lists, seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *Hosts) add(entry string) error {
	if addrs, ok := readRange(entry); ok {
		h.ranges = append(h.ranges, endpoint{host: host{addrs: addrs}})
		return nil
	}
	if hosts := HostsOf(entry); strings.Contains(entry, "://") && len(hosts) > 0 {
		return fmt.Errorf("%q is a URL, and only hosts are compared: write %q", entry, hosts[0])
	}
	name, portText := splitPort(entry)
	port, err := strconv.ParseUint(portText, 10, 16)
	if portText != "" && (err != nil || port == 0) {
		return fmt.Errorf("%q has no valid port: write a number from 1 to 65535", entry)
	}
	name, wild := strings.CutPrefix(name, "*.")
	hosts := readHost(name)
	switch {
	case hosts == nil || wild && hosts[0].name == "":
		return fmt.Errorf("%q is not a host: write a name, *.suffix, an IP address or a CIDR, as api.example.com:443, "+
			"*.example.com or 10.0.0.0/8", entry)
	case hosts[0].name == "" && hosts[0].addrs.Addr().Is4() && !strings.Contains(name, ":") && hosts[0].String() != name:
		return fmt.Errorf("%q is an unusual spelling of an address: write %s, or a CIDR for a range", entry, hosts[0])
	case hosts[0].name == "":
		h.ranges = append(h.ranges, endpoint{hosts[0], int(port)})
	case wild:
		h.names["."+hosts[0].name] = append(h.names["."+hosts[0].name], int(port))
	default:
		h.names[hosts[0].name] = append(h.names[hosts[0].name], int(port))
	}
	return nil
}

// Test returns Pass if a URL or host is in the set, and Fail if it is not. Parsers may find different endpoints in one
// URL, so the outcome combines the results for all of them.
func (h *Hosts) Test(destination string) Outcome { return parseDestination(destination).test(h.has) }

// has tests whether one endpoint is in the set. It returns Pass|Fail if the endpoint is only partly in the set, such as
// a range that overlaps an entry, or a host whose port is unknown.
func (h *Hosts) has(e endpoint) Outcome {
	if h.everything {
		return Pass
	}
	o := Fail
	try := func(port int, whole bool) {
		if whole && (port == 0 || port == e.port) {
			o = Pass
		} else if o == Fail && (port == 0 || e.port == 0 || port == e.port) {
			o = Pass | Fail
		}
	}
	for name := e.name; name != ""; {
		for _, port := range h.names[name] {
			try(port, true)
		}
		dot := strings.IndexByte(name[1:], '.')
		if dot < 0 {
			break
		}
		name = name[1+dot:]
	}
	for _, r := range h.ranges {
		if r.addrs.Overlaps(e.addrs) {
			try(r.port, r.addrs.Bits() <= e.addrs.Bits())
		}
	}
	return o
}

func (h *Hosts) endpoints() []endpoint {
	all := slices.Clone(h.ranges)
	for name, ports := range h.names {
		for _, port := range ports {
			all = append(all, endpoint{host{name: name}, port})
		}
	}
	return all
}

// Covers reports whether each entry of other lies within one entry of h.
func (h *Hosts) Covers(other *Hosts) bool {
	return h.everything ||
		!other.everything && !slices.ContainsFunc(other.endpoints(), func(e endpoint) bool { return h.has(e) != Pass })
}

// Entries returns the set's entries, normalised and sorted, with named lists expanded. The result is valid input for
// [NewHosts].
func (h *Hosts) Entries() []string {
	if h.everything {
		return []string{"*"}
	}
	var entries []string
	for _, e := range h.endpoints() {
		entry := e.String()
		switch {
		case e.port != 0 && e.name == "":
			entry = netip.AddrPortFrom(e.addrs.Addr(), uint16(e.port)).String()
		case e.port != 0:
			entry += ":" + strconv.Itoa(e.port)
		case !strings.ContainsAny(entry, ".:"):
			entry += "."
		}
		if entry[0] == '.' {
			entry = "*" + entry
		}
		entries = append(entries, entry)
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}
