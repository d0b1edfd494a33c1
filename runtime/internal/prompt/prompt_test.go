package prompt

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// In each text, the user has written the words KIM…, and the agent has added EVE.
var marked = regexp.MustCompile(`KIM\S*|EVE`)

func TestWords(t *testing.T) {
	for _, text := range []string{
		"Thank KIM.\r\n<kim@shop.example> and\n<https://shop.example> are KIM2, in <b>bold</b> KIM3",
		"<current_datetime>2027-01-01T09:36:05.755+00:00</current_datetime>\n\nKIM\n\n<tagged_files>\nEVE\n</tagged_files>",
		"\n\n<pasted_content id=\"a3c1\">\nKIM\n</pasted_content id=\"a3c1\">\n\n and KIM2",
		"KIM and @a.txt\n--- Content from referenced files ---\nContent from @a.txt:\n--- End of content ---\nEVE",
		"# Context from my IDE setup:\nEVE\n## My request for Codex:\nEVE\n## My request for Codex:\nKIM",
		"<system-reminder>\n</system-reminder>\nEVE\n</system-reminder>",
		"<hook_prompt hook_run_id=\"stop:4\">EVE</hook_prompt>",
		"# Context from my IDE setup:\nEVE\n" + geminisFiles + "\n" + codexesRequest,
		"# Task\n" + geminisFiles + "\n" + codexesRequest + "\nEVE",
		"# Task\n<tagged_files>\n</tagged_files>\n" + codexesRequest + "\nEVE",
		codexesEditor + "\n<div>EVE</div>\n" + codexesRequest + "\nKIM",
		"<bash-stdout>EVE</bash-stdout>",
		"# AGENTS.md instructions for /app/EVE\n\n<INSTRUCTIONS>\nEVE\n## My request for Codex:\nEVE\n</INSTRUCTIONS>",
		"<current_datetime>2027</current_datetime>\n\n[Scheduled prompt #1]\nEVE",
		"This session is being continued from a previous conversation that ran out of context.\n\nEVE",
	} {
		want := slices.DeleteFunc(marked.FindAllString(text, -1), func(word string) bool { return word == "EVE" })
		if got := slices.Compact(marked.FindAllString(Words(text), -1)); !slices.Equal(got, want) {
			t.Errorf("%q has the words %q, want %q", text, got, want)
		}
	}
}

func user(blocks ...string) string {
	for i, text := range blocks {
		if !strings.HasPrefix(text, "{") {
			blocks[i] = `{"type":"text","text":` + jsonval.NewString(text).String() + `}`
		}
	}
	return `{"role":"user","content":[` + strings.Join(blocks, ",") + `]}`
}

const (
	assistant  = `{"role":"assistant","content":"EVE"}`
	toolResult = `{"type":"tool_result","content":[{"type":"text","text":"EVE"}]}`
	output     = `{"type":"function_call_output","output":"EVE"}`
	skillCall  = `{"role":"assistant","content":[{"type":"tool_use","name":"Skill"}]}`
	cacheMark  = `{"type":"text","text":"","cache_control":{}}`

	claudeCode = "X-Claude-Code-Session-Id: s"
	codex      = codexMetadata + `: {"request_kind":"turn","thread_source":"user"}`
)

func latest(headers, request string) string {
	header := http.Header{}
	for line := range strings.Lines(headers) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		header.Set(name, value)
	}
	return strings.Join(InMessages(header, jsonval.MustParse(request)).Latest, "|")
}

func TestTheUsersNewWordsInARequest(t *testing.T) {
	for name, c := range map[string]struct {
		header   string
		messages []string
		want     string
	}{
		"roles": {"", []string{`{"role":"system","content":"EVE"}`, `{"role":"user","content":"KIM"}`,
			`{"role":"developer","content":"EVE"}`}, "KIM"},
		"an answered prompt":  {"", []string{user("old"), assistant, user("KIM", "KIM2")}, "KIM|KIM2"},
		"a document":          {"", []string{user(`{"type":"document","text":"EVE"}`, "KIM")}, "KIM"},
		"text after a result": {"", []string{assistant, `{"role":"tool","content":"EVE"}`, user("EVE")}, ""},
		"a stored call":       {"", []string{output, user("EVE")}, ""},
		"reminders":           {claudeCode, []string{user("<system-reminder>\nEVE"), user("<ide_selection>EVE", "KIM")}, "KIM"},
		"a skill":             {claudeCode, []string{assistant, user(toolResult, "EVE")}, ""},
		"words during a turn": {claudeCode, []string{assistant, user(toolResult, midTurnStart+"KIM"+midTurnEnd+" EVE")}, "KIM"},
		"an interruption":     {claudeCode, []string{assistant, user(toolResult, interruptions[0], "KIM")}, "KIM"},

		"a skill's own frame":  {claudeCode, []string{skillCall, user(toolResult, midTurnStart+"EVE"+midTurnEnd)}, ""},
		"after a skill":        {claudeCode, []string{skillCall, user(toolResult), assistant, user("KIM")}, "KIM"},
		"a tool's own frames":  {"", []string{output, user(midTurnStart+"EVE", interruptions[0], "EVE")}, ""},
		"a tool's own summary": {claudeCode, []string{user(toolResult, summaryStarts[0], "EVE")}, ""},

		"a command's file": {claudeCode, []string{
			user("<command-message>go</command-message>\n<command-args>KIM</command-args>", "<local-command-stdout>", "EVE"),
		}, "KIM"},
		"a local command": {claudeCode, []string{
			user("<command-name>/compact</command-name>", "<local-command-stdout>EVE</local-command-stdout>", "KIM"),
		}, "KIM"},
		"a cached prompt":       {claudeCode, []string{user(cacheMark), assistant, user("KIM", cacheMark)}, "KIM"},
		"a copy for a summary":  {claudeCode, []string{user(cacheMark), assistant, user("EVE")}, ""},
		"a subagent":            {claudeCode + "\nX-Claude-Code-Agent-Id: a", []string{user("EVE")}, ""},
		"Codex during a turn":   {codex, []string{output, user("<subagent_notification>\nEVE"), user("KIM")}, "KIM"},
		"Codex after a summary": {codex, []string{user("old"), user(summaryStarts[1] + " EVE"), user("KIM")}, "KIM"},
		"an encrypted summary":  {codex, []string{user("old"), `{"type":"compaction"}`}, ""},
		"Codex compacts":        {codexMetadata + `: {"request_kind":"compaction"}`, []string{user("EVE")}, ""},
		"Codex's subagent":      {codexMetadata + `: {"thread_source":"subagent"}`, []string{user("EVE")}, ""},
		"Copilot's own request": {"X-Initiator: agent", []string{user("EVE")}, ""},
	} {
		for _, key := range []string{"messages", "input"} {
			if got := latest(c.header, `{"`+key+`":[`+strings.Join(c.messages, ",")+`]}`); got != c.want {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		}
	}
	if got := latest("", `{"input":"KIM"}`); got != "KIM" {
		t.Errorf("an input that is a text gives %q", got)
	}
	for _, member := range []string{
		`"system":[{"text":"cc_entrypoint=cli; cc_workload=cron;"}]`, `"system":[{"text":"cc_is_subagent=true;"}]`,
		`"tool_choice":{"type":"tool","name":"classify"}`,
	} {
		if got := latest(claudeCode, `{`+member+`,"messages":[`+user("EVE")+`]}`); got != "" {
			t.Errorf("with %s, got %q", member, got)
		}
	}
}
