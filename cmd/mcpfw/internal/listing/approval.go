package listing

import (
	"fmt"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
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
	if a.Run != a.Caller {
		field("run", a.Run)
	}
	field("skill", a.Skill)
	field("policy", a.Policy)
	field("rule", a.Rule+": "+a.Reason)
	for _, globs := range a.Approvers {
		field("approvers", strings.Join(globs, ", "))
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

func (p Printer) status(a operator.Approval) string {
	by := plain.Line(a.By)
	switch a.State {
	case operator.Pending:
		return p.style.Warn("pending") + fmt.Sprintf(" for %s, expires in %s",
			roughDuration(p.now.Sub(a.Created)), roughDuration(a.Expires.Sub(p.now)))
	case operator.Approved:
		return p.style.Good("approved") + fmt.Sprintf(" by %s: the same call passes once, within %s",
			by, roughDuration(a.Expires.Sub(p.now)))
	case operator.Rejected:
		return p.style.Bad("rejected") + " by " + by
	case operator.Used:
		return "used, approved by " + by
	}
	return plain.Line(string(a.State))
}
