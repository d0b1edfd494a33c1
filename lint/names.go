package lint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

func (c *checker) checkConditions(s *subject) {
	for field, conditions := range s.AllConditions() {
		for which, globs := range [][]string{conditions.Tool, conditions.ExceptTool} {
			name := []string{"tool", "except_tool"}[which]
			for i, glob := range globs {
				if problem := c.unknownGlob(glob); problem != "" && !offMCP(conditions) {
					s.explained = true
					c.onRule(s, at(field, name, strconv.Itoa(i)), unknownTool, lang.Error, fmt.Sprintf("in %s, %s", s, problem), unknownToolFix)
				}
			}
		}
		c.checkNames(s, at(field, "caller"), "caller", conditions.Caller, sorted(c.doc.Callers))
		c.checkNames(s, at(field, "skill"), "skill", conditions.Skill, sorted(c.doc.Skills))
		c.checkArguments(s, field, conditions)
		c.checkOperands(s, field, conditions)
		if s.permits() {
			c.checkLoose(s, field, conditions)
		}
	}
}

const unknownToolFix = "correct the name, or run `mcpfw pin` if the tool is new; for a tool that is on no MCP server, add `surface: [inbound, response]`"

// offMCP reports whether the conditions are for tools that need not be on any server.
func offMCP(c *lang.Conditions) bool {
	return len(c.Surface) > 0 && !slices.Contains(c.Surface, lang.SurfaceMCP)
}

func (c *checker) checkGlobs(policy string, globs []string, field ...string) {
	for i, glob := range globs {
		if problem := c.unknownGlob(glob); problem != "" {
			c.add(Finding{
				ID: unknownTool, Severity: lang.Error, Message: problem, Policy: policy,
				Place: c.sources.Find(at(field, strconv.Itoa(i))...), Fix: "correct the name, or run `mcpfw pin` if the tool is new",
			})
		}
	}
}

// unknownGlob says why a glob fits no tool, or "" if it does or if that cannot be known.
func (c *checker) unknownGlob(glob string) string {
	g := match.NewToolGlob(glob)
	if c.known[glob] || slices.ContainsFunc(c.tools, g.Match) || c.fitsMethod(g) || c.mayFitUnpinned(glob) {
		c.known[glob] = true
		return ""
	}
	server, tool := lang.SplitTool(glob)
	if _, declared := c.doc.Servers[server]; server != "" && !declared && !strings.ContainsAny(server, "*?") {
		hint := spell.Hint(server, sorted(c.doc.Servers))
		if hint == "" && len(c.tools) == 0 {
			return ""
		}
		return fmt.Sprintf("%q fits no tool: there is no server %q%s", glob, server, hint)
	}
	hint := c.nearTool(glob, server, tool)
	// Through the relay come an agent's own tools, which have no server.
	if len(c.tools) == 0 && server == "" || server == "" && len(c.doc.Providers) > 0 && hint == "" {
		return ""
	}
	return fmt.Sprintf("%q fits no pinned tool%s", glob, hint)
}

func (c *checker) nearTool(glob, server, tool string) string {
	for _, separator := range []string{"__", "/", ":"} { // as clients and other gateways write it
		if dotted := strings.Replace(strings.TrimPrefix(glob, "mcp__"), separator, ".", 1); dotted != glob && fitsSome(dotted, c.tools) {
			return fmt.Sprintf("; did you mean %q?", dotted)
		}
	}
	// A glob is compared with as much of each name as it spells out.
	stem, wild := tool, ""
	if i := strings.IndexAny(tool, "*?"); i >= 0 {
		stem, wild = tool[:i], tool[i:]
	}
	var known []string
	for _, name := range c.tools {
		own, rest := lang.SplitTool(name)
		for n := max(len(stem)-1, 1); wild != "" && n <= min(len(stem)+1, len(rest)) && (server == "" || server == own); n++ {
			known = append(known, rest[:n])
		}
		if wild == "" && (server == "" || server == own) {
			known = append(known, rest)
		}
	}
	if near := spell.Nearest(stem, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", strings.TrimSuffix(glob, tool)+near+wild)
	}
	return ""
}

func fitsSome(glob string, tools []string) bool {
	return slices.ContainsFunc(tools, match.NewToolGlob(glob).Match)
}

func (c *checker) fitsMethod(g match.ToolGlob) bool {
	for server := range c.doc.Servers {
		if g.Match(server+"."+lang.ResourcesRead) || g.Match(server+"."+lang.PromptsGet) {
			return true
		}
	}
	return false
}

// mayFitUnpinned reports whether a glob may be for a server whose tools are not known.
func (c *checker) mayFitUnpinned(glob string) bool {
	m := c.model
	for name, server := range c.doc.Servers {
		if unknownTools(server) && !m.Impossible(m.Other(), m.And(m.Named(m.Other(), glob), m.Named(m.Other(), name+".*"))) {
			return true
		}
	}
	return false
}

func unknownTools(s lang.Server) bool { return !s.Pinned || s.Disabled && len(s.Tools) == 0 }

// reachesUnpinned reports whether the conditions may be meant for tools whose schemas are not known.
func (c *checker) reachesUnpinned(conditions *lang.Conditions) bool {
	globs := conditions.Tool
	if len(globs) == 0 {
		globs = []string{"*"}
	}
	return offMCP(conditions) || slices.ContainsFunc(globs, func(glob string) bool {
		return c.mayFitUnpinned(glob) || !strings.Contains(glob, ".") && len(c.doc.Providers) > 0 && (strings.ContainsAny(glob, "*?") || !fitsSome(glob, c.tools))
	})
}

// checkNames finds globs of callers or skills that fit none that is declared.
func (c *checker) checkNames(s *subject, field []string, noun string, globs, declared []string) {
	for i, glob := range globs {
		if len(declared) > 0 && !slices.ContainsFunc(declared, match.NewGlob(glob).Match) {
			c.onRule(s, at(field, strconv.Itoa(i)), unknownName, lang.Warning,
				fmt.Sprintf("in %s, %q fits no declared %s%s", s, glob, noun, spell.Hint(glob, declared)),
				fmt.Sprintf("correct the name, or declare it under `%ss`", noun))
		}
	}
}
