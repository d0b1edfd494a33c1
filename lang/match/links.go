package match

import (
	"fmt"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/links"
)

// linksTest applies a test of destinations to each link inside a text. A text with no link gives no outcome.
type linksTest struct{ destination valueTest }

var linksOverLimit = fmt.Sprintf("a text is over the limit of %d links, or of %d MiB or %d times its length in them",
	links.MaxLinks, links.MaxBytes>>20, links.MaxOverlap)

func (t linksTest) read(call *ParsedCall, at site) (set outcomeSet) {
	if at.parent == nil || !IsScalar(at.value) { // the call's own destination is no text
		return t.destination.read(call, at)
	}
	found, ok := links.Find(at.value.Text())
	if !ok {
		return call.overLimit(linksOverLimit)
	}
	for _, link := range found {
		set |= t.destination.read(call, site{value: jsonval.NewString(link), key: at.key})
	}
	// A restriction on `$..*` skips a value that it cannot read, but this one is known to be a link.
	if set&Unreadable.asSet() != 0 {
		set = set&^Unreadable.asSet() | call.overLimit("a link cannot be parsed")
	}
	return set
}
