package clientconfig

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

const claudePluginRoot = "CLAUDE_PLUGIN_ROOT"

// readClaude reads a file of Claude Code, which has three scopes. From the strongest, they are: local, under `projects`
// in ~/.claude.json; project, in .mcp.json; and user, at the top of ~/.claude.json.
func readClaude(f *file) []*entry {
	user := f.layer
	if f.scope != userScope || f.base() == ".mcp.json" {
		user = layer{}
		for _, l := range f.layers(filepath.Join(underHome("CLAUDE_CONFIG_DIR"), ".claude.json")) {
			user = l
		}
	}
	project := claudeProject(user.root.Get("projects"), f.startFolder())
	entries := f.entries()
	if user.path == f.path {
		entries = f.withLocalScope(entries, project)
	}
	settings := []*fields{f.settings(user, "projects", project), f.settings(user)}
	if f.plugin == "" {
		settings = append(settings, f.claudeSettings()...)
	}
	if f.plugin == "" && user.path != f.path {
		settings = append(settings, f.settings(f.layer))
	}
	for _, e := range entries {
		if f.err != nil { // as past a limit
			break
		}
		e.readUsualKeys()
		e.timeout = e.duration("timeout", time.Millisecond)
		for _, s := range settings {
			e.readClaudeSettings(s)
		}
		e.finish()
	}
	if f.plugin == "" {
		f.compareLayers(f.claudeLayers(user, project, settings), entries)
	}
	return entries
}

// claudeProject returns the key under `projects` that applies in a folder, or "". Claude Code goes by the root of the
// repository, which its worktrees share.
func claudeProject(projects *jsonval.Value, start string) string {
	folders := projectFolders(start)
	if len(folders) > 0 && isRepository(folders[len(folders)-1]) {
		root := folders[len(folders)-1]
		folders = append([]string{mainWorktree(root), root}, folders...)
	}
	keys := map[string]string{}
	for _, m := range projects.Members() {
		// Of several names for one folder, the client uses the one without links.
		if real := realPath(m.Key); filepath.IsAbs(m.Key) && (keys[real] == "" || real == m.Key) {
			keys[real] = m.Key
		}
	}
	for _, folder := range append(folders, start) {
		if key := keys[folder]; key != "" {
			return key
		}
	}
	return ""
}

// withLocalScope adds the project's servers to the user's, in place of any with the same name.
func (f *file) withLocalScope(entries []*entry, project string) []*entry {
	f.noteOtherProjects(project)
	section := []string{"projects", project, "mcpServers"}
	if err := (layer{shown: f.shown, root: f.root.GetPath("projects", project)}).checkSize(); err != nil {
		f.err = cmp.Or(f.err, err)
		return nil
	}
	var local []*entry
	for _, m := range f.root.GetPath(section...).Members() {
		e := f.newEntry(m.Key, m.Value, section)
		e.folder = realPath(project)
		local = append(local, e)
	}
	return f.withinLimits(append(slices.DeleteFunc(entries, func(e *entry) bool {
		isReplaced := slices.ContainsFunc(local, func(l *entry) bool { return l.name == e.name })
		if isReplaced {
			f.notef("%s is this project's server, which wins over the user's. The user's was left out, and other "+
				"projects still reach it directly", e.name)
		}
		return isReplaced
	}), local...))
}

func (f *file) noteOtherProjects(project string) {
	count := 0
	for _, p := range f.root.Get("projects").Members() {
		servers := p.Value.Get("mcpServers").MemberList()
		if p.Key == project || len(servers) == 0 {
			continue
		}
		count++
		if count > maxNotes {
			f.notef("the servers of yet more projects were left out")
			return
		}
		var names []string
		for _, m := range servers {
			names = append(names, m.Key)
		}
		f.notef("the servers of the project %s were left out (%s): run init from that folder to import them",
			p.Key, strings.Join(names, ", "))
	}
}

// claudeLayers returns the three scopes, the weakest first. The client ignores a server of .mcp.json that the user has
// rejected, so that one takes no other's place.
func (f *file) claudeLayers(user layer, project string, settings []*fields) []layer {
	layers := []layer{user}
	for _, l := range f.withUserAndProject(nil, ".mcp.json") {
		for _, s := range settings {
			for _, name := range s.list("disabledMcpjsonServers") {
				l.root = l.root.WithPath(nil, "mcpServers", name)
			}
		}
		if l.path != user.path {
			layers = append(layers, l)
		}
	}
	if user.path != f.path {
		layers = append(layers, layer{shown: "the local scope of " + user.shown, root: user.root.GetPath("projects", project)})
	}
	return layers
}

// claudeSettings returns the managed, the user's and the project's settings.
func (f *file) claudeSettings() (settings []*fields) {
	managed := map[string]string{
		"linux": "/etc/claude-code", "darwin": "/Library/Application Support/ClaudeCode",
		"windows": `C:\Program Files\ClaudeCode`,
	}[runtime.GOOS]
	paths := []string{
		filepath.Join(managed, "managed-settings.json"),
		filepath.Join(underHome("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"),
	}
	for _, l := range f.withUserAndProject(paths, ".claude/settings.json", ".claude/settings.local.json") {
		settings = append(settings, f.settings(l))
	}
	return settings
}

func (e *entry) readClaudeSettings(s *fields) {
	isThis := func(name string) bool {
		if e.file.plugin != "" { // as plugin:PLUGIN:SERVER
			return name == "plugin:"+e.file.claudePluginName()+":"+e.name
		}
		return name == e.name
	}
	e.switchOffIf(slices.ContainsFunc(s.list("disabledMcpServers"), isThis), "disabledMcpServers in %s", s.place)
	if e.file.plugin != "" {
		return
	}
	e.switchOffIf(e.file.base() == ".mcp.json" && slices.Contains(s.list("disabledMcpjsonServers"), e.name),
		"disabledMcpjsonServers in %s", s.place)
	// These lists may name a command or an address, and so would no longer know the server behind the gateway.
	denied, allowed := s.typed("deniedMcpServers", jsonval.Array), s.typed("allowedMcpServers", jsonval.Array)
	e.switchOffIf(slices.ContainsFunc(denied.Elems(), e.fitsClaudeRule), "deniedMcpServers in %s", s.place)
	isAllowed := allowed == nil || slices.ContainsFunc(allowed.Elems(), e.fitsClaudeRule)
	e.switchOffIf(!isAllowed, "allowedMcpServers in %s", s.place)
	if isAllowed && allowed.HasChild(func(rule jsonval.Member) bool { return rule.Value.Get("serverName") == nil }) {
		e.notef("allowedMcpServers in %s goes by commands or addresses, so add the new entry's command there", s.place)
	}

	var globs []string
	server := "mcp__" + sanitize(e.name)
	for _, rule := range s.object("permissions").typed("deny", jsonval.Array).Elems() {
		if rule.Text() == server {
			globs = append(globs, "*")
		} else if !strings.Contains(rule.Text(), "(") {
			globs = append(globs, afterPrefix(rule.Text(), server+"__")...)
		}
	}
	e.switches = append(e.switches, toolSwitches{"permissions.deny", switchesFor(globs, false), true})
}

func (e *entry) fitsClaudeRule(rule *jsonval.Value) bool {
	return rule.Get("serverName").Text() == e.name ||
		e.url != "" && match.NewGlob(rule.Get("serverUrl").Text()).Match(e.url) ||
		e.command != nil && slices.EqualFunc(rule.Get("serverCommand").Elems(), e.command,
			func(v *jsonval.Value, word string) bool { return v.Text() == word })
}

func (f *file) claudePluginName() string {
	for _, l := range f.layers(filepath.Join(f.folder, ".claude-plugin", "plugin.json")) {
		return l.root.Get("name").Text()
	}
	return filepath.Base(f.folder)
}
