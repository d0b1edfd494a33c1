package hook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// An agentsEvents has an agent's payloads about a prompt, and about a call of the server crm's tool.
type agentsEvents struct {
	agent lang.CodingAgent
	// The formats take JSON: a prompt; a tool's name without quotes, its arguments and, after it, the text of its result.
	prompt, before, after string
	frame                 string // of that text
}

const (
	commonCall = `"session_id":"s","cwd":"/app","tool_use_id":"1","tool_name":"mcp__crm__%s","tool_input":%s`
	geminiCall = `"session_id":"s","cwd":"/app","tool_name":"x",` +
		`"mcp_context":{"server_name":"crm","tool_name":"%s"},"tool_input":%s`
	copilotCall = `"sessionId":"s","timestamp":1,"cwd":"/app","toolName":"crm-%s","toolArgs":%s`
	cursorCall  = `"cursor_version":"3","conversation_id":"s","tool_use_id":"1","mcp_server_name":"crm",` +
		`"tool_name":"MCP:%s","tool_input":%s`
)

var eventsOfAgents = []agentsEvents{
	{
		lang.ClaudeCode, `{"session_id":"s","hook_event_name":"UserPromptSubmit","prompt":%s}`,
		`{"hook_event_name":"PreToolUse",` + commonCall + `}`,
		`{"hook_event_name":"PostToolUse",` + commonCall + `,"tool_response":[{"type":"text","text":%s}]}`, "%s",
	},
	{
		lang.Codex, `{"session_id":"s","hook_event_name":"UserPromptSubmit","prompt":%s}`,
		`{"hook_event_name":"PreToolUse",` + commonCall + `}`,
		`{"hook_event_name":"PostToolUse",` + commonCall + `,"tool_response":{"content":[{"type":"text","text":%s}]}}`, "%s",
	},
	{
		lang.Gemini, `{"session_id":"s","hook_event_name":"BeforeAgent","prompt":%s}`,
		`{"hook_event_name":"BeforeTool",` + geminiCall + `}`,
		`{"hook_event_name":"AfterTool",` + geminiCall + `,"tool_response":{"llmContent":[{"text":%s}]}}`,
		"<untrusted_context>\n%s\n</untrusted_context>",
	},
	{
		lang.Copilot, `{"sessionId":"s","timestamp":1,"prompt":%s}`, `{` + copilotCall + `}`,
		`{` + copilotCall + `,"toolResult":{"resultType":"success","textResultForLlm":%s}}`, "%s",
	},
	{
		lang.Cursor, `{"cursor_version":"3","conversation_id":"s","hook_event_name":"beforeSubmitPrompt","prompt":%s}`,
		`{"hook_event_name":"preToolUse",` + cursorCall + `}`,
		`{"hook_event_name":"postToolUse",` + cursorCall + `,"tool_output":{"content":[{"type":"text","text":%s}]}}`, "%s",
	},
}

func quote(text string) string { return jsonval.NewString(text).String() }

func (a agentsEvents) result(tool, args, text string) string {
	return fmt.Sprintf(a.after, tool, args, quote(fmt.Sprintf(a.frame, text)))
}

const crmServer = "servers: {crm: {url: 'https://crm.corp.example/mcp', pinned: false}}\n"

const hidePolicy = crmServer + `policies:
  p: {default_verdict: allow, output: {hide: [{tool: [crm.get, Bash, Read], fields: [$..dob, $..type, $..numLines]}]}}`

func TestEachAgentGetsAResultWithoutItsHiddenFields(t *testing.T) {
	r := newRig(t, t.TempDir(), load(t, hidePolicy))
	for _, a := range eventsOfAgents {
		got := r.want(a.agent, a.result("get", "{}", `{"name":"Ann","dob":1990}`), "…Ann…[redacted:field]…") +
			r.want(a.agent, a.result("get", "{}", "Ann, born 1990"), "…withheld (not_json: …")
		if strings.Contains(got, "1990") {
			t.Errorf("%s gets %s", a.agent, got)
		}
		if got := r.send(a.agent, a.result("get", "{}", `{"name":"Ann"}`)); got != "" && got != "{}" {
			t.Errorf("%s gets %s for a result without the field", a.agent, got)
		}
	}
}

func TestHidingInClaudeCodesOwnTools(t *testing.T) {
	r := newRig(t, t.TempDir(), load(t, hidePolicy))
	r.want(lang.ClaudeCode, after("1", "ls", "Ann, born 1990"), "…not_json…")
	read := `,"tool_response":{"type":"text","file":{"content":"{\"dob\":1}","numLines":1}}`
	r.want(lang.ClaudeCode, claude("PostToolUse", toolUse("2", "Read", "")+read),
		`…{"type":"text","file":{"content":"{\"dob\":\"[redacted:field]\"}","numLines":1}}…`)

	// Neither an error nor what the model is shown of it has to be JSON. An error with the field cannot be replaced.
	r.want(lang.ClaudeCode, claude("PostToolUseFailure", toolUse("3", "Bash", "")+`,"error":"not found"`), passes)
	r.want(lang.ClaudeCode, claude("PostToolBatch", `"tool_calls":[{"tool_name":"Bash","tool_response":"no"}]`), passes)
	r.want(lang.ClaudeCode, claude("PostToolUseFailure", toolUse("4", "Bash", "")+`,"error":"bad {\"dob\":1}"`),
		`…hidden:$..dob…"continue":false…`)
}
