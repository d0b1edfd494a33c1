package agenthooks

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// stopEvent finds the name of the event at the end of a turn, with a list of handlers that is not empty.
var stopEvent = lazyregexp.New(`(?i)"(?:AfterAgent|agentStop|Stop)"\s*:\s*\[\s*[^\s\]]`)

// HasStopHook reports whether the settings of Gemini CLI or Copilot CLI may have a hook that runs at the end of a turn.
// These two agents report such a hook's reason just like a prompt of the user's. A file that cannot be read may have one.
func (m Machine) HasStopHook(agent lang.CodingAgent) bool {
	var paths []string
	add := func(dir string, patterns ...string) {
		for _, pattern := range patterns {
			names, _ := fs.Glob(os.DirFS(dir), pattern) // It fails only for a bad pattern.
			for _, name := range names {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	switch agent {
	case lang.Gemini:
		add(m.geminiHome(), "settings.json", "extensions/*/hooks/hooks.json")
		add(m.WorkDir, ".gemini/settings.json")
	case lang.Copilot:
		add(m.copilotHome(), "settings.json", "config.json", "hooks/*.json",
			"installed-plugins/*/*/hooks.json", "installed-plugins/*/*/hooks/hooks.json")
		for _, dir := range []string{m.WorkDir, m.Project} {
			add(dir, ".github/hooks/*.json", ".github/copilot/settings*.json", ".claude/settings*.json")
		}
	default:
		return false
	}
	add(filepath.Dir(m.agent(agent).files[Managed]), "*.json")
	return slices.ContainsFunc(paths, func(path string) bool {
		f, err := readFile(path)
		return err != nil || stopEvent().Match(f.text)
	})
}
