package match

import (
	"fmt"

	"github.com/mcpfw/mcpfw/lang"
)

func init() {
	register(Operator{Name: lang.OpCIDR, Reads: ReadsText, Kind: lang.KindURL, compile: newRanges})
}

// newRanges compiles `cidr`. A host name gives the outcome Unreadable, because the engine does no DNS lookups.
func newRanges(c lang.Clause) (valueTest, error) {
	ranges := &Hosts{names: map[string][]int{}}
	for i, text := range c.Texts() {
		if err := ranges.add(text); err != nil || len(ranges.names) > 0 || ranges.ranges[i].port != 0 {
			return nil, fmt.Errorf("%q is not a range of addresses: write it as 10.0.0.0/8 or fd00::/8; "+
				"for names and ports, use `egress`", text)
		}
	}
	return endpointTest(func(e endpoint) Outcome {
		if !e.addrs.IsValid() {
			return Unreadable
		}
		return ranges.has(e)
	}), nil
}
