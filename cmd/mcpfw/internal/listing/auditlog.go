package listing

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// Event prints an event on one line. The columns have fixed widths, because events are printed as they arrive.
func (p Printer) Event(e operator.Event) error {
	label, detail, colour := describe(e)
	detail += whose(e.Caller, e.Subject, e.Run)
	if e.Args != nil {
		detail += " " + plain.Cut(string(e.Args.Canonical()), 200)
	}
	fmt.Fprintf(p.w, "%s  %s  %-12s  %-24s  %s\n",
		p.style.Dim(localTime(e.Time)), p.style.Verdict(colour, fmt.Sprintf("%-16s", plain.Line(label))),
		plain.Line(e.Caller), plain.Line(cmp.Or(e.Tool, e.Model)), plain.Line(detail))
	return p.w.Flush()
}

// whose names a subject and a run, unless the caller's name says them already.
func whose(caller, subject, run string) (text string) {
	if subject != "" && subject != lang.KeySubjectPrefix+caller {
		text = " (subject " + subject + ")"
	}
	if run != "" && run != caller {
		text += " (run " + run + ")"
	}
	return text
}

var outcomeColours = map[lang.OutputOutcome]lang.Verdict{
	lang.Clean: lang.Allow, lang.Flagged: lang.Sanitize, lang.Redacted: lang.Sanitize,
}

// describe returns an event's label and detail text. The third result is a verdict that
// only selects the label's colour.
func describe(e operator.Event) (label, detail string, colour lang.Verdict) {
	switch e.Kind {
	case operator.KindCall:
		detail = e.Rule + ": " + e.Reason
		if e.Would != "" && !strings.HasPrefix(e.Reason, "[shadow]") {
			detail += fmt.Sprintf(" [would %s: %s]", e.Would, e.WouldRule)
		}
		if len(e.Approvers) > 0 && !strings.Contains(e.Reason, e.Approvers.String()) {
			detail += " [" + e.Approvers.String() + "]"
		}
		for _, line := range lang.UntrustedLines(e.Untrusted) {
			detail += " [not trusted: " + line + "]"
		}
		if e.Outcome == lang.NotSent {
			detail += " [not sent]"
		}
		return string(e.Verdict), strings.TrimSpace(detail + " " + e.ApprovalID), e.Verdict
	case operator.KindOutput:
		detail = strings.Join(append([]string{fmt.Sprintf("%d bytes", e.Length)}, e.Signals...), ", ")
		if e.WouldOutcome != "" {
			detail += fmt.Sprintf(" [would be %s]", e.WouldOutcome)
		}
		return "output " + string(e.Outcome), strings.TrimSuffix(detail+": "+e.Reason, ": "), outcomeColours[e.Outcome]
	case operator.KindApproval, operator.KindSignIn:
		detail = cmp.Or(e.ApprovalID, e.Server)
		if e.By != "" {
			detail += " by " + lang.Approver{Caller: e.By, Subject: e.BySubject}.String()
		}
		return e.State, strings.TrimSuffix(detail+": "+e.Reason, ": "), lang.PendingApproval
	case operator.KindLoad:
		return "load", fmt.Sprintf("%.19s, changed: %s", e.Bundle, cmp.Or(shortList(e.Changed), "no rule")), lang.Allow
	case operator.KindSpend:
		return "spend", e.CostCents.String() + " cents", lang.Allow
	}
	return string(e.Kind), strings.TrimSuffix("by "+e.By+": "+e.Reason, ": "), lang.PendingApproval
}

// Runs prints runs or conversations.
func (p Printer) Runs(by operator.Grouping, runs []operator.Run) error {
	var rows [][]string
	for _, r := range runs {
		rows = append(rows, []string{
			cmp.Or(r.Run, r.Conversation), r.Caller, cmp.Or(r.Subject, "-"), localTime(r.LastSeen), fmt.Sprint(r.Calls),
			fmt.Sprint(r.Verdicts.Deny), fmt.Sprint(r.Verdicts.PendingApproval),
			fmt.Sprint(r.WouldStop), fmt.Sprint(r.Outputs.Flagged + r.Outputs.Redacted + r.Outputs.Blocked),
			r.CostCents.Rat().FloatString(2), shortList(r.Tools),
		})
	}
	const columns = "|CALLER|SUBJECT|LAST SEEN|CALLS|DENIED|HELD|WOULD STOP|BAD OUTPUT|CENTS|TOOLS"
	p.table(strings.ToUpper(string(by))+columns, rows)
	return p.w.Flush()
}

// Tools prints a table of the tools that agents have called.
func (p Printer) Tools(tools []operator.Tool) error {
	var rows [][]string
	for _, t := range tools {
		rows = append(rows, []string{
			t.Tool, string(t.Status), fmt.Sprint(t.Calls), fmt.Sprint(t.Verdicts.Deny),
			fmt.Sprint(t.Verdicts.PendingApproval), localTime(t.LastSeen), shortList(t.Callers),
		})
	}
	p.table("TOOL|STATUS|CALLS|DENIED|HELD|LAST SEEN|CALLERS", rows)
	return p.w.Flush()
}

// Anomalies prints an anomaly report.
func (p Printer) Anomalies(report operator.AnomalyReport) error {
	var rows [][]string
	for _, a := range report.Anomalies {
		a.Message += whose(a.Caller, a.Subject, a.Run)
		rows = append(rows, []string{localTime(a.Time), string(a.Kind), a.Caller, cmp.Or(a.Tool, "(all)"), a.Message})
	}
	if rows == nil {
		fmt.Fprintf(p.w, "No anomalies in the last %s.\n", report.Window)
	} else {
		p.table("TIME|KIND|CALLER|TOOL|WHAT", rows)
	}
	if report.Snoozed > 0 {
		fmt.Fprintf(p.w, "Snoozed: %d.\n", report.Snoozed)
	}
	if len(report.Learning) > 0 {
		fmt.Fprintf(p.w, "Still learning what is usual for %s: spikes and novel paths need a week of traffic.\n",
			plain.Line(shortList(report.Learning)))
	}
	return p.w.Flush()
}

// Verification prints the result of `events verify`.
func (p Printer) Verification(v operator.Verification) error {
	for _, problem := range v.Problems {
		fmt.Fprintf(p.w, "%s event %s: %s\n", p.style.Bad("FAIL"), problem.Event, problem.Message)
	}
	if v.OK {
		fmt.Fprintf(p.w, "%s the record is as it was written; events checked: %d\n", p.style.Good("ok"), v.Events)
	}
	for _, h := range v.Checkpoints {
		fmt.Fprintln(p.w, p.style.Dim("pruned to "+h.String()))
	}
	for _, h := range v.Heads {
		fmt.Fprintln(p.w, p.style.Dim("head "+h.String()))
	}
	return p.w.Flush()
}
