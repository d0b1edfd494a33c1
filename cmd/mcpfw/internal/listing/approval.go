package listing

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// Approval prints a held call. Unless full is true, it shortens long arguments and says so.
func (p Printer) Approval(a operator.Approval, full bool) error {
	fmt.Fprintf(p.w, "%s  %s\n", p.style.Bold(plain.Line(a.ID)), p.status(a))
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(p.w, "  %s %s\n", p.style.Dim(fmt.Sprintf("%-11s", name)), plain.Line(value))
		}
	}
	field("tool", a.Tool)
	if s := a.Server; s.Fingerprint != "" {
		field("server", s.Address+" ("+s.Fingerprint+")")
	}
	field("caller", a.Caller)
	if a.Subject != lang.KeySubjectPrefix+a.Caller {
		field("subject", a.Subject)
	}
	if a.Run != a.Caller {
		field("run", a.Run)
	}
	field("skill", a.Skill)
	field("policy", a.Policy)
	field("rule", a.Rule+": "+a.Reason)
	for _, line := range lang.UntrustedLines(a.Untrusted) {
		field("not trusted", line)
	}
	for _, r := range a.Requirements {
		if len(a.Requirements) > 1 || len(r.Approvers) > 0 || r.Quorum > 1 {
			field("needs", english.Plural(max(r.Quorum, 1), "approval", "")+from(r.Approvers)+", for rule "+r.Rule)
		}
	}
	if a.State == operator.Pending && a.Requirements.Confirmable() {
		field("confirm", "the user may release it at their client")
	}
	if len(a.ApprovedBy) > 0 && (a.State == operator.Pending || a.State == operator.Rejected || a.State == operator.Expired) {
		field("so far", a.ApprovedBy.String())
	}
	if len(a.ApprovedBy) > 0 && a.State == operator.Pending {
		field("missing", a.Awaited)
	}
	field("note", a.Note)
	field("destination", a.Destination)
	field("cwd", a.Cwd)
	field("project", a.Project)
	field("home", a.Home)
	if a.RuleChanged {
		fmt.Fprintln(p.w, "  "+p.style.Warn("The rule has changed since it held this call."))
	}
	wholeArgs := p.outline("arguments", a.Args, full)
	wholeInputs := p.outline("inputs", a.Inputs, full)
	if !wholeArgs || !wholeInputs {
		fmt.Fprintln(p.w,
			"  "+p.style.Warn("This is not all of the call: see `mcpfw approvals show "+plain.Line(a.ID)+"`."))
	}
	return p.w.Flush()
}

func from(approvers []string) string {
	if len(approvers) == 0 {
		return ""
	}
	return " from " + strings.Join(approvers, " or ")
}

func (p Printer) status(a operator.Approval) string {
	released := plain.Line(a.ApprovedBy.String())
	switch a.State {
	case operator.Pending:
		return p.style.Warn("pending") + fmt.Sprintf(" for %s, expires in %s",
			roughDuration(p.now.Sub(a.Created)), roughDuration(a.Expires.Sub(p.now)))
	case operator.Approved:
		verb, by, _ := strings.Cut(released, " ")
		return p.style.Good(verb) + fmt.Sprintf(" %s: the same call passes once, within %s",
			by, roughDuration(a.Expires.Sub(p.now)))
	case operator.Rejected:
		return p.style.Bad("rejected") + " by " + plain.Line(a.Decider().String())
	case operator.Used:
		return "used, " + released
	}
	return plain.Line(string(a.State))
}
