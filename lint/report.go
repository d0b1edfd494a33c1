package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
)

// describeClause formats a clause on one line, with any credential in it redacted.
func describeClause(c lang.Clause) string {
	compiled, err := match.NewClause(c, false)
	if err != nil {
		return string(c.Op)
	}
	return excerpt(compiled.String())
}

// excerpt prepares text for a message: it redacts credentials and cuts it short.
func excerpt(text string) string {
	text, _ = detect.Redact(text, detect.Secret)
	return plain.Cut(text, 120)
}

// checkWaivers records a rule's `nolint`, and finds unknown IDs in it.
func (c *checker) checkWaivers(rule *checkedRule) {
	if len(rule.NoLint) > 0 {
		c.waivers = append(c.waivers, rule.Rule)
	}
	for _, id := range sortedKeys(rule.NoLint) {
		if !slices.Contains(IDs(), id) {
			c.reportRule(rule, []string{"nolint", id}, unknownName, lang.Warning,
				fmt.Sprintf("%s waives %q, which is no finding of lint%s", rule, id, spell.Hint(id, IDs())),
				"write the id as lint prints it")
		}
	}
}

// reportRule reports a finding at a field of a rule, unless the rule waives it.
func (c *checker) reportRule(
	rule *checkedRule, field []string, id string, severity lang.Severity, message, fix string,
) {
	if _, waived := rule.NoLint[id]; waived {
		c.report.Waived++
		return
	}
	c.add(Finding{id, severity, message, c.sources.Rule(rule.policy, rule.ID, field...), rule.policy, rule.ID, fix})
}

func (c *checker) add(f Finding) { c.report.Findings = append(c.report.Findings, f) }

// reportTool reports a finding about a tool, unless a rule for that tool waives the finding.
func (c *checker) reportTool(tool string, f Finding) {
	if c.isWaived(f.ID, tool) {
		c.report.Waived++
		return
	}
	c.add(f)
}

// reportField reports a finding at a field of a server or provider. A rule for SERVER.* can waive a finding about
// that server.
func (c *checker) reportField(field []string, f Finding) {
	f.Place = c.sources.Find(field...)
	if field[0] == "servers" {
		c.reportTool(field[1]+".*", f)
	} else {
		c.add(f)
	}
}

// reportPolicy reports a finding about f.Policy, unless one of that policy's rules waives the finding.
func (c *checker) reportPolicy(f Finding) {
	for r := range c.doc.Policies[f.Policy].AllRules() {
		if _, waived := r.NoLint[f.ID]; waived {
			c.report.Waived++
			return
		}
	}
	c.add(f)
}

// isWaived reports whether a rule for the tool has the ID in its `nolint`.
func (c *checker) isWaived(id, tool string) bool {
	return slices.ContainsFunc(c.waivers, func(r *lang.Rule) bool {
		_, ok := r.NoLint[id]
		return ok && (len(r.Tool) == 0 || matchesAnyGlob(r.Tool, tool))
	})
}

// joinNames formats names as "a, b and c". It shortens a long list to its first few names and a count.
func joinNames(names []string) string {
	const maxShown = 8
	switch n := len(names); {
	case n == 1:
		return names[0]
	case n > maxShown+1:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxShown], ", "), n-maxShown)
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

func namesOf(tools []*prover.Tool) []string {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	return names
}

// subfield returns the path of a field within another.
func subfield(field []string, more ...string) []string { return slices.Concat(field, more) }
