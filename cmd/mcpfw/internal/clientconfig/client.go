package clientconfig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A client says how one program reads its file and starts its servers.
type client struct {
	name      string
	read      func(*file) []*entry
	syntax    syntax
	passesEnv envPassing
	stdioType string // the `type` that an entry must have
	// workspace is its reference to the project's folder, if it may start a project's servers elsewhere.
	workspace string
}

// envPassing says how much of its environment a client gives to a server.
type envPassing int

const (
	wholeEnv          envPassing = iota
	envWithoutSecrets            // it holds back what looks like a credential, unless the entry names it
	namedEnv                     // it gives a few basic variables, and those that the entry names
)

// The clients' names.
const (
	claudeCode = "Claude Code"
	codex      = "Codex"
	gemini     = "Gemini CLI"
	opencode   = "opencode"
	zed        = "Zed"
)

// detect finds out whose file it is, by its place or else by its keys, and under which keys it lists its servers. It
// reports whether there is such a list.
func (f *file) detect() bool {
	has := func(keys ...string) bool {
		if list := f.root.GetPath(keys...); list.Kind() == jsonval.Object && !isEntry(list) {
			f.section = keys
		}
		return f.section != nil
	}
	switch {
	case has("mcp_servers"):
		f.client = client{name: codex, read: readCodex, syntax: noReferences, passesEnv: namedEnv}
	case has("context_servers"):
		f.client = client{name: zed, read: readZed, syntax: noReferences}
	case has("mcpServers") || f.root.Get("projects").HasMember(hasServers):
		f.client, f.section = f.clientOfMCPServers(), []string{"mcpServers"}
	case has("mcp", "servers") || has("servers"):
		f.client = client{name: "VS Code", read: readCommon, stdioType: "stdio"}
	case !isGeminiList(f.root.Get("mcp")) && has("mcp"):
		f.client = client{name: opencode, read: readOpencode, syntax: opencodeReferences, stdioType: "local"}
	case f.root.HasMember(func(m jsonval.Member) bool { return isEntry(m.Value) }):
		f.client, f.plugin = client{name: claudeCode, read: readClaude}, claudePluginRoot
	default:
		return false
	}
	return true
}

// clientOfMCPServers tells apart the clients that list their servers under mcpServers.
func (f *file) clientOfMCPServers() client {
	name, folder, text := f.base(), f.folderName(), f.root.Get("mcpServers").String()
	uses := func(keys ...string) bool {
		return f.root.Get("mcpServers").HasMember(func(server jsonval.Member) bool {
			return server.Value.HasMember(func(m jsonval.Member) bool { return slices.Contains(keys, m.Key) })
		})
	}
	geminiCLI := client{name: gemini, read: readGemini, syntax: shellReferences, passesEnv: envWithoutSecrets}
	switch {
	case folder == ".claude-plugin" || strings.Contains(text, "${"+claudePluginRoot+"}"):
		f.plugin = claudePluginRoot
		return client{name: claudeCode, read: readClaude}
	case name == ".mcp.json" || name == ".claude.json" || f.root.Get("projects") != nil || folder == ".claude" ||
		f.root.Get("disabledMcpServers") != nil:
		return client{name: claudeCode, read: readClaude}
	case name == "gemini-extension.json":
		f.plugin = geminiExtensionPath
		return geminiCLI
	case name == "claude_desktop_config.json":
		return client{name: "Claude Desktop", read: readCommon, passesEnv: namedEnv}
	case name == "mcp-config.json":
		return client{name: "Copilot CLI", read: readCommon, syntax: shellReferences}
	case folder == ".cursor":
		return client{name: "Cursor", read: readCursor, workspace: "${workspaceFolder}"}
	case folder == ".gemini" || name == "settings.json" || isGeminiList(f.root.Get("mcp")) ||
		uses("httpUrl", "includeTools", "excludeTools", "trust"):
		return geminiCLI
	}
	return client{name: "the client", read: readCommon}
}

func hasServers(project jsonval.Member) bool { return project.Value.Get("mcpServers") != nil }

func isGeminiList(mcp *jsonval.Value) bool {
	return mcp.Get("allowed").Kind() == jsonval.Array || mcp.Get("excluded").Kind() == jsonval.Array
}

func isEntry(v *jsonval.Value) bool {
	command := v.Get("command").Kind()
	return command == jsonval.String || command == jsonval.Array ||
		v.Get("url").Kind() == jsonval.String && v.Get("type").Text() != "git"
}

// locate finds out from the file's place whether it is a project's, a user's or a plugin's.
func (f *file) locate() {
	dir, name, folder := filepath.Dir(f.path), f.base(), f.folderName()
	isOwnFolder := slices.Contains(strings.Fields(".claude .codex .cursor .gemini .opencode .roo .vscode .zed"), folder)
	switch {
	case f.plugin != "" && folder == ".claude-plugin":
		f.folder = filepath.Dir(dir)
	case f.plugin != "":
		f.folder = dir
	case f.isUserFile():
		f.scope = userScope
	case isOwnFolder:
		f.folder, f.scope = filepath.Dir(dir), projectScope
	case folder == "settings" && filepath.Base(filepath.Dir(dir)) == ".kiro":
		f.folder, f.scope = filepath.Dir(filepath.Dir(dir)), projectScope
	case name == ".mcp.json" || name == "opencode.json" || name == "opencode.jsonc":
		f.folder, f.scope = dir, projectScope
	default:
		f.folder = dir
	}
	f.folder = realPath(f.folder)
	if f.scope == projectScope && isHomeOrAbove(f.folder) {
		f.folder, f.scope = "", userScope
	}
}

// isUserFile knows the users' files that are not in a client's folder right under the home.
func (f *file) isUserFile() bool {
	dir := filepath.Dir(f.path)
	configDir, _ := os.UserConfigDir()
	return f.base() == ".claude.json" || f.root.Get("projects") != nil && f.client.name == claudeCode ||
		f.base() == "claude_desktop_config.json" || f.folderName() == ".copilot" ||
		slices.ContainsFunc([]string{codexHome(), geminiHome(), xdgConfig("zed"), xdgConfig("opencode"),
			filepath.Join(configDir, "Code", "User"), filepath.Join(configDir, "Zed")},
			func(own string) bool { return realPath(own) == realPath(dir) })
}

// underHome returns the folder that a variable names, or else the path under the home.
func underHome(variable string, path ...string) string {
	if dir := os.Getenv(variable); dir != "" {
		return dir
	}
	home, _ := os.UserHomeDir() // without one, the user has no files
	return filepath.Join(append([]string{home}, path...)...)
}

func xdgConfig(program string) string {
	return filepath.Join(underHome("XDG_CONFIG_HOME", ".config"), program)
}
