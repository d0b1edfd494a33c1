package listing

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mcpfw/mcpfw/runtime/operator"
)

// SignIns prints sign-ins to servers.
func (p Printer) SignIns(all []operator.SignIn) error {
	if len(all) == 0 {
		fmt.Fprintln(p.w, "Nobody is signed in to a server. `mcpfw login SERVER` signs you in.")
		return p.w.Flush()
	}
	var rows [][]string
	for _, s := range all {
		status := "signed in"
		if !s.Until.IsZero() {
			status += " until " + localTime(s.Until)
		}
		rows = append(rows, []string{
			s.Server, cmp.Or(s.Owner.Subject(), "(mcpfw login)"), localTime(s.Since), cmp.Or(string(s.Ended), status),
			strings.Join(s.Scopes, " "), s.Address,
		})
	}
	p.table("SERVER|WHO|SINCE|STATUS|SCOPES|ADDRESS", rows)
	return p.w.Flush()
}
