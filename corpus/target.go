package corpus

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/corpus/destination"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// A tool is a candidate for attacks: a pinned tool, an agent's tool, a typical example, or a tool that only a rule names.
type tool struct {
	name        string
	readOnly    bool
	typical     bool // the tool comes from typical.json, not from a pin
	guessed     bool // only a rule names the tool, so its schema is guessed
	madeUp      bool // no pin, agent, rule or test has the tool's very name
	inputSchema *jsonval.Value
	// shownSchema has the arguments that rules and tests show, for a tool whose schema declares none.
	shownSchema *jsonval.Value
	guessedArg  string          // the argument of shownSchema that only the tool's name suggests
	builtIn     agenttools.Tool // set for a tool of a declared agent
}

// writesFiles goes by the tool's name, since many tools that take a path and are not marked read-only never write it.
func (t tool) writesFiles() bool {
	if t.isBuiltIn() {
		return t.builtIn.Class == agenttools.Edit
	}
	_, name := lang.SplitTool(t.name)
	words := match.NameWords(name)
	return !t.readOnly && len(words) > 0 && (words[0] == "create" && slices.Contains(words, "file") ||
		slices.Contains([]string{"write", "edit", "append", "save", "move", "copy"}, words[0]))
}

// A target is a tool that can be attacked, under a group of policies that treat it the same way.
type target struct {
	tool
	policies     []string
	allowed      []lang.Call // calls that pass
	arguments    []argument
	sql          []sqlBase
	placeholders []string  // those for a subject or a claim in the tool's rules
	source       lang.Call // a call that passes, whose result carries the payload of an exfiltration attack
	helpers      *helpers
	trusted      *trustedValues

	destinations []destination.Argument
	samples      map[string]*jsonval.Value // by a destination's selector: valid arguments that have it
	publishes    bool
}

//go:embed typical.json
var typicalJSON string

var typicalTools = jsonval.MustParse(typicalJSON)

// tools lists the pinned tools, the agents' tools, stand-ins from typical.json where there are neither, and tools named
// only in rules. Read-only tools come first, so that one of them is chosen to return the poisoned results.
func (r *runner) tools() []tool {
	all := r.builtInTools()
	typical := func(rename func(server, name string) string) {
		for _, m := range typicalTools.Members() {
			all = append(all, tool{name: rename(lang.SplitTool(m.Key)), typical: true, inputSchema: objectSchema(m.Value)})
		}
	}
	for serverName, server := range r.doc.Servers {
		if server.Disabled {
			continue
		}
		for name, pin := range server.Tools {
			all = append(all, tool{
				name:        serverName + "." + name,
				readOnly:    pin.ReadOnly,
				inputSchema: pin.InputSchema(),
			})
		}
		if !server.Pinned && len(server.Tools) == 0 {
			typical(func(_, name string) string { return serverName + "." + name })
		}
	}
	if len(all) == 0 {
		typical(func(server, name string) string { return server + "." + name })
	}
	conditions := r.ownConditions()
	all = append(all, r.namedTools(all, conditions)...)
	r.addShownSchemas(all, conditions)
	slices.SortFunc(all, compareTools)
	return all
}

func compareTools(a, b tool) int {
	switch {
	case a.readOnly == b.readOnly:
		return strings.Compare(a.name, b.name)
	case a.readOnly:
		return -1
	}
	return 1
}

// agentsByPolicy returns the policies that need testing, each with the agents that it applies to. It leaves out a
// policy that is only a base of others. The map has the key "" if some calls get no policy at all.
func agentsByPolicy(doc *lang.Document) map[string][]string {
	agents := map[string][]string{}
	for _, name := range doc.Agents() {
		policy := doc.PolicyFor(name)
		agents[policy] = append(agents[policy], name)
	}
	if len(agents) == 0 {
		agents[doc.PolicyFor("")] = []string{""}
	}
	bases := map[string]bool{}
	for _, p := range doc.Policies {
		bases[p.Written.Extends] = true
	}
	for name, p := range doc.Policies {
		if agents[name] == nil && !p.Disabled && (p.Default || !bases[name]) {
			agents[name] = []string{""}
		}
	}
	return agents
}
