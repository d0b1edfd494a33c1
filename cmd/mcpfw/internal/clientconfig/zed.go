package clientconfig

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func readZed(f *file) []*entry {
	layers := f.withUserAndProject([]string{filepath.Join(xdgConfig("zed"), "settings.json")}, ".zed/settings.json")
	var agent *jsonval.Value
	for _, l := range layers {
		agent = merge(merge(agent, l.root.Get("assistant")), l.root.Get("agent")) // `assistant` is its earlier name
	}
	entries := f.entries()
	for _, e := range entries {
		if e.value.Get("command").Kind() == jsonval.Object { // the earlier shape
			e.readCommand(e.object("command"), "path")
		} else {
			e.readCommand(&e.fields, "command")
		}
		e.url, e.headers = e.text("url"), e.pairs("headers")
		e.readOAuth()
		e.readSwitches(&e.fields)
		for _, l := range layers { // Zed's panel switches a project's server off in the user's file
			other := f.settings(l, "context_servers", e.name)
			isSame := !other.value.HasMember(func(m jsonval.Member) bool {
				return saysWhichServer(m) && m.Value.Compact().String() != e.value.Get(m.Key).Compact().String()
			})
			e.switchOffIf(isSame && other.isFalse("enabled"), `"enabled" in %s`, l.shown)
		}
		e.readZedProfile(agent)
		e.readZedPermissions(agent.Get("tool_permissions"))
		e.timeout = e.duration("timeout", time.Second)
		e.keep("timeout", "remote", "source") // some releases need `source`
		if e.text("source") == "extension" || e.command == nil && e.url == "" {
			e.leftOut = "an extension of Zed starts it, and the file does not say how. To protect it, give it a command"
		}
		e.finish()
	}
	f.compareLayers(layers, entries)
	return entries
}

// readZedProfile reads the default profile. The gateway cannot tell which profile a call is made in.
func (e *entry) readZedProfile(agent *jsonval.Value) {
	name := cmp.Or(agent.Get("default_profile").Text(), "write")
	profile := &fields{value: agent.GetPath("profiles", name), file: e.file, place: e.file.shown + ": profile " + name}
	// Of the built-in profiles, only `write` has the servers' tools.
	allOn := profile.isTrue("enable_all_context_servers") || name == "write" && !profile.isFalse("enable_all_context_servers")
	switches := []toolSwitch{{"*", allOn}}
	for _, tool := range profile.object("context_servers").object(e.name).pairs("tools") {
		switches = append(switches, toolSwitch{tool.name, tool.value == "true"})
	}
	e.switches = append(e.switches, toolSwitches{setting: "the profile " + name, switches: switches})
	for _, other := range agent.Get("profiles").Members() {
		if other.Key != name && (other.Value.GetPath("context_servers", e.name) != nil ||
			!allOn && other.Value.Get("enable_all_context_servers").True()) {
			e.notef("the policy has the tools of the default profile, %s. The profile %s can still switch more off, "+
				"but none on", name, other.Key)
		}
	}
}

func (e *entry) readZedPermissions(permissions *jsonval.Value) {
	switches := []toolSwitch{{"*", permissions.Get("default").Text() != "deny"}}
	for _, m := range permissions.Get("tools").Members() {
		tool, isOwn := strings.CutPrefix(m.Key, "mcp:"+e.name+":")
		if verdict := m.Value.Get("default").Text(); isOwn && verdict != "" {
			switches = append(switches, toolSwitch{tool, verdict != "deny"})
		}
	}
	e.switches = append(e.switches, toolSwitches{setting: "tool_permissions", switches: switches})
}
