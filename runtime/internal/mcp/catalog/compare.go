package catalog

import (
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/tooldef"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// nearestForm returns the pinned form that a live definition is most like, and how they differ.
func nearestForm(pin lang.Tool, live *jsonval.Value, revision wire.Revision) (lang.Form, tooldef.Difference) {
	nearest, least := lang.Form(""), tooldef.Changed
	for form, pinned := range pin.Definitions() {
		if d := tooldef.Compare(inRevision(pinned, live, revision), live); d < least {
			nearest, least = form, d
		}
	}
	return nearest, least
}

// addedIn has the revision that added each member of a tool's definition.
var addedIn = map[string]wire.Revision{
	"annotations": "2025-03-26", "title": "2025-06-18", "outputSchema": "2025-06-18", "_meta": "2025-06-18",
	"icons": wire.LatestSession, "execution": wire.LatestSession,
}

// defaultExecution means the same as no "execution" member, which only revision 2025-11-25 has.
var defaultExecution = jsonval.MustParse(`{"taskSupport":"forbidden"}`)

// inRevision returns a pinned definition as the server would list it in a revision, going by what the live one has.
func inRevision(pinned, live *jsonval.Value, revision wire.Revision) *jsonval.Value {
	for key, since := range addedIn {
		lacksKey := revision != "" && revision < since || key == "execution" && revision.Stateless()
		if lacksKey && live.Get(key) == nil {
			pinned = pinned.With(key, nil)
		}
	}
	if pinned.Get("execution") == nil && live.Get("execution").Equal(defaultExecution) {
		pinned = pinned.With("execution", defaultExecution)
	}
	return pinned
}

// WithPinnedText returns a definition from the listing as clients get it: the pinned one, if `keep_pinned_text` has let
// its new text pass. It compares anew, since a server may list a name twice.
func (l *Listing) WithPinnedText(pins lang.Server, live *jsonval.Value) *jsonval.Value {
	name := live.Get("name").Text()
	pin, pinned := pins.Tools[name]
	if listed := l.all()[name]; !pinned || !listed.keptText || l.Drifted(pins, name) {
		return live
	}
	form, _ := nearestForm(pin, live, l.Revision)
	definition := pin.Definition
	if other := pin.Forms[form]; other != nil {
		definition = other
	}
	return tooldef.InOrderOf(inRevision(definition, live, l.Revision), live)
}
