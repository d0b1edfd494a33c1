package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/tooldef"
)

// maxToolName is the longest name that all common clients keep whole. Model APIs take 64 characters, and the longest
// prefix that a client adds for the gateway's entry is mcp__mcpfw__.
const maxToolName = 64 - len("mcp__mcpfw__")

// checkClientNames finds the tools whose names clients refuse, shorten or cannot tell apart.
func (c *checker) checkClientNames() {
	servers := slices.DeleteFunc(slices.Clone(c.serverNames), func(name string) bool { return c.doc.Servers[name].Disabled })
	sanitized := map[string]string{} // the first tool that clients give each name
	for _, server := range servers {
		prefix := ""
		if len(servers) > 1 {
			prefix = server + "__"
		}
		var long, invalid []string
		for _, tool := range sortedKeys(c.doc.Servers[server].Tools) {
			name, shown := server+"."+tool, prefix+tool
			valid := strings.Map(validInName, shown)
			first, taken := sanitized[valid]
			taken = taken && c.reachesModel(first)
			if !taken {
				sanitized[valid] = name
			}
			if len(shown) <= maxToolName && valid == shown && !taken || !c.reachesModel(name) {
				continue
			}
			switch {
			case taken:
				c.reportCollision(name, fmt.Sprintf("clients call both %s and %s %s, so they drop or rename one",
					first, name, valid), "deny the one that you do not need, which leaves it out of the list")
			case valid != shown:
				invalid = append(invalid, tool)
			}
			if len(shown) > maxToolName {
				long = append(long, tool)
			}
		}
		c.reportLongNames(server, prefix, c.notWaived(longToolName, server, long))
		c.reportInvalidNames(server, prefix, c.notWaived(invalidToolName, server, invalid))
	}
}

// validInName replaces a character that model APIs refuse in a tool's name, as most clients do.
func validInName(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
		return r
	}
	return '_'
}

// reachesModel reports whether a pinned tool may be in the list that some caller's model gets.
func (c *checker) reachesModel(name string) bool {
	pin, _ := c.doc.Tool(name)
	return tooldef.VisibleTo(pin.Definition, tooldef.Model) &&
		slices.ContainsFunc(append(c.doc.Agents(), ""), func(caller string) bool {
			for r := range c.doc.Policies[c.doc.PolicyFor(caller)].AllRules() {
				if r.ReadsIdentity() && matchesAnyGlob(r.ToolGlobs(), name) {
					return true // The offer below is for nobody in particular.
				}
			}
			return c.engine.Offer(lang.Call{Tool: name, Caller: caller}).Verdict != lang.Deny
		})
}

func (c *checker) notWaived(id, server string, tools []string) []string {
	all := len(tools)
	tools = slices.DeleteFunc(tools, func(tool string) bool { return c.isWaived(id, server+"."+tool) })
	c.report.Waived += all - len(tools)
	return tools
}

func (c *checker) reportCollision(name, message, fix string) {
	server, _ := lang.SplitTool(name)
	c.reportTool(name, Finding{
		ID: toolNameCollision, Severity: lang.Warning, Place: c.sources.Find("servers", server), Message: message, Fix: fix,
	})
}

func (c *checker) reportLongNames(server, prefix string, tools []string) {
	if len(tools) == 0 {
		return
	}
	longest := slices.MaxFunc(tools, func(a, b string) int { return len(a) - len(b) })
	fix := "deny the tools that you do not need, which leaves them out of the list, " +
		"or give the gateway a shorter name in the client's settings"
	if room := maxToolName - len(longest) - len("__"); prefix != "" && room > 0 {
		fix = fmt.Sprintf("give the server a name of at most %d characters, "+
			"or let clients connect to /mcp/%s, where tools keep their own names", room, server)
	}
	c.add(Finding{
		ID: longToolName, Severity: lang.Warning, Place: c.sources.Find("servers", server), Fix: fix,
		Message: fmt.Sprintf("clients see %s.%s as %s, which has %d characters%s; "+
			"they add a prefix, and then shorten or refuse a name of more than %d",
			server, longest, prefix+longest, len(prefix+longest), andOthers(len(tools)-1), maxToolName),
	})
}

func (c *checker) reportInvalidNames(server, prefix string, tools []string) {
	if len(tools) == 0 {
		return
	}
	c.add(Finding{
		ID: invalidToolName, Severity: lang.Warning, Place: c.sources.Find("servers", server),
		Message: fmt.Sprintf("clients see %s.%s as %s%s, and model APIs take only letters, digits, _ and - in a name: "+
			"a client that does not replace the rest has every request refused",
			server, tools[0], prefix+tools[0], andOthers(len(tools)-1)),
		Fix: "deny the tools that you do not need, which leaves them out of the list; " +
			"if your clients replace such characters, waive this with `nolint` on a rule for the server",
	})
}

func andOthers(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more like it)", n)
}
