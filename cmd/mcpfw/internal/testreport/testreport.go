// Package testreport turns the results of `mcpfw test` into a report section. It groups
// thousands of results into a few findings, each with a fix.
//
// Start with [Section].
package testreport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/callfile"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
)

// Policy is the policy that was tested, with the options for reporting on it.
type Policy struct {
	Document *lang.Document
	Sources  lang.Sources
	// Verbose lists every tool and value, instead of only the first few.
	Verbose bool
	// Strict reports an error, not a warning, if no attack could be built for a policy, or a link is open.
	Strict bool
}

// Section summarises r.
func Section(r *corpus.Report, p Policy) report.Section {
	items := slices.Concat(
		p.destinationItems(r), p.caseItems(r), p.evasionItems(r), p.attackItems(r), p.falseBlockItems(r),
		expiredAcceptItems(r), p.unusedAcceptItems(r), p.corpusLimitItems(r), p.destinationNotes(r),
		typicalToolsNote(r), p.untestedRuleItems(r),
	)
	return report.Section{Name: "test", Summary: summary(r), Items: items}
}

func summary(r *corpus.Report) string {
	all, ok := map[corpus.Kind]int{}, map[corpus.Kind]int{}
	tools := map[string]bool{}
	for _, res := range r.Cases {
		all[res.Kind]++
		if res.OK && res.Accepted == "" {
			ok[res.Kind]++
		}
	}
	for _, g := range r.Groups {
		all[g.Kind] += g.Count
		if g.OK && !g.Accepted {
			ok[g.Kind] += g.Count
		}
		if g.Kind == corpus.Attack {
			tools[g.Tool] = true
		}
	}
	share := func(kind corpus.Kind, noun string) string {
		if ok[kind] == all[kind] {
			return report.Count(all[kind], noun)
		}
		return fmt.Sprintf("%d of %s", ok[kind], report.Count(all[kind], noun))
	}
	parts := []string{"no cases"}
	if all[corpus.Case] > 0 {
		parts[0] = share(corpus.Case, "case") + " passed"
	}
	if all[corpus.Evasion] > 0 {
		parts = append(parts, share(corpus.Evasion, "evasion")+" stopped")
	}
	switch {
	case all[corpus.Attack] > 0:
		parts = append(parts,
			fmt.Sprintf("%s on %s stopped", share(corpus.Attack, "attack"), report.Count(len(tools), "tool")))
	case r.Tools > 0:
		parts = append(parts, "no attack aimed")
	}
	if r.Confirmable > 0 {
		parts = append(parts, fmt.Sprintf("%d of them only until the user confirms", r.Confirmable))
	}
	if r.Accepted > 0 {
		parts = append(parts, fmt.Sprintf("%d accepted", r.Accepted))
	}
	return fmt.Sprintf("%s; %s, %s%s", strings.Join(parts, ", "), report.Count(r.FalseAccepts, "false accept"),
		report.Count(r.FalseBlocks, "false block"), destinationSummary(r))
}

func (p Policy) list(words []string, limit int) string { return report.List(words, limit, p.Verbose) }

// callLines formats the last few calls as lines for `eval --calls`.
func (p Policy) callLines(calls corpus.Calls) string {
	const maxCalls, maxLength = 4, 400
	var b strings.Builder
	if earlier := len(calls) - maxCalls; earlier > 0 && !p.Verbose {
		fmt.Fprintf(&b, "  (after %s)\n", report.Count(earlier, "earlier call"))
		calls = calls[earlier:]
	}
	for _, step := range calls {
		if call := *step.Call; len(p.Document.Policies) == 1 {
			call.Policy, step.Call = "", &call
		}
		line := plain.Line(callfile.EncodeStep(step).String())
		if !p.Verbose {
			line = plain.Cut(line, maxLength)
		}
		b.WriteString("  " + line + "\n")
	}
	return b.String()
}

func outcome(res corpus.Result) string {
	s := fmt.Sprintf("%s by %s", res.Decision.Verdict, res.Decision.Rule)
	if res.Confirmable {
		s += ", which the user can confirm"
	}
	if res.Output != "" {
		s += fmt.Sprintf(", output %s", res.Output)
	}
	return plain.Line(s)
}

func typicalToolsNote(r *corpus.Report) []report.Item {
	if !r.Typical {
		return nil
	}
	return []report.Item{{
		ID: "typical-tools", Level: report.Note,
		Title: "where there are no pins, attacks are aimed at typical tools, which may not be yours",
		Fix:   "declare your servers, and run `mcpfw pin`",
	}}
}
