package starter

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/mcpfw/mcpfw/internal/yamltext"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
)

//go:embed agentpolicy.yaml.tmpl
var agentPolicyTemplate string

// agentNeeds is what ordinary work takes, besides the tools that read, edit or run commands. Any other tool asks.
type agentNeeds struct {
	// tools has those that delegate, remember, and search or fetch the web.
	tools string
	// notes has the places under the home where the agent keeps its plans and its memory.
	notes string
}

func needsOf(agent lang.CodingAgent) agentNeeds {
	return map[lang.CodingAgent]agentNeeds{
		lang.ClaudeCode: {
			"Agent Workflow SendMessage Skill TaskStop EnterWorktree ExitWorktree ScheduleWakeup CronDelete ProposeGoal " +
				"RefreshMcpTools PushNotification WebFetch WebSearch web_search",
			".claude/plans .claude/projects/*/memory",
		},
		lang.Codex: {
			"exec spawn_agent followup_task send_message send_input interrupt_agent close_agent resume_agent create_goal " +
				"web_search",
			".codex/memories",
		},
		lang.Copilot: {
			"task write_agent skill stop_bash stop_powershell store_memory session_store_sql web_fetch web_search",
			".copilot/session-state",
		},
		lang.Cursor: {"Task", ".cursor/plans"},
		lang.Gemini: {"invoke_agent activate_skill web_fetch google_web_search", ".gemini/tmp"},
	}[agent]
}

// agentPolicy has the values for the template.
type agentPolicy struct {
	Level              lang.Level
	Tight              bool
	Agents             []string
	Shell, Edit, Other []string // tools
	Namespaced         []string // the agents' own tools that are named like a server's, and not read-only
	Notes              []string // globs under the home
	RelayExcepts       []string
	OffGuards          string // items of `guards`
	Destinations       destinationDrafts
}

// writeAgentPolicy writes the policy for coding agents.
func (s *Starter) writeAgentPolicy(b *strings.Builder, drafts destinationDrafts) error {
	p := agentPolicy{
		Level: s.Level, Tight: s.Level == lang.Tight, RelayExcepts: []string{"*/**"}, OffGuards: s.offGuardsText(),
		Shell: toolsOf(s.Agents, agenttools.Shell), Edit: toolsOf(s.Agents, agenttools.Edit), Destinations: drafts,
	}
	for name, tool := range agenttools.Of(s.Agents...) {
		if tool.IsAlias() && !tool.ReadOnly {
			p.Namespaced = append(p.Namespaced, name)
		}
	}
	slices.Sort(p.Namespaced)
	for _, agent := range s.Agents {
		needs := needsOf(agent)
		p.Agents = append(p.Agents, string(agent))
		for name := range strings.FieldsSeq(needs.tools) {
			if !slices.Contains(p.Other, name) {
				p.Other = append(p.Other, name)
			}
		}
		for folder := range strings.FieldsSeq(needs.notes) {
			p.Notes, p.RelayExcepts = append(p.Notes, folder+"/**"), append(p.RelayExcepts, "**/"+folder+"/**")
		}
	}
	// The policy has placeholders of its own in double braces.
	t := template.New("").Delims("<%", "%>").Funcs(template.FuncMap{"list": flowList})
	return template.Must(t.Parse(agentPolicyTemplate)).Execute(b, p)
}

func toolsOf(agents []lang.CodingAgent, class agenttools.Class) []string {
	tools := agenttools.Of(agents...)
	maps.DeleteFunc(tools, func(_ string, t agenttools.Tool) bool { return t.Class != class })
	return slices.Sorted(maps.Keys(tools))
}

// flowList returns a YAML list for a key with the given indent. A long one goes on lines of its own.
func flowList(indent int, items []string) string {
	const short, width = 80, 120
	if text := yamltext.Strings(items); len(text) <= short {
		return text
	}
	newLine := "\n" + strings.Repeat(" ", indent)
	text, column := "[", width
	for _, item := range items {
		item = " " + yamltext.String(item) + ","
		if column+len(item) > width {
			text, column = text+newLine+" ", indent+1
		}
		text, column = text+item, column+len(item)
	}
	return text + newLine + "]"
}
