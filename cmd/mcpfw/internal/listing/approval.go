package listing

import (
	"fmt"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// Approval prints a held call. Unless full is true, it shortens long arguments and says so.
func (p Printer) Approval(a operator.Approval, full bool) error {
	const maxLines, maxWidth = 30, 300
	fmt.Fprintf(p.w, "%s  %s\n", p.style.Bold(plain.Line(a.ID)), p.status(a))
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(p.w, "  %s %s\n", p.style.Dim(fmt.Sprintf("%-11s", name)), plain.Line(value))
		}
	}
	field("tool", a.Tool)
	field("caller", a.Caller)
	if a.Run != a.Caller {
		field("run", a.Run)
	}
	field("skill", a.Skill)
	field("rule", a.Rule+": "+a.Reason)
	for _, globs := range a.Approvers {
		field("approvers", strings.Join(globs, ", "))
	}
	field("note", a.Note)
	field("destination", a.Destination)
	if a.RuleChanged {
		fmt.Fprintln(p.w, "  "+p.style.Warn("The rule has changed since it held this call."))
	}
	var shortened bool
	for _, part := range []jsonval.Member{{Key: "arguments", Value: a.Args}, {Key: "inputs", Value: a.Inputs}} {
		lines := appendOutline(nil, "    ", part.Value)
		if part.Value.Kind() == jsonval.String { // JSON that the store could keep only as a string
			lines = []string{"    " + plain.Line(part.Value.Text())}
		}
		if lines == nil {
			continue
		}
		fmt.Fprintln(p.w, "  "+p.style.Dim(part.Key))
		if !full && len(lines) > maxLines {
			lines, shortened = lines[:maxLines], true
		}
		for _, line := range lines {
			if cut := plain.Cut(line, maxWidth); !full && cut != line {
				line, shortened = cut, true
			}
			fmt.Fprintln(p.w, line)
		}
	}
	if shortened {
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

// appendOutline appends a line for each value in v. Strings keep their quotes, and each line of a multi-line
// string starts with a bar, so no value can pose as another argument or as part of the listing.
func appendOutline(lines []string, indent string, v *jsonval.Value) []string {
	for _, m := range v.Children() {
		label := "-"
		if v.Kind() == jsonval.Object {
			label = quoteKey(m.Key) + ":"
		}
		switch text := m.Value.Text(); {
		case m.Value.Len() > 0:
			lines = appendOutline(append(lines, indent+label), indent+"  ", m.Value)
		case strings.Contains(text, "\n"):
			lines = append(lines, indent+label)
			for line := range strings.SplitSeq(text, "\n") {
				lines = append(lines, indent+"  | "+plain.Line(line))
			}
		case m.Value.Kind() == jsonval.Number:
			lines = append(lines, indent+label+" "+m.Value.Literal())
		default:
			lines = append(lines, indent+label+" "+plain.Line(string(m.Value.Canonical())))
		}
	}
	return lines
}

// quoteKey puts a key in quotes unless it is an ordinary word.
func quoteKey(key string) string {
	text := plain.Line(jsonval.NewString(key).String())
	if key == "" || text != `"`+key+`"` || strings.ContainsAny(key, " :|") {
		return text
	}
	return key
}
