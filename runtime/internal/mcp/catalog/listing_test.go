package catalog

import (
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

func TestDrifted(t *testing.T) {
	const titled, bare = `{"name":"t","title":"T"}`, `{"name":"t"}`
	for _, test := range []struct {
		name, pinned, live string
		revision           wire.Revision
		want               bool
	}{
		{"reordered", titled, `[{"title":"T","name":"t"}]`, wire.Latest, false},
		{"not listed", titled, `[]`, wire.Latest, false},
		{"a member that the revision lacks", titled, `[` + bare + `]`, "2025-03-26", false},
		{"a member that the revision has", titled, `[` + bare + `]`, "2025-06-18", true},
		{"a member gone in an unknown revision", titled, `[` + bare + `]`, "", true},
		{"a member changed in a revision that lacks it", titled, `[{"name":"t","title":"U"}]`, "2024-11-05", true},
		{"a member added in a revision that lacks it", bare, `[` + titled + `]`, "2024-11-05", true},
		{"the default execution", bare, `[{"name":"t","execution":{"taskSupport":"forbidden"}}]`, wire.LatestSession, false},
		{"another execution", bare, `[{"name":"t","execution":{"taskSupport":"optional"}}]`, wire.LatestSession, true},
		{"a changed twin first", bare, `[` + titled + `,` + bare + `,` + bare + `]`, wire.Latest, true},
		{"a changed twin last", bare, `[` + bare + `,` + titled + `]`, wire.Latest, true},
	} {
		definition := jsonval.MustParse(test.pinned)
		pin := lang.Tool{Hash: lang.ToolHash(definition), Definition: definition}
		pins := lang.Server{Pinned: true, Tools: map[string]lang.Tool{"t": pin}}
		listing := newListing("s", pins, Fetched{Tools: jsonval.MustParse(test.live).Elems(), Revision: test.revision})
		if got := listing.Drifted(pins, "t"); got != test.want {
			t.Errorf("%s: drifted = %v", test.name, got)
		}
	}
}
