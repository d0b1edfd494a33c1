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

// checkConditions checks a rule's own conditions, and those of each step of its sequence.
func (c *checker) checkConditions(rule *checkedRule) {
	for field, conditions := range rule.AllConditions() {
		for which, globs := range [][]string{conditions.Tool, conditions.ExceptTool} {
			name := []string{"tool", "except_tool"}[which]
			for i, glob := range globs {
				problem := c.globProblem(glob, globs)
				if problem.message == "" || excludesMCP(conditions) && (problem.fix == unknownToolFix || !c.isAgentGlob(glob)) {
					continue
				}
				if problem.fix == unknownToolFix {
					problem.fix += "; for a tool that is on no MCP server, add `surface: response`"
				}
				rule.reported = rule.reported || problem.severity == lang.Error
				c.reportRule(rule, subfield(field, name, strconv.Itoa(i)), unknownTool, problem.severity,
					fmt.Sprintf("in %s, %s", rule, problem.message), problem.fix)
			}
		}
		c.checkNames(rule, subfield(field, "caller"), "caller", conditions.Caller, c.callerNames)
		c.checkNames(rule, subfield(field, "except_caller"), "caller", conditions.ExceptCaller, c.callerNames)
		c.checkNames(rule, subfield(field, "skill"), "skill", conditions.Skill, sortedKeys(c.doc.Skills))
		c.checkArguments(rule, field, conditions)
		c.checkOnlyArgs(rule, field, conditions)
		c.checkIdentity(rule, field, conditions)
		c.checkDates(rule, field, conditions)
		c.checkOperands(rule, field, conditions)
		c.checkFolders(rule, field, conditions)
		c.checkCommands(rule, field, conditions)
		c.checkSQL(rule, field, conditions)
		if rule.isPermission() {
			c.checkLooseMatches(rule, field, conditions)
		}
	}
}

const unknownToolFix = "correct the name, or run `mcpfw pin` if the tool is new"

// excludesMCP reports whether the conditions apply only to surfaces other than MCP. The tools that such conditions name
// need not be on any server.
func excludesMCP(c *lang.Conditions) bool {
	return len(c.Surface) > 0 && !slices.Contains(c.Surface, lang.SurfaceMCP)
}

// checkGlobs checks a list of tool globs that is not part of a rule.
func (c *checker) checkGlobs(policy string, globs []string, field ...string) {
	for i, glob := range globs {
		if problem := c.globProblem(glob, globs); problem.message != "" {
			c.add(Finding{
				ID: unknownTool, Severity: problem.severity, Message: problem.message, Policy: policy,
				Place: c.sources.Find(subfield(field, strconv.Itoa(i))...), Fix: problem.fix,
			})
		}
	}
}

// A toolProblem says why a glob matches no tool. Its message is empty if there is no problem.
type toolProblem struct {
	severity     lang.Severity
	message, fix string
}

// globProblem checks a glob of a list. There is no problem if it matches a known tool, or may match one that is not
// pinned.
func (c *checker) globProblem(glob string, list []string) toolProblem {
	g := match.NewToolGlob(glob)
	if c.knownGlobs[glob] || c.matchesPinned(glob) ||
		c.matchesMethod(g) || c.mayMatchUnpinned(glob) || c.namesClientEntry(glob) {
		c.knownGlobs[glob] = true
		return toolProblem{}
	}
	if c.isAgentGlob(glob) {
		// A near miss of a server's tool is an error, unless the name is closer to an agent's.
		problem := c.agentToolProblem(glob, list)
		if problem.severity == lang.Error || agentsWith(glob) != nil || c.toolHint(glob, "", glob) == "" {
			return problem
		}
	}
	problem := toolProblem{lang.Error, c.pinProblem(glob), unknownToolFix}
	if problem.message != "" && agentsWith(glob) != nil {
		problem.fix = declareFix(agentsWith(glob))
	}
	return problem
}

// isAgentGlob reports whether a glob may be meant for a declared agent's own tool.
func (c *checker) isAgentGlob(glob string) bool {
	name, _, _ := strings.Cut(glob, "(")
	return len(c.doc.CodingAgents) > 0 && !lang.NamesServer(name)
}

// pinProblem says why a glob that matches no tool is a mistake, or returns "".
func (c *checker) pinProblem(glob string) string {
	server, tool := lang.SplitTool(glob)
	if _, declared := c.doc.Servers[server]; server != "" && !declared && !strings.ContainsAny(server, "*?") {
		hint := spell.Hint(server, c.serverNames)
		if hint == "" && len(c.toolNames) == 0 {
			return ""
		}
		return fmt.Sprintf("%q fits no tool: there is no server %q%s", glob, server, hint)
	}
	hint := c.toolHint(glob, server, tool)
	// A name with no server may be one of an agent's own tools, which the relay sees.
	if len(c.toolNames) == 0 && server == "" || server == "" && len(c.doc.Providers) > 0 && hint == "" {
		return ""
	}
	// A hook also sees the servers that only the agent has.
	if len(c.doc.CodingAgents) > 0 && strings.ContainsAny(server, "*?") && hint == "" {
		return ""
	}
	return fmt.Sprintf("%q fits no pinned tool%s", glob, hint)
}

// toolHint returns a "did you mean" suffix for a glob, or "".
func (c *checker) toolHint(glob, server, tool string) string {
	for _, separator := range []string{"__", "/", ":"} { // the separators of clients and other gateways
		dotted := strings.Replace(strings.TrimPrefix(glob, "mcp__"), separator, ".", 1)
		if dotted != glob && c.matchesPinned(dotted) {
			return fmt.Sprintf("; did you mean %q?", dotted)
		}
	}
	// Compare the glob's text before its first wildcard with prefixes of the tools' names that are about as long.
	stem, wildcards := tool, ""
	if i := strings.IndexAny(tool, "*?"); i >= 0 {
		stem, wildcards = tool[:i], tool[i:]
	}
	var known []string
	for _, name := range c.toolNames {
		own, rest := lang.SplitTool(name)
		switch {
		case server != "" && server != own:
		case wildcards == "":
			known = append(known, rest)
		default:
			for n := max(len(stem)-1, 1); n <= min(len(stem)+1, len(rest)); n++ {
				known = append(known, rest[:n])
			}
		}
	}
	if near := spell.Nearest(stem, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", strings.TrimSuffix(glob, tool)+near+wildcards)
	}
	return ""
}

func (c *checker) matchesPinned(glob string) bool {
	return len(c.model.PinnedMatching([]string{glob})) > 0
}

func (c *checker) matchesMethod(g match.ToolGlob) bool {
	for server := range c.doc.Servers {
		if g.Match(server+"."+lang.ResourcesRead) || g.Match(server+"."+lang.PromptsGet) {
			return true
		}
	}
	return false
}

// mayMatchUnpinned reports whether a glob may match a tool of a server whose tools are not known.
func (c *checker) mayMatchUnpinned(glob string) bool {
	m, t := c.model, c.model.Unpinned()
	for _, name := range c.unpinnedServers {
		if !m.Impossible(t, m.And(m.Named(t, glob), m.Named(t, name+".*"))) {
			return true
		}
	}
	return false
}

func hasUnknownTools(s lang.Server) bool { return !s.Pinned || s.Disabled && len(s.Tools) == 0 }

// mayApplyToUnpinned reports whether the conditions may be meant for tools whose schemas are not known.
func (c *checker) mayApplyToUnpinned(conditions *lang.Conditions) bool {
	if c.namesOnlyBuiltIns(conditions) {
		return false
	}
	return excludesMCP(conditions) || slices.ContainsFunc(conditions.ToolGlobs(), func(glob string) bool {
		mayBeAgentTool := !strings.Contains(glob, ".") && len(c.doc.Providers) > 0 &&
			(strings.ContainsAny(glob, "*?") || !c.matchesPinned(glob))
		return c.mayMatchUnpinned(glob) || mayBeAgentTool || c.isAgentGlob(glob) && !c.matchesPinned(glob)
	})
}

// checkNames finds globs that match no declared caller, or no declared skill.
func (c *checker) checkNames(rule *checkedRule, field []string, noun string, globs, declared []string) {
	for i, glob := range globs {
		if len(declared) > 0 && !slices.ContainsFunc(declared, match.NewGlob(glob).Match) {
			c.reportRule(rule, subfield(field, strconv.Itoa(i)), unknownName, lang.Warning,
				fmt.Sprintf("in %s, %q fits no declared %s%s", rule, glob, noun, spell.Hint(glob, declared)),
				fmt.Sprintf("correct the name, or declare it under `%ss`", noun))
		}
	}
}

// namesClientEntry reports whether a glob is for the gateway's tools under a client's own name for it, as gw.*__* is.
func (c *checker) namesClientEntry(glob string) bool {
	entry, rest := lang.SplitTool(glob)
	_, isServer := c.doc.Servers[entry]
	return strings.HasPrefix(glob, "MCP:") || entry != "" && !isServer && strings.Contains(rest, "__")
}
