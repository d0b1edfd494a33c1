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
	"github.com/mcpfw/mcpfw/lang/tooldef"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Listing is a server's tools as tools/list showed them. It never changes. A nil Listing has no tools.
type Listing struct {
	Revision wire.Revision // the revision in which the tools were last listed

	tools       map[string]listedTool
	at          time.Time // when all tools were last listed; zero if only single pages were seen
	generation  int64     // [Server.Generation] when the complete listing was requested
	hasAllForms bool      // the tools were listed in every pinned form
}

type listedTool struct {
	hash     string    // the hash of the pin that it matched, or else its own
	form     lang.Form // the pinned form that it is, but perhaps for text; empty if there is none
	reworded bool      // its descriptions or titles are not that form's
	keptText bool      // `keep_pinned_text` has let that pass
	params   wire.Params
	app      appFacts
}

// Fetched is what a server answered to tools/list.
type Fetched struct {
	Tools      []*jsonval.Value
	Revision   wire.Revision
	Generation int64 // [Server.Generation] when the request was sent
	ForApps    bool  // the client declares MCP Apps
	Partial    bool  // Tools is one page of several
}

func newListing(server string, pins lang.Server, f Fetched) *Listing {
	l := &Listing{Revision: f.Revision, tools: map[string]listedTool{}, at: time.Now(), generation: f.Generation}
	for _, tool := range f.Tools {
		name := strings.Clone(tool.Get("name").Text()) // The clone lets the response be freed.
		listed := listedTool{hash: lang.ToolHash(tool), params: wire.ParamsOf(tool.Get("inputSchema")), app: appFactsOf(tool)}
		if pin, pinned := pins.Tools[name]; pinned && listed.hash != pin.Hash {
			form, difference := nearestForm(pin, tool, f.Revision)
			listed.form, listed.reworded = form, difference == tooldef.TextOnly
			listed.keptText = listed.reworded && tooldef.KeepsText(server, pins, name)
			if difference == tooldef.Same || listed.keptText {
				listed.hash = pin.Hash
			}
		}
		if earlier, ok := l.tools[name]; ok && (earlier.hash != listed.hash || earlier.reworded != listed.reworded) {
			listed = listedTool{hash: "two definitions"} // This equals no pin's hash.
		}
		l.tools[name] = listed
	}
	return l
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
		size += len(name) + len(tool.app.resource) + listItemCost*(1+len(tool.params))
	}
	return size
}

// Age returns how long ago all tools were listed.
func (l *Listing) Age() time.Duration { return time.Since(l.at) }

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

// Reworded reports whether a tool was listed with other descriptions or titles than its pin, and no other change.
func (l *Listing) Reworded(tool string) bool { return l.all()[tool].reworded }

// Form returns the pinned form in which a tool was listed. It may be empty for a tool that has only one.
func (l *Listing) Form(tool string) lang.Form { return l.all()[tool].form }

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
		merged.at, merged.generation, merged.hasAllForms = l.at, l.generation, l.hasAllForms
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

// withOtherForm returns the tools of two listings that were made for different clients. A tool that has drifted in
// either has drifted.
func (l *Listing) withOtherForm(other *Listing, pins lang.Server) *Listing {
	if l == nil || other == nil {
		return cmp.Or(l, other)
	}
	merged := &Listing{Revision: l.Revision, tools: maps.Clone(l.tools), at: l.at, generation: l.generation}
	merged.hasAllForms = l.hasAllForms
	for name, tool := range other.tools {
		if !l.Has(name) || !l.Drifted(pins, name) && (other.Drifted(pins, name) || tool.keptText) {
			merged.tools[name] = tool
		}
	}
	return merged
}

// keptText returns the sorted names of the tools whose new text is kept from clients.
func (l *Listing) keptText(pins lang.Server) []string {
	names := slices.Sorted(maps.Keys(l.all()))
	return slices.DeleteFunc(names, func(tool string) bool { return !l.tools[tool].keptText || !l.MatchesPin(pins, tool) })
}

// Drift is a tool that is not as it was pinned.
type Drift struct {
	Tool     string `json:"tool"`
	Change   string `json:"change"`             // changed, new or missing
	TextOnly bool   `json:"text_only,omitzero"` // only descriptions or titles have changed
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
			drift = append(drift, Drift{Tool: plain.Line(plain.Cut(name, 128)), Change: "new"})
		}
	}
	for tool, pin := range pins.Tools {
		// Until the gateway's own probe, no client may have asked for the form that has the tool.
		if !l.Has(tool) && (!pin.OnlyInForms || l.hasAllForms) {
			drift = append(drift, Drift{Tool: tool, Change: "missing"})
		} else if l.Drifted(pins, tool) {
			drift = append(drift, Drift{Tool: tool, Change: "changed", TextOnly: l.Reworded(tool)})
		}
	}
	slices.SortFunc(drift, func(a, b Drift) int { return cmp.Compare(a.Tool, b.Tool) })
	return drift
}
