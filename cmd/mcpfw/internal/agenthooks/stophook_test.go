//go:build unix

package agenthooks

import (
	"testing"

	"github.com/mcpfw/mcpfw/lang"
)

func TestHasStopHook(t *testing.T) {
	const geminis, copilots = `{"hooks": {"AfterAgent": [{}]}}`, "{\"hooks\": {\"agentStop\": [\r\n{}]}}"
	for _, c := range []struct {
		file, text string
		agent      lang.CodingAgent // the only one that has a stop hook
	}{
		{".gemini/settings.json", geminis, lang.Gemini},
		{"app/.gemini/settings.json", geminis, lang.Gemini},
		{".gemini/extensions/a/hooks/hooks.json", geminis, lang.Gemini},
		{".gemini/settings.json", "\xff", lang.Gemini},
		{".gemini/settings.json", `{"hooks": {"AfterAgent": [ ], "BeforeAgent": [{}]}}`, ""},
		{".copilot/hooks/a.json", copilots, lang.Copilot},
		{"app/.github/hooks/a.json", copilots, lang.Copilot},
		{"app/.claude/settings.local.json", `{"hooks": {"Stop": [{}]}}`, lang.Copilot},
	} {
		m := newMachine(t, map[string]string{c.file: c.text})
		for _, agent := range lang.CodingAgents() {
			if got := m.HasStopHook(agent); got != (agent == c.agent) {
				t.Errorf("%s with %q in %s: got %v", agent, c.text, c.file, got)
			}
		}
	}
}
