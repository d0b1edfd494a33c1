package skill

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/shell"
)

// policyToolName converts a name such as mcp__server__tool to the policy's form, server.tool. It returns "" for a tool
// that is built into the agent, such as Bash.
func policyToolName(tool string) string {
	if server, name, ok := strings.Cut(strings.TrimPrefix(tool, "mcp__"), "__"); ok {
		return server + "." + name
	} else if server != tool {
		return server + ".*"
	} else if strings.Contains(tool, ".") {
		return tool
	}
	return ""
}

// checkToolInPolicy reports an MCP tool that is not among the skill's `tools` in the policy.
func (s *scanner) checkToolInPolicy(tool string, at place) {
	name := policyToolName(tool)
	if name != "" && len(s.tools) > 0 &&
		!slices.ContainsFunc(s.tools, func(g match.ToolGlob) bool { return g.Match(name) }) {
		s.report(ToolCreep, at, "asks for %s, which is not among the skill's `tools` in the policy", excerpt(name))
	}
}

// checkTool checks a tool that SKILL.md mentions against `allowed-tools`, or else against the skill's `tools` in the
// policy.
func (s *scanner) checkTool(tool string, at place) {
	listed := slices.ContainsFunc(s.manifest.tools, func(g match.Glob) bool {
		return g.Match(tool) || strings.HasPrefix(tool, g.String()+"__")
	})
	if s.manifest.hasAllowedTools && !listed {
		s.report(ToolCreep, at, "uses %s, which allowed-tools does not list", excerpt(tool))
	} else if !listed {
		s.checkToolInPolicy(tool, at)
	}
}

var harmlessCommands = strings.Fields(
	"echo printf true false test [ cd pwd exit head tail wc sort uniq cut tr grep date :")

// checkCommand reports a shell command that `allowed-tools` does not cover, other than examples and harmlessCommands.
// In a hook or in inline shell (!`command`), every such command is reported. In SKILL.md's instructions or in a script,
// only a command that uses the network is reported. A script is also reported, once, if Bash is not allowed at all.
func (s *scanner) checkCommand(c shell.Command, usesNetwork bool, at place) {
	if !s.manifest.hasAllowedTools || at.role == roleExample || slices.Contains(harmlessCommands, c.Program()) {
		return
	}
	line := commandText(c)
	switch {
	case slices.ContainsFunc(s.manifest.commands, func(g match.Glob) bool { return g.Match(line) }):
	case at.role == roleScript && len(s.manifest.commands) > 0 && !usesNetwork:
	case at.role == roleScript &&
		slices.ContainsFunc(s.manifest.commands, func(g match.Glob) bool { return runsScript(g, at.file) }):
	case at.role == roleInstruction && !usesNetwork:
	case at.role == roleScript && len(s.manifest.commands) == 0:
		s.counts[ToolCreep+at.file]++
		if s.counts[ToolCreep+at.file] == 1 {
			s.report(ToolCreep, at, "runs shell commands, and allowed-tools does not list Bash")
		}
	default:
		s.report(ToolCreep, at, "runs %s, which allowed-tools does not cover", excerpt(c.Program()))
	}
}

// runsScript reports whether a Bash(…) pattern lets the agent start a script.
func runsScript(pattern match.Glob, script string) bool {
	for _, start := range []string{"", "./", "/", "bash ", "sh ", "python ", "python3 ", "uv run ", "node "} {
		if pattern.Match(start+script) || pattern.Match(start+"./"+script) {
			return true
		}
	}
	return false
}
