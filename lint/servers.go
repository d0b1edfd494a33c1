package lint

import (
	"fmt"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

// maxToolName is the longest tool name that model APIs accept.
const maxToolName = 64

func (c *checker) checkServers() {
	for _, name := range c.serverNames {
		server := c.doc.Servers[name]
		c.checkServerSecrets(name, server)
		c.checkVariables(map[string]string{"url": server.URL, "dir": server.Dir}, "servers", name)
		c.checkVariables(server.Headers, "servers", name, "headers")
		c.checkVariables(server.Env, "servers", name, "env")
		if server.Disabled {
			continue
		}
		c.checkHeaderClaims(name, server)
		c.checkOAuth(name, server)
		if !server.Pinned {
			c.reportField([]string{"servers", name, "pinned"}, Finding{
				ID: unpinnedServer, Severity: lang.Warning,
				Message: fmt.Sprintf("server %q is not pinned: "+
					"it can add or reword tools unseen, and no schema checks its calls or your rules", name),
				Fix: fmt.Sprintf("remove `pinned: false`, and run `mcpfw pin --server %s`", name),
			})
		}
		if problem := describeSuspiciousText(server.Instructions); problem != "" {
			message := fmt.Sprintf("the instructions of server %q have %s", name, problem)
			c.reportSuspicious(name+".*", message, "servers", name, "instructions")
		}
		for _, tool := range sortedKeys(server.Tools) {
			c.checkTool(name, tool, server.Tools[tool])
		}
	}
}

func (c *checker) checkTool(server, tool string, pin lang.Tool) {
	name := server + "." + tool
	c.checkSchema(server, tool, pin)
	if where, problem := findSuspiciousText(pin.Definition, nil); problem != "" {
		message := fmt.Sprintf("the pinned definition of %s has %s, in %s", name, problem, strings.Join(where, "."))
		c.reportSuspicious(name, message, "servers", server, "tools", tool)
	}
	if shown := server + "__" + tool; len(shown) > maxToolName {
		c.reportTool(name, Finding{
			ID: longToolName, Severity: lang.Warning, Place: c.sources.Find("servers", server),
			Message: fmt.Sprintf("clients see %s as %s, which has %d characters, "+
				"and model APIs refuse a name of more than %d", name, shown, len(shown), maxToolName),
			Fix: fmt.Sprintf("give the server a shorter name, "+
				"or let clients connect to /mcp/%s, where tools keep their own names", server),
		})
	}
}
