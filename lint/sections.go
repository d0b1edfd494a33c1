package lint

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

func (c *checker) checkCosts() {
	for i, cost := range c.doc.Costs {
		c.checkGlobs("", cost.Tool, "costs", strconv.Itoa(i), "tool")
	}
}

func (c *checker) checkProviders() {
	for _, name := range sortedKeys(c.doc.Providers) {
		c.checkSecret("", c.doc.Providers[name].URL, "providers", name, "url")
		c.checkSecrets(c.doc.Providers[name].Headers, "providers", name, "headers")
		c.checkVariables(c.doc.Providers[name].Headers, "providers", name, "headers")
	}
}

func (c *checker) checkSkills() {
	for _, name := range sortedKeys(c.doc.Skills) {
		skill := c.doc.Skills[name]
		for i, glob := range skill.Tools {
			if strings.Contains(glob, ".") { // a name with no server may be one of an agent's own tools
				c.checkGlobs("", skill.Tools[i:i+1], "skills", name, "tools", strconv.Itoa(i))
			}
		}
		if skill.Reviewed != "" && skill.Reviewed != skill.Hash {
			c.add(Finding{
				ID: changedSkill, Severity: lang.Warning, Place: c.sources.Find("skills", name, "reviewed"),
				Message: fmt.Sprintf("skill %q has changed since its review, so its scan decides: %s",
					name, skill.Mode),
				Fix: "read what changed and what `mcpfw skill scan` says of it, then write\nreviewed: " + skill.Hash,
			})
		}
	}
}
