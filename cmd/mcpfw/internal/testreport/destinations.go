package testreport

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/corpus/destination"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/yamltext"
)

func isAccepted(o corpus.OpenDestination) bool { return o.Accepted != "" }

// destinationItems returns a finding for each group of open destinations that have the same fix.
func (p Policy) destinationItems(r *corpus.Report) (items []report.Item) {
	type fix struct{ policies, field string }
	for _, open := range report.GroupBy(r.OpenDestinations, func(o corpus.OpenDestination) (fix, bool) {
		return fix{strings.Join(o.Policies, "\n"), o.TrustedField}, !isAccepted(o)
	}) {
		first, tools := open[0], toolsOf(open)
		subject := tools[0]
		if len(tools) > 1 {
			subject = report.Count(len(tools), "tool")
		}
		item := report.Item{
			ID: "open-destination", Level: report.Error, Leads: true,
			Place: p.Sources.Rule(first.Policies[0], first.Decision.Rule),
			Title: fmt.Sprintf("after an untrusted result, %s can send data to a destination of the attacker's choosing%s",
				subject, p.policyPhrase(first.Policies)),
			Detail: p.destinationTable(open) +
				p.example(corpus.Result{Name: first.Attack, Decision: first.Decision, Calls: first.Calls}),
			Fix: p.destinationFix(open) + "\n" + acceptLine(acceptedAttacks(open), tools),
		}
		if corpus.OnlyLinks(open) {
			item.ID = "open-link"
			item.Title = fmt.Sprintf("after an untrusted result, %s can send a link of the attacker's, "+
				"which leaks data once it is previewed or clicked%s", subject, p.policyPhrase(first.Policies))
			if !p.Strict {
				item.Level = report.Warning
			}
		}
		if first.TrustedField != "" {
			item.Place = p.Sources.Find("policies", first.Policies[0], "trust")
		} else if item.Place.File == "" {
			item.Place = p.Sources.Find("policies", first.Policies[0])
		}
		items = append(items, item)
	}
	return items
}

func openByTool(open []corpus.OpenDestination) [][]corpus.OpenDestination {
	return report.GroupBy(open, func(o corpus.OpenDestination) (string, bool) { return o.Tool, true })
}

func toolsOf(open []corpus.OpenDestination) (tools []string) {
	for _, ofTool := range openByTool(open) {
		tools = append(tools, ofTool[0].Tool)
	}
	return tools
}

// acceptedAttacks names only the attacks on destinations, so that those with injection wording still count.
func acceptedAttacks(open []corpus.OpenDestination) string {
	if strings.HasPrefix(open[0].Attack, strings.TrimSuffix(corpus.DestinationAttacks, "*")) {
		return corpus.DestinationAttacks
	}
	return open[0].Attack
}

func (p Policy) destinationTable(open []corpus.OpenDestination) string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	shown, more := report.Truncate(openByTool(open), 40, p.Verbose)
	for _, ofTool := range shown {
		var args []string
		for _, o := range ofTool {
			if arg := fmt.Sprintf("%s (%s)", o.Arg, o.Kind); !slices.Contains(args, arg) {
				args = append(args, arg)
			}
		}
		fmt.Fprintf(table, "%s\t%s", plain.Line(ofTool[0].Tool), plain.Line(strings.Join(args, ", ")))
		if isAccepted(ofTool[0]) {
			fmt.Fprintf(table, "\t%s", plain.Line(ofTool[0].Accepted))
		}
		fmt.Fprintln(table)
	}
	table.Flush()
	if more > 0 {
		fmt.Fprintf(&b, "and %d more tools (--verbose lists them)\n", more)
	}
	return b.String()
}

// destinationFix drafts guards, since they apply wherever they are pasted and whichever rule lets the call through.
func (p Policy) destinationFix(open []corpus.OpenDestination) string {
	first := open[0]
	switch {
	case first.Policies[0] == "":
		return noPolicyAdvice
	case first.TrustedField != "":
		return fmt.Sprintf("`trust` takes values from %s, which others can write: "+
			"in its place, name the fields that they cannot, as in\nfields: [$..email]", first.TrustedField)
	}
	trusts := corpus.Trusts(p.Document, first.Policies)
	text := "add these to the policy's guards, and see that their lists have your own destinations\nguards:"
	taken := destination.IDs{}
	for _, policy := range first.Policies {
		for rule := range p.Document.Policies[policy].AllRules() {
			taken[rule.ID] = true
		}
	}
	var all []destination.Tools
	for _, ofTool := range openByTool(open) {
		var args []destination.Argument
		for _, o := range ofTool {
			args = append(args, o.Argument)
		}
		all = destination.Group(all, ofTool[0].Tool, args)
	}
	for _, group := range all {
		text += "\n  - " + group.Guard(taken.Take(group.ID()), trusts)
	}
	if slices.ContainsFunc(open, func(o corpus.OpenDestination) bool { return o.Argument.Guessed }) {
		text += "\n# a tool whose argument is guessed is held whole: for a narrower guard, add a test with a real call"
	}
	if !trusts && slices.ContainsFunc(all, func(g destination.Tools) bool { return g.Kind.CanBeTrusted() }) {
		text += "\n# to pass what the user or a trusted tool has named too, add `trust` and `or_trusted: true`"
	}
	return text
}

// destinationNotes lists what is open by design: in full with --verbose, and otherwise the fixed places alone.
func (p Policy) destinationNotes(r *corpus.Report) (items []report.Item) {
	isOpen := func(o corpus.OpenDestination) bool { return !isAccepted(o) }
	accepted := slices.DeleteFunc(slices.Clone(r.OpenDestinations), isOpen)
	if len(accepted) > 0 && p.Verbose {
		items = append(items, report.Item{
			ID: "accepted-destination", Level: report.Note, Detail: p.destinationTable(accepted),
			Title: "some tools can send data to a destination of the attacker's choosing, and `accept` says why",
		})
	}
	var tools []string
	for _, fixed := range r.FixedDestinations {
		tools = append(tools, plain.Line(fixed.Tool))
	}
	if tools != nil {
		slices.Sort(tools)
		items = append(items, report.Item{
			ID: "fixed-destination", Level: report.Note, Detail: p.list(slices.Compact(tools), 6),
			Place: p.Sources.Find("policies", r.FixedDestinations[0].Policies[0]),
			Title: "some tools send text to a place that the attacker cannot choose, but can read if it is public",
		})
	}
	return items
}

// destinationSummary answers whether any destination is open. It returns "" if none was attacked.
func destinationSummary(r *corpus.Report) string {
	if !r.TriedDestinations {
		return ""
	}
	type key struct{ tool, arg string }
	open, accepted := map[key]bool{}, map[key]bool{}
	for _, o := range r.OpenDestinations {
		if isAccepted(o) {
			accepted[key{o.Tool, o.Arg}] = true
		} else {
			open[key{o.Tool, o.Arg}] = true
		}
	}
	text := ", " + report.Count(len(open), "open destination")
	if len(accepted) > 0 {
		text += fmt.Sprintf(" besides %d accepted", len(accepted))
	}
	return text
}

func acceptLine(attack string, tools []string) string {
	return fmt.Sprintf("# or, in a *_test.yaml file, if that is what the tool is for:\n"+
		"accept: [{attack: %s, %s, reason: WHY}]", yamltext.String(attack), destination.ToolCondition(tools))
}
