package starter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/corpus/destination"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lint/witness"
)

const (
	siteList  = "known-sites"
	siteGuard = "unknown-site"
)

const siteListText = `# Sites that an agent may fetch unasked. A URL can carry data out,
# so add none whose requests a stranger can see.
egress:
  ` + siteList + `: [
    github.com, raw.githubusercontent.com, docs.github.com, stackoverflow.com, "*.wikipedia.org", developer.mozilla.org,
    go.dev, pkg.go.dev, docs.python.org, pypi.org, nodejs.org, www.npmjs.com, www.typescriptlang.org, react.dev,
    doc.rust-lang.org, docs.rs, crates.io, docs.oracle.com, learn.microsoft.com, developer.apple.com,
    developer.android.com, en.cppreference.com, man7.org, git-scm.com, docs.docker.com, kubernetes.io,
    docs.aws.amazon.com, developer.hashicorp.com, www.postgresql.org, www.rfc-editor.org,
  ]

`

const trustText = `
    # Addresses and URLs that you type are trusted, in that session. Those that a page or a tool names are not.
    trust: [{prompt: true}]
`

// destinationDrafts are the parts of the policy that confine the tools' destinations.
type destinationDrafts struct {
	Sites  string // the top-level `egress`
	Trust  string // a member of the policy
	Rules  string // items of `rules`
	Guards string // items of `guards`
}

// draftDestinations guards the tools that the policy lets through, and drafts a narrow rule for those that it holds.
func (s *Starter) draftDestinations() (d destinationDrafts) {
	trust := len(s.Agents) > 0 // only a hook or the relay sees prompts
	var fetching []destination.Tools
	var held []destination.Permission
	for _, tool := range s.toolsWithDestinations() {
		args := tool.Arguments()
		if tool.ReadOnly || tool.BuiltIn.Name != "" {
			isCommand := func(a destination.Argument) bool { return a.Kind == destination.Command }
			fetching = destination.Group(fetching, tool.Name, slices.DeleteFunc(args, isCommand))
		} else {
			held = tool.AddPermission(held, trust)
		}
	}
	taken := destination.IDs{}
	for _, group := range fetching {
		group.Sites = siteList
		d.Guards += fmt.Sprintf("      - id: %s\n        %s\n        %s\n"+
			"        verdict: pending_approval\n        confirm: user\n"+
			"        reason: this site is not a known one, and a URL can carry data out\n\n",
			taken.Take(siteGuard), destination.ToolCondition(group.Names), group.Restriction(trust))
	}
	if fetching != nil {
		d.Sites = siteListText
	}
	d.Rules = permissionsText(held)
	if trust && (fetching != nil || slices.ContainsFunc(held, func(p destination.Permission) bool { return p.Ready })) {
		d.Trust = trustText
	} else if trust && held != nil {
		d.Trust = strings.Replace(trustText, "trust: ", "# trust: ", 1)
	}
	return d
}

// toolsWithDestinations lists the pinned tools, and the agents' tools that the policy lets through.
func (s *Starter) toolsWithDestinations() (tools []destination.Tool) {
	builtIn := agenttools.Of(s.Agents...)
	for _, name := range slices.Sorted(maps.Keys(builtIn)) {
		t := builtIn[name]
		isNeeded := func(agent lang.CodingAgent) bool { return slices.Contains(strings.Fields(needsOf(agent).tools), name) }
		if t.ReadOnly || t.Class == agenttools.Shell || slices.ContainsFunc(s.Agents, isNeeded) {
			tools = append(tools, destination.Tool{Name: name, Schema: witness.NewSchema(t.Schema()), BuiltIn: t})
		}
	}
	if s.Document == nil {
		return tools
	}
	for _, server := range slices.Sorted(maps.Keys(s.Document.Servers)) {
		for _, name := range slices.Sorted(maps.Keys(s.Document.Servers[server].Tools)) {
			tools = append(tools, destination.In(s.Document, server+"."+name))
		}
	}
	return tools
}

func permissionsText(permissions []destination.Permission) string {
	var ready, drafts strings.Builder
	taken := destination.IDs{}
	for _, p := range permissions {
		text := fmt.Sprintf("- id: %s\n  tool: %s\n  %s\n  verdict: allow\n",
			taken.Take(p.ID()), flowList(2, p.Globs()), strings.Join(p.Conditions, "\n  "))
		for line := range strings.Lines(text) {
			if p.Ready {
				ready.WriteString("      " + line)
			} else {
				drafts.WriteString("      # " + line)
			}
		}
	}
	var text string
	if ready.Len() > 0 {
		text = "      # A message passes if you have named its recipients and links. List your company's too.\n" +
			ready.String() + "\n"
	}
	if drafts.Len() > 0 {
		text += "      # These tools take a destination, and ask each time. To let them reach yours unasked, fill in and\n" +
			"      # uncomment their rule. With a wider one, an injected order could send data anywhere.\n" +
			drafts.String() + "\n"
	}
	return text
}
