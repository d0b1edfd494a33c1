package lint

import (
	"fmt"
	"strings"

	"github.com/mcpfw/mcpfw/internal/floating"
	"github.com/mcpfw/mcpfw/lang"
)

func (c *checker) checkServers() {
	c.checkClientNames()
	for _, name := range c.serverNames {
		server := c.doc.Servers[name]
		c.checkServerSecrets(name, server)
		c.checkVariables(map[string]string{"url": server.URL, "dir": server.Dir, "ca_file": server.CAFile}, "servers", name)
		c.checkVariables(server.Headers, "servers", name, "headers")
		c.checkVariables(server.Env, "servers", name, "env")
		if server.Disabled {
			continue
		}
		c.checkHeaderClaims(name, server)
		c.checkOAuth(name, server)
		c.checkInheritEnv(name, server)
		if !server.Pinned {
			c.reportField([]string{"servers", name, "pinned"}, Finding{
				ID: unpinnedServer, Severity: lang.Warning,
				Message: fmt.Sprintf("server %q is not pinned: "+
					"it can add or reword tools unseen, and no schema checks its calls or your rules", name),
				Fix: fmt.Sprintf("remove `pinned: false`, and run `mcpfw pin --server %s`", name),
			})
		}
		if p, floats := floating.Find(server.Command); floats && server.Pinned {
			c.reportField([]string{"servers", name, "command"}, Finding{
				ID: floatingVersion, Severity: lang.Warning,
				Message: fmt.Sprintf("server %q runs whichever release of %s is the newest, "+
					"and the gateway hides each tool that the next one changes", name, excerpt(p.Given)),
				Fix: fmt.Sprintf("name the release that you have reviewed, as in %s, and run `mcpfw pin --server %s`",
					excerpt(p.Example), name),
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
	for _, definition := range pin.Definitions() {
		if where, problem := findSuspiciousText(definition, nil); problem != "" {
			message := fmt.Sprintf("the pinned definition of %s has %s, in %s", name, problem, strings.Join(where, "."))
			c.reportSuspicious(name, message, "servers", server, "tools", tool)
			break
		}
	}
	if pin.MayBeReadOnly {
		c.reportTool(name, Finding{
			ID: disputedPin, Severity: lang.Info, Place: c.sources.Find("servers", server, "tools", tool),
			Message: fmt.Sprintf("%s has a readOnlyHint for only some kinds of client, so `read_only` is in doubt", name),
			Fix:     "say which it is in the server's `read_only`",
		})
	}
}
