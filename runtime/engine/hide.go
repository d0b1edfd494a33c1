package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/hide"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// This file says which entries of `output.hide` apply to a message.

type hideEntry struct {
	tool      []match.ToolGlob
	servers   []match.Glob // of the tools
	fields    []hide.Field
	detectors detect.Set
}

func newHideEntry(source lang.Hide) (x hideEntry, err error) {
	x.tool = match.NewToolGlobs(source.Tool)
	for _, glob := range source.Tool {
		server, _, hasServer := strings.Cut(glob, ".")
		if !hasServer {
			server = "*"
		}
		x.servers = append(x.servers, match.NewGlob(server))
	}
	for _, path := range source.Fields {
		field, err := hide.ParseField(path)
		if err != nil {
			return x, fmt.Errorf("output.hide: %w", err)
		}
		x.fields = append(x.fields, field)
	}
	if x.detectors, err = detect.Parse(source.Detectors...); err != nil {
		return x, fmt.Errorf("output.hide: %w", err)
	}
	return x, nil
}

// covers reports whether the entry applies to a tool's output. A server's message that belongs to no call may be about any
// of its tools.
func (x *hideEntry) covers(tool string) bool {
	if server, name := lang.SplitTool(tool); name == "" {
		return slices.ContainsFunc(x.servers, func(g match.Glob) bool { return g.Match(server) })
	}
	return match.MatchesAnyTool(x.tool, tool)
}

// hiding is what the entries that apply to a message hide together.
type hiding struct {
	fields    []hide.Field
	detectors detect.Set
}

func (h *hiding) add(x *hideEntry) {
	h.detectors |= x.detectors
	for _, field := range x.fields {
		if !slices.ContainsFunc(h.fields, func(f hide.Field) bool { return f.Path == field.Path }) {
			h.fields = append(h.fields, field)
		}
	}
}

// hidingFor returns what the policy hides in the output of the tools, with and without what shadow mode only reports.
func (p *policy) hidingFor(tools []string, anyTool bool) (configured, enforced hiding) {
	for i := range p.output {
		layer := &p.output[i]
		for j := range layer.hide {
			x := &layer.hide[j]
			if !anyTool && !slices.ContainsFunc(tools, x.covers) {
				continue
			}
			configured.add(x)
			if !p.shadow || layer.enforcedByBase {
				enforced.add(x)
			}
		}
	}
	return configured, enforced
}

// hidingIn is [policy.hidingFor] for a message. It completes what is known of the message's source.
func (e *Engine) hidingIn(
	p *policy, call *lang.Call, message *jsonval.Value, s *hide.Source,
) (configured, enforced hiding) {
	if !slices.ContainsFunc(p.output, func(l outputLayer) bool { return l.hide != nil }) {
		return configured, enforced
	}
	// What a server lists is no tool's output, and a schema's `properties` must keep their names.
	if result := message.Get("result"); strings.HasSuffix(call.Tool, ".") && result != nil && !hasOutput(result) {
		return configured, enforced
	}
	inScript, areKnown := e.sources(call)
	s.Rearranged = inScript != nil || !areKnown
	tools := mapSlice(slices.Concat([]lang.Call{*call}, e.otherReadings(call), inScript),
		func(c lang.Call) string { return c.Tool })
	return p.hidingFor(tools, !areKnown || call.Tool == lang.UnknownTool && call.Surface == lang.SurfaceResponse)
}

// hasOutput reports whether a response's result has a tool's output, or tasks that may have some.
func hasOutput(result *jsonval.Value) bool {
	return slices.ContainsFunc([]string{"tasks", "content", "structuredContent"},
		func(key string) bool { return result.Get(key) != nil })
}

// Hides reports whether `output.hide` may change the results of the call's tool, so that they no longer fit its schema.
func (e *Engine) Hides(call lang.Call) bool {
	p := e.policyOf(&call)
	if p == nil {
		return false
	}
	_, enforced := p.hidingFor([]string{call.Tool}, false)
	return enforced.fields != nil || enforced.detectors != 0
}
