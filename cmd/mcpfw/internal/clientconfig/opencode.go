package clientconfig

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func readOpencode(f *file) []*entry {
	var user []string
	for _, name := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
		user = append(user, filepath.Join(xdgConfig("opencode"), name))
	}
	layers := f.withUserAndProject(user,
		"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
	var settings *jsonval.Value
	for _, l := range layers {
		settings = merge(settings, l.root)
	}
	entries := f.entries()
	f.mergeLayers(layers, entries)
	for _, e := range entries {
		if f.err != nil { // as past a limit
			break
		}
		e.command, e.env, e.cwd = e.list("command"), e.pairs("environment"), e.text("cwd")
		e.url, e.headers = e.text("url"), e.pairs("headers")
		e.readOAuth()
		e.readSwitches(&e.fields)
		e.readOpencodePermissions(settings)
		e.timeout = e.duration("timeout", time.Millisecond)
		e.keep("timeout")
		if e.value.Len() == 1 && e.value.Get("enabled") != nil {
			e.leftOut = "it only switches a server that is defined elsewhere"
		}
		e.finish()
	}
	f.compareLayers(layers, entries)
	return entries
}

// readOpencodePermissions reads the switches that hold for all agents. The gateway cannot tell which agent calls.
func (e *entry) readOpencodePermissions(settings *jsonval.Value) {
	switches := e.opencodeSwitches(settings)
	e.switches = append(e.switches, toolSwitches{"tools or permission", switches, true})
	for _, agent := range settings.Get("agent").Members() {
		own := e.opencodeSwitches(agent.Value)
		if slices.ContainsFunc(switches, func(s toolSwitch) bool { return !s.on }) &&
			slices.ContainsFunc(own, func(s toolSwitch) bool { return s.on }) {
			e.notef("the agent %s switches tools on that are off for the others. The policy denies them to all: "+
				"remove its guard to leave that to opencode", agent.Key)
		}
	}
}

// opencodeSwitches reads `tools`, and then `permission`, which replaces it. Their keys are globs of SERVER_TOOL.
func (e *entry) opencodeSwitches(settings *jsonval.Value) (switches []toolSwitch) {
	permission := settings.Get("permission")
	if permission.Kind() == jsonval.String {
		permission = jsonval.NewObject(jsonval.Field("*", permission))
	}
	for _, m := range merge(settings.Get("tools"), permission).Members() {
		action := cmp.Or(m.Value.Get("*"), m.Value) // for a server's tool, no other pattern of arguments matches
		if action.Kind() != jsonval.Object {
			globs := afterPrefix(m.Key, sanitize(e.name)+"_")
			if m.Key == e.name { // opencode's manual switches a whole server off like this
				globs = []string{"*"}
			}
			isOn := slices.Contains([]string{"true", "allow", "ask"}, action.Literal())
			// The names of opencode's own permissions, such as external_directory, are no server's.
			if !slices.Contains([]string{"external_directory", "doom_loop"}, m.Key) && (m.Key != e.name || !isOn) {
				switches = append(switches, switchesFor(globs, isOn)...)
			}
		}
	}
	return switches
}
