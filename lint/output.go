package lint

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

var actionsByStrictness = []lang.OutputAction{lang.Ignore, lang.Flag, lang.Redact, lang.Auto, lang.Block}

// checkOutput finds an output setting that has no effect, because a base has a stricter one. A base with exceptions
// leaves the policy's own setting something to do.
func (c *checker) checkOutput(name string) {
	p := c.doc.Policies[name]
	check := func(setting string, of func(lang.Output) lang.OutputAction) {
		own := of(p.Written.Output)
		for _, base := range c.doc.Policies[p.Written.Extends].Output {
			stricter := slices.Index(actionsByStrictness, of(base)) > slices.Index(actionsByStrictness, own)
			if own != "" && stricter && len(base.Except) == 0 {
				c.reportPolicy(Finding{
					ID: maskedOutput, Severity: lang.Warning, Policy: name,
					Place: c.sources.Find("policies", name, "output", setting),
					Message: fmt.Sprintf("in policy %q, `%s: %s` has no effect: its base %q has the stricter `%s`",
						name, setting, own, p.Written.Extends, of(base)),
					Fix: "change the setting in the base, or remove it here: a policy cannot loosen its base",
				})
				return
			}
		}
	}
	check("secrets", func(o lang.Output) lang.OutputAction { return o.Secrets })
	check("pii", func(o lang.Output) lang.OutputAction { return o.PII })
}
