package clientconfig

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
)

// toolSwitches is one setting that turns a server's tools off and on. The last switch that matches a tool decides.
type toolSwitches struct {
	setting  string
	switches []toolSwitch
	// sanitized says that the setting has _ for each character of a tool's name that a model's API refuses.
	sanitized bool
}

type toolSwitch struct {
	glob string
	on   bool
}

// ToolsOff are tools that the user has switched off: those that match a glob in Tools, and none in Except.
type ToolsOff struct {
	Tools, Except []string // without the server's name
	Setting       string   // the client's setting that says so
}

// includeTools switches off all but the named tools, unless names is nil.
func (e *entry) includeTools(setting string, names []string) {
	if names == nil || setting == "tools" && slices.Contains(names, "*") {
		return
	}
	switches := []toolSwitch{{glob: "*"}}
	for _, name := range names {
		name, _, _ = strings.Cut(name, "(") // Gemini CLI takes `name(anything)` for the name
		if strings.ContainsAny(name, "*?") {
			e.notef("%q in %s lets no tool through: the client takes it as a name, not as a pattern", name, setting)
		} else if name != "" {
			switches = append(switches, toolSwitch{glob: name, on: true})
		}
	}
	e.switches = append(e.switches, toolSwitches{setting: setting, switches: switches})
}

func (e *entry) excludeTools(setting string, globs []string) {
	e.switches = append(e.switches, toolSwitches{setting: setting, switches: switchesFor(globs, false)})
}

func switchesFor(globs []string, on bool) (switches []toolSwitch) {
	for _, glob := range globs {
		if glob != "" {
			switches = append(switches, toolSwitch{glob, on})
		}
	}
	return switches
}

// afterPrefix returns the globs that match what may follow prefix in a text that glob matches. Clients put a server's
// name before its tools', so a*_b is the tools *_b and b of the server with the prefix abc_.
func afterPrefix(glob, prefix string) (globs []string) {
	if !strings.ContainsAny(glob, "*?") {
		if tail, ok := strings.CutPrefix(glob, prefix); ok && tail != "" {
			return []string{tail}
		}
		return nil
	}
	glob = starRun().ReplaceAllString(glob, "*")
	// At least every other character is no star, and takes one of the prefix.
	for i := range min(len(glob), 2*len(prefix)+1) + 1 {
		head, tail := glob[:i], glob[i:]
		if strings.HasSuffix(head, "*") {
			tail = "*" + tail // the star may go on
		}
		if tail != "" && match.NewGlob(head).Match(prefix) && !slices.Contains(globs, tail) {
			globs = append(globs, tail)
		}
	}
	if slices.Contains(globs, "*") {
		return []string{"*"}
	}
	return globs
}

var (
	starRun       = lazyregexp.New(`\*\*+`)
	notInToolName = lazyregexp.New(`[^A-Za-z0-9_-]`)
	notInGlob     = lazyregexp.New(`[,|{}[\]\\$\pZ\pC]`)
)

// checkSwitches notes the names that a policy cannot state, as when a list has a regular expression.
func (e *entry) checkSwitches() {
	for _, setting := range e.switches {
		e.file.switchCount += len(setting.switches)
		if e.file.switchCount > maxSwitches {
			e.failf("the servers have more than %d switches for tools, which is the limit", maxSwitches)
			return
		}
		for _, sw := range setting.switches {
			if notInGlob().MatchString(sw.glob) {
				e.notef("%q in %s is no plain name or glob: check the policy's guard for it", sw.glob, setting.setting)
			}
		}
	}
}

func sanitize(name string) string { return notInToolName().ReplaceAllString(name, "_") }

// ToolsOff returns what the user has switched off. It takes the names of the server's tools, to find those that the
// client spells differently.
func (s *Server) ToolsOff(tools []string) (list []ToolsOff) {
	for _, setting := range s.switches {
		var own []ToolsOff
		for _, sw := range setting.switches {
			globs := []string{sw.glob}
			for _, tool := range tools {
				if g := match.NewGlob(sw.glob); setting.sanitized && g.Match(sanitize(tool)) && !g.Match(tool) {
					globs = append(globs, tool)
				}
			}
			// In doubt, more stays off.
			if sw.on {
				globs = slices.DeleteFunc(globs, notInGlob().MatchString)
			}
			for i := range globs {
				globs[i] = notInGlob().ReplaceAllString(globs[i], "?")
			}
			if sw.glob == "*" {
				own = nil
			}
			switch last := len(own) - 1; {
			case sw.on:
				for i := range own {
					own[i].Except = append(own[i].Except, globs...)
				}
			case last >= 0 && own[last].Except == nil:
				own[last].Tools = append(own[last].Tools, globs...)
			default:
				own = append(own, ToolsOff{Tools: globs, Setting: setting.setting})
			}
		}
		list = append(list, own...)
	}
	return list
}

// Has reports whether a tool is among them.
func (t ToolsOff) Has(tool string) bool {
	return matchesAny(t.Tools, tool) && !matchesAny(t.Except, tool)
}
