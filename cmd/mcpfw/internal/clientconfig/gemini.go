package clientconfig

import (
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const geminiExtensionPath = "EXTENSION_PATH"

func geminiHome() string { return filepath.Join(underHome("GEMINI_CLI_HOME"), ".gemini") }

func readGemini(f *file) []*entry {
	layers := f.withUserAndProject([]string{filepath.Join(geminiHome(), "settings.json")}, ".gemini/settings.json")
	var toggles []layer // of `gemini mcp disable`
	if f.scope != unknownScope || f.plugin != "" {
		toggles = f.layers(filepath.Join(geminiHome(), "mcp-server-enablement.json"))
	}
	if f.root.GetPath("mcp", "serverCommand") != nil || f.root.Get("mcpServerCommand") != nil {
		f.notef("the server of mcp.serverCommand was left out: move it under mcpServers to import it")
	}
	entries := f.entries()
	for _, e := range entries {
		e.readUsualKeys()
		e.timeout = e.duration("timeout", time.Millisecond)
		for _, l := range layers {
			e.readGeminiSettings(l)
		}
		for _, l := range toggles {
			e.switchOffIf(f.settings(l, geminiID(e.name)).isFalse("enabled"), "%s", l.shown)
		}
		if kind := e.text("authProviderType"); kind != "" && kind != "dynamic_discovery" {
			e.unsafe = "Gemini CLI signs in to it with Google's credentials (authProviderType), which the gateway cannot do"
		}
		e.finish()
	}
	f.compareLayers(layers, entries)
	return entries
}

func geminiID(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// readGeminiSettings reads the lists that stand beside mcpServers, under their present and their earlier names. Those of
// every file apply.
func (e *entry) readGeminiSettings(l layer) {
	top, mcp := e.file.settings(l), e.file.settings(l, "mcp")
	isThis := func(name string) bool { return geminiID(name) == geminiID(e.name) }
	for _, allowed := range [][]string{mcp.list("allowed"), top.list("allowMCPServers")} {
		e.switchOffIf(allowed != nil && !slices.ContainsFunc(allowed, isThis), "mcp.allowed in %s", l.shown)
	}
	excluded := slices.Concat(mcp.list("excluded"), top.list("excludeMCPServers"))
	e.switchOffIf(slices.ContainsFunc(excluded, isThis), "mcp.excluded in %s", l.shown)

	// A name without the server's stays with the client, since it is usually that of a built-in tool.
	var globs []string
	for _, name := range slices.Concat(e.file.settings(l, "tools").list("exclude"), top.list("excludeTools")) {
		if !strings.Contains(name, "(") {
			globs = slices.Concat(globs, afterPrefix(name, "mcp_"+sanitize(e.name)+"_"), afterPrefix(name, e.name+"__"))
		}
	}
	e.switches = append(e.switches, toolSwitches{"tools.exclude", switchesFor(globs, false), true})
}
