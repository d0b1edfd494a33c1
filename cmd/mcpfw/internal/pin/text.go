package pin

import (
	"fmt"
	"io"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/style"
)

// Text formats the result, in colour if w is a terminal.
func (r *Result) Text(w io.Writer) string {
	var b strings.Builder
	paint := style.For(w)
	for _, change := range r.Changes {
		fmt.Fprintln(&b, paint.Bold(change.String()))
		for line := range strings.Lines(change.Diff) {
			line = strings.TrimSuffix(line, "\n")
			switch {
			case strings.HasPrefix(line, "+"):
				line = paint.Good(line)
			case strings.HasPrefix(line, "-"):
				line = paint.Bad(line)
			}
			fmt.Fprintln(&b, "  "+line)
		}
	}
	if len(r.Changes) > 0 {
		b.WriteByte('\n')
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(&b, paint.Warn(warning.String()))
	}
	for _, server := range r.Servers {
		fmt.Fprintf(&b, "%s: %s", server.Name, report.Count(server.Tools, "tool"))
		if server.Revision != "" {
			fmt.Fprintf(&b, ", revision %s", server.Revision)
		}
		b.WriteByte('\n')
	}
	switch {
	case r.Written:
		fmt.Fprintf(&b, "wrote %s; review it and commit it\n", r.Lock)
	case len(r.Changes) > 0:
		fmt.Fprintf(&b, "%s is out of date; if these changes are wanted, run `mcpfw pin`\n", r.Lock)
	case len(r.Servers) == 0:
		fmt.Fprintln(&b, "nothing to pin: every server says `pinned: false` or `enabled: false`")
	default:
		fmt.Fprintf(&b, "%s is up to date\n", r.Lock)
	}
	return b.String()
}
