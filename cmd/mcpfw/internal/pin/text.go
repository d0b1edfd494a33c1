package pin

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/style"
	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/internal/plain"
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
	if slices.ContainsFunc(r.Changes, func(c lockfile.Change) bool { return c.TextOnly }) && !r.Written {
		fmt.Fprintln(&b, "hint: to keep serving a tool whose descriptions or titles alone change, "+
			"add it to its server's `keep_pinned_text`")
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
		for _, form := range server.Forms {
			fmt.Fprintf(&b, ", another form for %s", lockfile.DescribeClient(form))
		}
		b.WriteByte('\n')
		if len(server.KeptText) > 0 {
			fmt.Fprintf(&b, "  kept the pinned text of %s; `mcpfw pin --new-text` takes the server's\n",
				plain.Line(strings.Join(server.KeptText, ", ")))
		}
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
