// Package simreport turns the result of a simulation into a report section.
//
// Start with [Section].
package simreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/simulate"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
)

// Options says what was simulated, and how to report it.
type Options struct {
	Source  Source
	FailOn  []simulate.Direction // changes in these directions are reported as errors
	Verbose bool
}

// Source says where the calls came from.
type Source struct {
	Name       string // such as "the corpus"
	FixIfEmpty string // advice for a user who finds no calls there
}

// Section reports the calls whose outcome would change. If the simulation had no old outcomes to compare with, it
// lists the new outcomes instead.
func Section(r *simulate.Report, o Options) report.Section {
	s := report.Section{Name: "simulate", Summary: summary(r, o.Source.Name), Items: o.changes(r)}
	if !r.Compared || o.Verbose {
		s.Items = append(s.Items, o.decisions(r)...)
	}
	s.Items = append(s.Items, o.undecided(r)...)
	if r.Calls == 0 {
		s.Items = append(s.Items, report.Item{
			ID: "no-calls", Level: report.Error, Fix: o.Source.FixIfEmpty,
			Title: "nothing was simulated, because " + o.Source.Name + " has no calls",
		})
	}
	return s
}

func summary(r *simulate.Report, source string) string {
	parts := []string{report.Count(r.Calls, "call") + " from " + source}
	if r.Compared {
		parts = append(parts, fmt.Sprintf("%d would change (%d wider, %d narrower)", r.Changed, r.Wider, r.Narrower))
	}
	if r.UndecidedCalls > 0 {
		parts = append(parts, fmt.Sprintf("%d could not be judged", r.UndecidedCalls))
	}
	var counts []string
	for _, v := range []lang.Verdict{lang.Allow, lang.Audit, lang.Sanitize, lang.PendingApproval, lang.Deny} {
		switch before, after := r.Before[v], r.After[v]; {
		case r.Compared && before != after:
			counts = append(counts, fmt.Sprintf("%s %d to %d", v, before, after))
		case after > 0:
			counts = append(counts, fmt.Sprintf("%s %d", v, after))
		}
	}
	return strings.TrimSuffix(strings.Join(parts, ", ")+"; "+strings.Join(counts, ", "), "; ")
}

type row struct {
	count int
	text  string
}

// table formats rows, which are sorted by falling count, and returns the total of their counts.
func (o Options) table(rows []row) (text string, total int) {
	for _, r := range rows {
		total += r.count
	}
	shown, more := report.Truncate(rows, 10, o.Verbose)
	for _, r := range shown {
		text += fmt.Sprintf("%*d  %s\n", len(fmt.Sprint(rows[0].count)), r.count, plain.Line(r.text))
	}
	if more > 0 {
		text += fmt.Sprintf("and %d more tools (--verbose lists them)\n", more)
	}
	return text, total
}

var directions = []simulate.Direction{simulate.Wider, simulate.Narrower, simulate.Same}

func (o Options) changes(r *simulate.Report) (items []report.Item) {
	byOutcomes := func(c simulate.Change) (string, bool) { return fmt.Sprint(c.Kind, c.Before, "\n", c.After), true }
	groups := report.GroupBy(r.Changes, byOutcomes)
	slices.SortStableFunc(groups, func(a, b []simulate.Change) int {
		return slices.Index(directions, a[0].Direction) - slices.Index(directions, b[0].Direction)
	})
	for _, group := range groups {
		var rows []row
		for _, c := range group {
			rows = append(rows, row{c.Count, c.Tool})
		}
		first := group[0]
		detail, total := o.table(rows)
		for _, example := range first.Examples[:min(2, len(first.Examples))] {
			line := plain.Line(example.Name + ": " + example.Call.String())
			if !o.Verbose {
				line = plain.Cut(line, 300)
			}
			detail += line + "\n"
		}
		calls := report.Count(total, strings.TrimSpace(first.Kind+" call"))
		item := report.Item{
			ID: string(first.Direction), Level: report.Note, Detail: detail,
			Title: fmt.Sprintf("%s would go from %s to %s", calls, first.Before, first.After),
		}
		if slices.Contains(o.FailOn, first.Direction) {
			item.Level = report.Error
		}
		items = append(items, item)
	}
	return items
}

func (o Options) decisions(r *simulate.Report) (items []report.Item) {
	byOutcome := func(d simulate.Decision) (simulate.Outcome, bool) { return d.Outcome, true }
	for _, group := range report.GroupBy(r.Decisions, byOutcome) {
		var rows []row
		for _, d := range group {
			rows = append(rows, row{d.Count, d.Tool})
		}
		detail, total := o.table(rows)
		items = append(items, report.Item{
			ID: "decision", Level: report.Note, Detail: detail,
			Title: fmt.Sprintf("%s would get %s", report.Count(total, "call"), group[0].Outcome),
		})
	}
	return items
}

// undecided has an item for each kind of thing that events lack, as each has its own fix.
func (o Options) undecided(r *simulate.Report) (items []report.Item) {
	byMissing := func(d simulate.Undecided) (string, bool) { return strings.Join(d.Missing, " "), true }
	for _, group := range report.GroupBy(r.Undecided, byMissing) {
		var rows []row
		for _, d := range group {
			verdict := "unknown"
			if d.AtLeast != "" {
				verdict = "at least " + string(d.AtLeast)
			}
			rows = append(rows, row{d.Count, fmt.Sprintf("%s: was %s, now %s; it depends on %s",
				d.Tool, cmp.Or(d.Before, "unknown"), verdict, report.List(d.Needs, 2, o.Verbose))})
		}
		detail, total := o.table(rows)
		cause, fix := explainMissing(group[0].Missing)
		items = append(items, report.Item{
			ID: "not-judged", Level: report.Error, Detail: detail,
			Title: fmt.Sprintf("%s could not be judged, because %s not kept", report.Count(total, "call"), plain.Line(cause)),
			Fix:   fix + ", and pick the calls from then on with --since; or use `mcpfw diff`, which needs no calls",
		})
	}
	return items
}

func explainMissing(missing []string) (cause, fix string) {
	var things, steps []string
	for _, name := range missing {
		step := "load a policy that reads such a claim, as a rule with `shadow: true` does"
		switch name {
		case simulate.Arguments:
			name, step = "the arguments", "run the gateway with --record-args"
		case simulate.Trust:
			name = "the trust in their values"
			step = "an event has it only for the `trust` and the rules of its time: load these, new rules with `shadow: true`"
		case simulate.Subject:
			name, step = "the subject", "run this version of the gateway, with a key or a token for each HTTP client"
		}
		things, steps = append(things, name), append(steps, step)
	}
	verb := " were"
	if len(missing) == 1 && missing[0] != simulate.Arguments {
		verb = " was"
	}
	return english.WordSeries(things, "and") + verb, strings.Join(slices.Compact(steps), ", ")
}
