package proxy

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

// A view is a server's tools as a listing showed them. It never changes; nil is nothing seen yet.
type view struct {
	tools map[string]seenTool
	at    time.Time // of the last whole listing
	epoch int64     // the server's, when that began
}

type seenTool struct {
	hash   string
	params wire.Params
}

func newView(pins lang.Server, tools []*jsonval.Value, revision wire.Revision, epoch int64) *view {
	v := &view{tools: make(map[string]seenTool, len(tools)), at: time.Now(), epoch: epoch}
	for _, tool := range tools {
		name := strings.Clone(tool.Get("name").Text()) // so that the listing can be freed
		seen := seenTool{hash: lang.ToolHash(tool), params: wire.ParamsOf(tool.Get("inputSchema"))}
		if pin, ok := pins.Tools[name]; ok && seen.hash != pin.Hash && sameInRevision(pin.Definition, tool, revision) {
			seen.hash = pin.Hash
		}
		if twin, ok := v.tools[name]; ok && twin.hash != seen.hash {
			seen.hash = "two definitions"
		}
		v.tools[name] = seen
	}
	return v
}

// introduced has the revision that added each member of a tool's definition.
var introduced = map[string]wire.Revision{
	"annotations": "2025-03-26", "title": "2025-06-18", "outputSchema": "2025-06-18", "_meta": "2025-06-18",
	"icons": wire.LatestSession, "execution": wire.LatestSession,
}

// defaultExecution says nothing, and only revision 2025-11-25 has a place to say it.
var defaultExecution = jsonval.MustParse(`{"taskSupport":"forbidden"}`)

// sameInRevision reports whether live is the pinned definition, less what its revision cannot say.
func sameInRevision(pinned, live *jsonval.Value, revision wire.Revision) bool {
	for key, since := range introduced {
		if live.Get(key) == nil && (revision != "" && revision < since || key == "execution" && revision.Stateless()) {
			pinned = pinned.With(key, nil)
		}
	}
	if pinned.Get("execution") == nil && live.Get("execution").Equal(defaultExecution) {
		live = live.With("execution", nil)
	}
	return pinned.Equal(live)
}

func (v *view) all() map[string]seenTool {
	if v == nil {
		return nil
	}
	return v.tools
}

// plus returns the view with one page laid over it, which makes it no fresher.
func (v *view) plus(page *view) *view {
	merged := &view{tools: map[string]seenTool{}}
	if v != nil && len(v.tools) < wire.MaxItems {
		merged.at, merged.epoch = v.at, v.epoch
		maps.Copy(merged.tools, v.tools)
	}
	maps.Copy(merged.tools, page.tools)
	return merged
}

// withDriftOf returns the view with the drifted tools of an earlier one that it lacks. A client can
// ask for a listing that leaves a tool out, which must not clear it.
func (v *view) withDriftOf(earlier *view, pins lang.Server) *view {
	merged := &view{tools: maps.Clone(v.tools), at: v.at, epoch: v.epoch}
	for _, tool := range earlier.changed(pins) {
		if _, listed := v.tools[tool]; !listed {
			merged.tools[tool] = earlier.tools[tool]
		}
	}
	return merged
}

// drifted reports whether a pinned tool was listed with another definition.
func (v *view) drifted(pins lang.Server, tool string) bool {
	seen, listed := v.all()[tool]
	pin, pinned := pins.Tools[tool]
	return listed && pinned && seen.hash != pin.Hash
}

// changed lists the drifted tools.
func (v *view) changed(pins lang.Server) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.all())), func(tool string) bool { return !v.drifted(pins, tool) })
}

// drift lists every difference from the pins, with names that are fit to show.
func (v *view) drift(pins lang.Server) []Drift {
	if v == nil || !pins.Pinned {
		return nil
	}
	var drift []Drift
	for tool := range v.tools {
		if _, pinned := pins.Tools[tool]; !pinned {
			name, _ := detect.Redact(tool, detect.Secret)
			drift = append(drift, Drift{plain.Line(plain.Cut(name, 128)), "new"})
		}
	}
	for tool := range pins.Tools {
		if _, listed := v.tools[tool]; !listed {
			drift = append(drift, Drift{tool, "missing"})
		} else if v.drifted(pins, tool) {
			drift = append(drift, Drift{tool, "changed"})
		}
	}
	slices.SortFunc(drift, func(a, b Drift) int { return cmp.Compare(a.Tool, b.Tool) })
	return drift
}
