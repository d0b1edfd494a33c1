package starter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/clientconfig"
	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// An offGuard denies tools that the user had switched off in the client. It is a guard, so that no rule that is added
// later lets them through.
type offGuard struct {
	clientconfig.ToolsOff
	id, server string
	pinned     []string // all of the server's tools
}

func offGuards(servers []clientconfig.Server, lock *lockfile.File) (guards []offGuard) {
	for _, server := range servers {
		pinned := slices.Sorted(maps.Keys(lock.Servers[server.Name].Tools))
		for i, off := range server.ToolsOff(pinned) {
			id := "off-in-" + server.Name
			if i > 0 {
				id = fmt.Sprintf("off-%d-in-%s", i+1, server.Name)
			}
			guards = append(guards, offGuard{off, id, server.Name, pinned})
		}
	}
	return guards
}

// noteUnknownTools names what the client's lists have and the servers lack. A misspelt name switches nothing off.
func (s *Starter) noteUnknownTools() {
	for _, g := range s.offGuards {
		isKnown := func(glob string) bool { return !g.matchesNoTool(glob) || strings.ContainsAny(glob, "*?") }
		if names := slices.DeleteFunc(slices.Concat(g.Tools, g.Except), isKnown); len(names) > 0 && len(g.pinned) > 0 {
			s.Config.Notes = append(s.Config.Notes,
				fmt.Sprintf("%s: %s names tools that it does not have: %s", g.server, g.Setting, strings.Join(names, ", ")))
		}
	}
}

// IsOff reports whether the user had switched a server's tool off.
func (s *Starter) IsOff(server, tool string) bool {
	return slices.ContainsFunc(s.offGuards, func(g offGuard) bool { return g.server == server && g.Has(tool) })
}

// offGuardsText returns the guards as items of a policy's `guards`.
func (s *Starter) offGuardsText() string {
	var b strings.Builder
	for _, g := range s.offGuards {
		fmt.Fprintf(&b, "      # From the client: %s.\n      - id: %s\n        tool: %s\n",
			plain.Line(g.Setting), g.id, g.list(g.Tools))
		if g.Except != nil {
			fmt.Fprintf(&b, "        except_tool: %s\n", g.list(g.Except))
		}
		b.WriteString("        verdict: deny\n        reason: this tool is switched off\n")
		if slices.ContainsFunc(slices.Concat(g.Tools, g.Except), g.matchesNoTool) {
			b.WriteString("        nolint: {unknown-tool: the client's list names a tool that is not pinned}\n")
		}
		b.WriteString("\n")
	}
	return b.String()
}

func (g offGuard) list(globs []string) string {
	var names []string
	for _, glob := range globs {
		if name := g.server + "." + glob; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return flowList(8, names)
}

func (g offGuard) matchesNoTool(glob string) bool {
	return !slices.ContainsFunc(g.pinned, match.NewGlob(glob).Match)
}

// writeOffTests writes a test for each tool and each server that is switched off.
func (s *Starter) writeOffTests(text *strings.Builder, doc *lang.Document, e *engine.Engine) {
	heading := "\n  # What was switched off in the client.\n"
	write := func(name string, call lang.Call) {
		text.WriteString(heading)
		heading = ""
		// The verdict is what matters. The rule may be a preset's, or the pin's.
		rule := replay.New(e).Step(lang.Step{Call: &call}).Rule
		candidateTest{name + " stays switched off", call, lang.Deny, rule}.write(text)
	}
	for _, server := range s.Config.Servers {
		// Such a server has no pins, and a test may name a tool that is not pinned only if the rule `pins` decides.
		names := []string{"any_tool"}
		for _, off := range server.ToolsOff(nil) {
			names = append(names, off.Except...)
		}
		i := slices.IndexFunc(names, func(name string) bool { return !s.IsOff(server.Name, name) })
		if server.SwitchedOff && i >= 0 {
			write(server.Name, callOf(server.Name+"."+notInGlob().ReplaceAllString(names[i], "x")))
		}
		tools := doc.Servers[server.Name].Tools
		for _, name := range slices.Sorted(maps.Keys(tools)) {
			if s.IsOff(server.Name, name) {
				args, _ := witness.NewSchema(tools[name].InputSchema()).Args()
				write(server.Name+"."+name, lang.Call{Tool: server.Name + "." + name, Args: args})
			}
		}
	}
}
