package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// checkExceptions finds the entries of a preset's `except` that let nothing through.
func (c *checker) checkExceptions(policy string, use lang.PresetUse) {
	id := lang.PresetPrefix + use.Name
	for _, entry := range use.Except {
		report := func(problem, fix string) {
			c.reportPolicy(Finding{
				ID: idleException, Severity: lang.Warning, Policy: policy, Place: c.sources.Rule(policy, id), Fix: fix,
				Message: fmt.Sprintf("excepting %q from the preset %s has no effect: %s", entry, use.Name, problem),
			})
		}
		guards := c.doc.Policies[policy].Guards
		applies := func(g lang.Rule) bool { return g.ID == id && g.Egress != nil && c.overlaps(entry, g.Egress.To) }
		stillStops := func(g lang.Rule) bool {
			return applies(g) && g.EnforcedByBase && !g.Shadow && !g.Verdict.Passes() && !c.overlaps(entry, g.Egress.Except)
		}
		if i := slices.IndexFunc(guards, stillStops); i >= 0 {
			report(fmt.Sprintf("the base %q has the preset too, and does not except it", guards[i].From),
				"except it in the base, or remove it")
		} else if !use.Disabled && !slices.ContainsFunc(guards, applies) {
			report("it is not internal, and the preset looks up no names", "remove it")
		}
	}
}

// overlaps reports whether an entry of a list of hosts may have a destination in common with others.
func (c *checker) overlaps(entry string, others []string) bool {
	a, _ := match.NewHosts([]string{entry}, c.doc.Egress) // The engine has validated both.
	b, _ := match.NewHosts(others, c.doc.Egress)
	reaches := func(from, to *match.Hosts) bool {
		return slices.ContainsFunc(from.Entries(), func(host string) bool {
			return to.Test(strings.Replace(host, "*", "any", 1))&match.Pass != 0
		})
	}
	return reaches(a, b) || reaches(b, a)
}
