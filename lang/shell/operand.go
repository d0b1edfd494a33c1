package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/shell/program"
)

// plainOperand is an operand in the form in which operands are compared.
type plainOperand struct {
	Operand
	// names has what the operand comes down to, if the program has several spellings for it.
	names []string
	// several is set if the operand may stand for any operands at all.
	several bool
}

// plainOperands reads HEAD:refs/heads/main as main, and secret/db as secrets and db.
func (r *Reading) plainOperands() (plain []plainOperand) {
	roles := r.OperandRoles()
	hasResources := slices.Contains(roles.Roles, program.Resource)
	for i, o := range r.Operands {
		// An earlier operand may be an option's value, which moves this one to an earlier place.
		switch role := roles.Role(i, len(r.Operands)); {
		case role == program.Refspec:
			branch := o.Text[strings.LastIndexByte(o.Text, ':')+1:]
			branch = strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(branch, "+"), "refs/"), "heads/")
			plain = append(plain, plainOperand{o, []string{branch}, o.Dynamic || branch == "" || strings.Contains(branch, "*")})
		case role == program.Resource || hasResources && (strings.Contains(o.Text, "/") || i > 0 && r.Operands[i-1].MaybeValue):
			types, name, named := strings.Cut(o.Text, "/")
			resource := plainOperand{Operand: o, several: o.Dynamic && !strings.Contains(o.Lead(), "/")}
			for typed := range strings.SplitSeq(strings.ToLower(types), ",") {
				typed, _, _ = strings.Cut(typed, ".")
				resource.names = append(resource.names, cmp.Or(r.Known.Resources[typed], typed))
			}
			plain = append(plain, resource)
			if named && !resource.several {
				o.Word = o.from(len(o.Text) - len(name))
				plain = append(plain, plainOperand{Operand: o})
			}
		default:
			plain = append(plain, plainOperand{Operand: o})
		}
	}
	return plain
}

func (o plainOperand) mayBe(want plainOperand) bool {
	lacks := func(name string) bool { return !slices.Contains(o.names, name) && !mayBeSame(o.Word, name) }
	return o.several || want.names == nil && !lacks(want.Text) || want.names != nil && !slices.ContainsFunc(want.names, lacks)
}
