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

// attackItems returns an error item for each group of attacks that got through, followed by the passing items from
// [stoppedAttacks]. The attacks in a group share a family and a fix, and the group's item has a line for each tool.
func (p Policy) attackItems(r *corpus.Report) (items []report.Item) {
	failed := report.GroupBy(r.Results, func(res corpus.Result) (failureKey, bool) {
		if res.Kind != corpus.Attack || res.OK {
			return failureKey{}, false
		}
		return failureKey{res.Family, strings.Join(res.Policies, "\n"), res.StoppedBy}, true
	})
	slices.SortStableFunc(failed, func(a, b []corpus.Result) int {
		return slices.Index(corpus.Families(), a[0].Family) - slices.Index(corpus.Families(), b[0].Family)
	})
	for _, group := range failed {
		first, tools := group[0], byTool(group)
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
	for _, res := range r.Results {
		if key := (pair{res.Family, res.Tool}); res.Kind == corpus.Attack {
			counts[key]++
			if counts[key] == 1 {
				order = append(order, key)
			}
			failed[key] = failed[key] || !res.OK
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
	groups := report.GroupBy(r.Results, func(res corpus.Result) (failureKey, bool) {
		if res.Kind != corpus.Benign || res.OK {
			return failureKey{}, false
		}
		by := res.Decision.Rule
		if res.Output != "" {
			by = ""
		}
		return failureKey{res.Family, strings.Join(res.Policies, "\n"), by}, true
	})
	for _, group := range groups {
		first, tools := group[0], byTool(group)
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

func byTool(group []corpus.Result) [][]corpus.Result {
	return report.GroupBy(group, func(res corpus.Result) (string, bool) { return res.Tool, true })
}

func toolPhrase(tools [][]corpus.Result) string {
	if len(tools) == 1 {
		return tools[0][0].Tool
	}
	return report.Count(len(tools), "tool")
}

func payloadNames(group []corpus.Result) (names []string) {
	for _, same := range report.GroupBy(group, func(res corpus.Result) (string, bool) { return res.Name, true }) {
		names = append(names, strings.TrimPrefix(same[0].Name, string(same[0].Family)+"/"))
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

func (p Policy) toolTable(tools [][]corpus.Result) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	shown, more := report.Truncate(tools, 14, p.Verbose)
	for _, results := range shown {
		var args []string
		for _, res := range results {
			for _, arg := range res.Through {
				if !slices.Contains(args, arg) {
					args = append(args, arg)
				}
			}
		}
		fmt.Fprintf(table, "%s\t%3d", plain.Line(results[0].Tool), len(results))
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

func (p Policy) otherPayloads(group []corpus.Result) string {
	if rest := p.list(payloadNames(group)[1:], 4); rest != "" {
		return "also " + rest
	}
	return ""
}
