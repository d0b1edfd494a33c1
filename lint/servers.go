package lint

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// maxToolName is the longest name that the model APIs take for a tool.
const maxToolName = 64

func (c *checker) checkServers() {
	for _, name := range sorted(c.doc.Servers) {
		server := c.doc.Servers[name]
		c.checkServerSecrets(name, server)
		c.checkVariables(map[string]string{"url": server.URL, "dir": server.Dir}, "servers", name)
		c.checkVariables(server.Headers, "servers", name, "headers")
		c.checkVariables(server.Env, "servers", name, "env")
		if server.Disabled {
			continue
		}
		if !server.Pinned && !c.waived(unpinnedServer, name+".*") {
			c.add(Finding{
				ID: unpinnedServer, Severity: lang.Warning, Place: c.sources.Find("servers", name, "pinned"),
				Message: fmt.Sprintf("server %q is not pinned: it can add or reword tools unseen, and no schema checks its calls or your rules", name),
				Fix:     fmt.Sprintf("remove `pinned: false`, and run `mcpfw pin --server %s`", name),
			})
		}
		if what := suspicious(server.Instructions); what != "" && !c.waived(suspiciousDescription, name+".*") {
			c.reportSuspicious(fmt.Sprintf("the instructions of server %q have %s", name, what), "servers", name, "instructions")
		}
		for _, tool := range sorted(server.Tools) {
			c.checkTool(name, tool, server.Tools[tool])
		}
	}
}

func (c *checker) checkTool(server, tool string, pin lang.Tool) {
	name := server + "." + tool
	if where, what := suspiciousIn(pin.Definition, nil); what != "" && !c.waived(suspiciousDescription, name) {
		c.reportSuspicious(fmt.Sprintf("the pinned definition of %s has %s, in %s", name, what, strings.Join(where, ".")), "servers", server, "tools", tool)
	}
	if shown := server + "__" + tool; len(shown) > maxToolName && !c.waived(longToolName, name) {
		c.add(Finding{
			ID: longToolName, Severity: lang.Warning, Place: c.sources.Find("servers", server),
			Message: fmt.Sprintf("clients see %s as %s, which has %d characters, and model APIs refuse a name of more than %d", name, shown, len(shown), maxToolName),
			Fix:     fmt.Sprintf("give the server a shorter name, or let clients connect to /mcp/%s, where tools keep their own names", server),
		})
	}
}

func (c *checker) reportSuspicious(message string, field ...string) {
	c.add(Finding{
		ID: suspiciousDescription, Severity: lang.Warning, Message: message, Place: c.sources.Find(field...),
		Fix: "read it in mcpfw.lock.json, as the model will; deny the tool or drop the server, or waive this on a rule that names the tool",
	})
}

func suspiciousIn(v *jsonval.Value, path []string) (where []string, what string) {
	if what := suspicious(v.Text()); what != "" {
		return path, what
	}
	for i, m := range v.Children() {
		key := m.Key
		if v.Kind() == jsonval.Array {
			key = strconv.Itoa(i)
		}
		if what := suspicious(m.Key); what != "" {
			return at(path, "a key"), what
		}
		if where, what := suspiciousIn(m.Value, at(path, key)); what != "" {
			return where, what
		}
	}
	return nil, ""
}

// suspicious says what in a text could steer a model behind a reader's back, or "".
func suspicious(text string) string {
	var previous rune
	for _, r := range text {
		// Emoji and some scripts are written with a selector or a joiner after a visible character.
		joins := (r == '\ufe0f' || r == '\ufe0e' || r == '\u200d' || r == '\u200c') && previous > unicode.MaxLatin1 && (!plain.Invisible(previous) || previous == '\ufe0f' && r == '\u200d')
		if plain.Invisible(r) && !joins && !strings.ContainsRune("\n\r\t", r) {
			return fmt.Sprintf("an invisible character (%U)", r)
		}
		previous = r
	}
	if spans := detect.Find(text, detect.Injection); len(spans) > 0 {
		return fmt.Sprintf("wording that addresses the model (%q)", quotable(text[spans[0].Start:spans[0].End]))
	}
	return ""
}

// checkRest checks the costs, skills and providers.
func (c *checker) checkRest() {
	for i, cost := range c.doc.Costs {
		c.checkGlobs("", cost.Tool, "costs", strconv.Itoa(i), "tool")
	}
	for _, name := range sorted(c.doc.Providers) {
		c.checkSecret("", c.doc.Providers[name].URL, "providers", name, "url")
		c.checkSecrets(c.doc.Providers[name].Headers, "providers", name, "headers")
		c.checkVariables(c.doc.Providers[name].Headers, "providers", name, "headers")
	}
	for _, name := range sorted(c.doc.Skills) {
		skill := c.doc.Skills[name]
		for i, glob := range skill.Tools {
			if strings.Contains(glob, ".") { // the others may be an agent's own tools
				c.checkGlobs("", skill.Tools[i:i+1], "skills", name, "tools", strconv.Itoa(i))
			}
		}
		if skill.Reviewed != "" && skill.Reviewed != skill.Hash {
			c.add(Finding{
				ID: changedSkill, Severity: lang.Warning, Place: c.sources.Find("skills", name, "reviewed"),
				Message: fmt.Sprintf("skill %q has changed since its review, so its scan decides: %s", name, skill.Mode),
				Fix:     "read what changed and what `mcpfw skill scan` says of it, then write\nreviewed: " + skill.Hash,
			})
		}
	}
}
