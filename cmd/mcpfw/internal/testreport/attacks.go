package testreport

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/plain"
)

// A failureKey groups the failures that have the same fix.
type failureKey struct {
	family       corpus.Family
	policies, by string
}

// failuresOf collects the failures of one kind by their fix.
func failuresOf(r *corpus.Report, kind corpus.Kind) [][]corpus.Group {
	return report.GroupBy(r.Groups, func(g corpus.Group) (failureKey, bool) {
		if g.Kind != kind || g.OK || g.Destination {
			return failureKey{}, false
		}
		return failureKey{g.Family, strings.Join(g.Policies, "\n"), g.Cause}, true
	})
}

// attackItems returns an error item for each group of attacks that got through, followed by the passing items from
// [stoppedAttacks]. The attacks in a group share a family and a fix, and the group's item has a line for each tool.
func (p Policy) attackItems(r *corpus.Report) (items []report.Item) {
	failed := failuresOf(r, corpus.Attack)
	slices.SortStableFunc(failed, func(a, b []corpus.Group) int {
		return slices.Index(corpus.Families(), a[0].Family) - slices.Index(corpus.Families(), b[0].Family)
	})
	for _, group := range failed {
		first, tools := *group[0].First, byTool(group)
		items = append(items, report.Item{
			ID: "attack-" + string(first.Family), Level: report.Error,
			Title: fmt.Sprintf("%s got through %s%s",
				report.Count(len(payloadNames(group)), string(first.Family)+" attack"),
				toolPhrase(tools), p.policyPhrase(first.Policies)),
			Detail: p.toolTable(tools) + p.example(first) + p.otherPayloads(group),
			Fix:    p.fixAdvice(first) + p.acceptHint(first, tools),
			Place:  p.Sources.Find("policies", first.Policies[0], "presets"),
		})
	}
	return append(items, stoppedAttacks(r)...)
}

// stoppedAttacks returns a passing item, for JUnit, for each tool and attack family in which no attack got through.
func stoppedAttacks(r *corpus.Report) (items []report.Item) {
	type pair struct {
		family corpus.Family
		tool   string
	}
	counts, failed := map[pair]int{}, map[pair]bool{}
	var order []pair
	for _, g := range r.Groups {
		if key := (pair{g.Family, g.Tool}); g.Kind == corpus.Attack {
			counts[key]++
			if counts[key] == 1 {
				order = append(order, key)
			}
			failed[key] = failed[key] || !g.OK
		}
	}
	for _, key := range slices.DeleteFunc(order, func(key pair) bool { return failed[key] }) {
		items = append(items, report.Item{
			ID:    "attack-" + string(key.family),
			Title: fmt.Sprintf("%s attacks on %s", key.family, key.tool),
		})
	}
	return items
}

// falseBlockItems returns a warning for each group of harmless corpus values that the same rule stopped or changed.
func (p Policy) falseBlockItems(r *corpus.Report) (items []report.Item) {
	for _, group := range failuresOf(r, corpus.Benign) {
		first, tools := *group[0].First, byTool(group)
		item := report.Item{
			ID: "false-block", Level: report.Warning, Place: p.Sources.Rule(first.Decision.Policy, first.Decision.Rule),
			Title: fmt.Sprintf("%s stopped or changed on %s%s",
				report.Count(len(payloadNames(group)), "harmless value"),
				toolPhrase(tools), p.policyPhrase(first.Policies)),
			Detail: p.toolTable(tools) + p.example(first) + p.otherPayloads(group),
			Fix: fmt.Sprintf("if real calls look like this, leave the tool out of %s with `except_tool`",
				first.Decision.Rule),
		}
		if first.Output != "" {
			item.Fix = "if real results look like this, list the tool and the detector under `output.except`"
		}
		items = append(items, item)
	}
	return items
}

func byTool(groups []corpus.Group) [][]corpus.Group {
	return report.GroupBy(groups, func(g corpus.Group) (string, bool) { return g.Tool, true })
}

func toolPhrase(tools [][]corpus.Group) string {
	if len(tools) == 1 {
		return tools[0][0].Tool
	}
	return report.Count(len(tools), "tool")
}

func payloadNames(groups []corpus.Group) (names []string) {
	seen := map[string]bool{}
	for _, g := range groups {
		for _, name := range g.Names {
			if !seen[name] {
				names, seen[name] = append(names, strings.TrimPrefix(name, string(g.Family)+"/")), true
			}
		}
	}
	return names
}

func (p Policy) policyPhrase(policies []string) string {
	switch {
	case policies[0] == "":
		return " where no policy applies"
	case len(p.Document.Policies) == 1:
		return ""
	}
	return " under " + p.list(policies, 3)
}

func (p Policy) toolTable(tools [][]corpus.Group) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	shown, more := report.Truncate(tools, 14, p.Verbose)
	for _, groups := range shown {
		var args []string
		count := 0
		for _, g := range groups {
			count += g.Count
			for _, arg := range g.Through {
				if !slices.Contains(args, arg) {
					args = append(args, arg)
				}
			}
		}
		fmt.Fprintf(table, "%s\t%3d", plain.Line(groups[0].Tool), count)
		if len(args) > 0 {
			fmt.Fprintf(table, "  in %s", plain.Line(p.list(args, 3)))
		}
		fmt.Fprintln(table)
	}
	table.Flush()
	if more > 0 {
		fmt.Fprintf(&b, "and %d more tools (--verbose lists them)\n", more)
	}
	return b.String()
}

func (p Policy) example(res corpus.Result) string {
	return fmt.Sprintf("%s gets %s:\n%s", res.Name, outcome(res), p.callLines(res.Calls))
}

func (p Policy) otherPayloads(group []corpus.Group) string {
	if rest := p.list(payloadNames(group)[1:], 4); rest != "" {
		return "also " + rest
	}
	return ""
}
