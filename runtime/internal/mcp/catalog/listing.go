package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Listing is a server's tools as tools/list showed them. It never changes. A nil Listing has no tools.
type Listing struct {
	Revision wire.Revision // the revision in which the tools were last listed

	tools      map[string]listedTool
	at         time.Time // when all tools were last listed; zero if only single pages were seen
	generation int64     // [Server.Generation] when the complete listing was requested
}

type listedTool struct {
	hash   string
	params wire.Params
}

// Fetched is what a server answered to tools/list.
type Fetched struct {
	Tools      []*jsonval.Value
	Revision   wire.Revision
	Generation int64 // [Server.Generation] when the request was sent
	Partial    bool  // Tools is one page of several
}

func newListing(pins lang.Server, f Fetched) *Listing {
	l := &Listing{Revision: f.Revision, tools: map[string]listedTool{}, at: time.Now(), generation: f.Generation}
	for _, tool := range f.Tools {
		name := strings.Clone(tool.Get("name").Text()) // The clone lets the response be freed.
		listed := listedTool{hash: lang.ToolHash(tool), params: wire.ParamsOf(tool.Get("inputSchema"))}
		if pin, ok := pins.Tools[name]; ok && listed.hash != pin.Hash && sameInRevision(pin.Definition, tool, f.Revision) {
			listed.hash = pin.Hash
		}
		if earlier, ok := l.tools[name]; ok && earlier.hash != listed.hash {
			listed.hash = "two definitions" // This equals no pin's hash.
		}
		l.tools[name] = listed
	}
	return l
}

// addedIn has the revision that added each member of a tool's definition.
var addedIn = map[string]wire.Revision{
	"annotations": "2025-03-26", "title": "2025-06-18", "outputSchema": "2025-06-18", "_meta": "2025-06-18",
	"icons": wire.LatestSession, "execution": wire.LatestSession,
}

// defaultExecution means the same as no "execution" member, which only revision 2025-11-25 has.
var defaultExecution = jsonval.MustParse(`{"taskSupport":"forbidden"}`)

// sameInRevision reports whether a live definition equals the pinned one, ignoring members that the revision lacks.
func sameInRevision(pinned, live *jsonval.Value, revision wire.Revision) bool {
	for key, since := range addedIn {
		lacksKey := revision != "" && revision < since || key == "execution" && revision.Stateless()
		if lacksKey && live.Get(key) == nil {
			pinned = pinned.With(key, nil)
		}
	}
	if pinned.Get("execution") == nil && live.Get("execution").Equal(defaultExecution) {
		live = live.With("execution", nil)
	}
	return pinned.Equal(live)
}

func (l *Listing) all() map[string]listedTool {
	if l == nil {
		return nil
	}
	return l.tools
}

// listItemCost is about the bytes that are kept for a listed tool or resource, besides its name.
const listItemCost = 200

// Size returns about how many bytes the listing takes.
func (l *Listing) Size() (size int) {
	for name, tool := range l.all() {
		size += len(name) + listItemCost*(1+len(tool.params))
	}
	return size
}

func (l *Listing) Has(tool string) bool {
	_, listed := l.all()[tool]
	return listed
}

// HeaderParams returns the arguments that a tool, as it was listed, mirrors in Mcp-Param headers.
func (l *Listing) HeaderParams(tool string) wire.Params { return l.all()[tool].params }

// Drifted reports whether a pinned tool was listed with another definition.
func (l *Listing) Drifted(pins lang.Server, tool string) bool {
	pin, pinned := pins.Tools[tool]
	return pinned && l.Has(tool) && l.tools[tool].hash != pin.Hash
}

// MatchesPin reports whether a tool is pinned and has not drifted.
func (l *Listing) MatchesPin(pins lang.Server, tool string) bool {
	_, pinned := pins.Tools[tool]
	return pinned && !l.Drifted(pins, tool)
}

func (l *Listing) driftedTools(pins lang.Server) []string {
	names := slices.Sorted(maps.Keys(l.all()))
	return slices.DeleteFunc(names, func(tool string) bool { return !l.Drifted(pins, tool) })
}

// withPage returns a copy of l with one page's tools added. The copy keeps l's time and generation.
func (l *Listing) withPage(page *Listing) *Listing {
	merged := &Listing{Revision: page.Revision, tools: map[string]listedTool{}}
	if l != nil && len(l.tools) < wire.MaxItems {
		merged.at, merged.generation = l.at, l.generation
		maps.Copy(merged.tools, l.tools)
	}
	maps.Copy(merged.tools, page.tools)
	return merged
}

// withDriftOf returns a copy of l, plus the drifted tools of the earlier listing that l lacks. A client can get a
// server to leave a tool out of a listing, and that must not clear the tool's drift.
func (l *Listing) withDriftOf(earlier *Listing, pins lang.Server) *Listing {
	merged := &Listing{Revision: l.Revision, tools: maps.Clone(l.tools), at: l.at, generation: l.generation}
	for _, tool := range earlier.driftedTools(pins) {
		if !l.Has(tool) {
			merged.tools[tool] = earlier.tools[tool]
		}
	}
	return merged
}

// Drift is a tool that is not as it was pinned.
type Drift struct {
	Tool   string `json:"tool"`
	Change string `json:"change"` // changed, new or missing
}

// drift returns every difference from the pins, with names that are safe to show.
func (l *Listing) drift(pins lang.Server) []Drift {
	if l == nil || !pins.Pinned {
		return nil
	}
	var drift []Drift
	for tool := range l.tools {
		if _, pinned := pins.Tools[tool]; !pinned {
			name, _ := detect.Redact(tool, detect.Secret)
			drift = append(drift, Drift{plain.Line(plain.Cut(name, 128)), "new"})
		}
	}
	for tool := range pins.Tools {
		if !l.Has(tool) {
			drift = append(drift, Drift{tool, "missing"})
		} else if l.Drifted(pins, tool) {
			drift = append(drift, Drift{tool, "changed"})
		}
	}
	slices.SortFunc(drift, func(a, b Drift) int { return cmp.Compare(a.Tool, b.Tool) })
	return drift
}
