package clause

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
)

// operator is what the prover knows of one. An empty row declares it opaque: no proof looks into its
// clauses, and two are equal only if they are identical. An operator with no row is treated the same.
type operator struct {
	// operands turns a clause's values into sets that can be compared.
	operands func(lang.Clause) []operand
	// sameAs is an operator that means the same, and opposite one that passes the numbers which this fails.
	sameAs, opposite lang.Op
	// unsafe says that some values pass no permission, even with `not`.
	unsafe bool
	// several says that it finds several values in one text.
	several bool
	// joint makes one text that fits two operands. It only helps to build examples.
	joint string
}

var operators = map[lang.Op]operator{
	lang.OpEq:          {operands: each(textOperand)},
	lang.OpIn:          {operands: each(textOperand), sameAs: lang.OpEq},
	lang.OpGlob:        {operands: each(textOperand)},
	lang.OpContains:    {operands: each(textOperand), joint: " "},
	lang.OpRegex:       {operands: each(textOperand), joint: " "},
	lang.OpGt:          {operands: each(boundOperand), opposite: lang.OpLte},
	lang.OpGte:         {operands: each(boundOperand), opposite: lang.OpLt},
	lang.OpLt:          {operands: each(boundOperand), opposite: lang.OpGte},
	lang.OpLte:         {operands: each(boundOperand), opposite: lang.OpGt},
	lang.OpLongerThan:  {operands: each(boundOperand)},
	lang.OpExists:      {operands: each(opaqueOperand)}, // Space.Clause models it with no test
	lang.OpPathGlob:    {operands: pathOperands, unsafe: true},
	lang.OpCIDR:        {operands: each(hostOperand)},
	lang.OpEmailDomain: {operands: each(hostOperand), several: true, joint: ", "},
	lang.OpRuns:        {operands: each(commandOperand), unsafe: true, several: true, joint: "; "},
	lang.OpDetect:      {operands: detectorOperands, several: true, joint: " "},
}

// Operators lists those that are modelled or declared opaque.
func Operators() []lang.Op { return slices.Sorted(maps.Keys(operators)) }

func isOpaque(op lang.Op) bool { return operators[op].operands == nil }

func operandsOf(c lang.Clause) []operand {
	if isOpaque(c.Op) {
		return each(opaqueOperand)(c)
	}
	return operators[c.Op].operands(c)
}

func each(one func(lang.Clause, *jsonval.Value) operand) func(lang.Clause) []operand {
	return func(c lang.Clause) (operands []operand) {
		for _, v := range c.Values {
			operands = append(operands, one(c, v))
		}
		return operands
	}
}

func textOperand(c lang.Clause, v *jsonval.Value) operand  { return newText(c.Op, v, c.IgnoreCase) }
func boundOperand(c lang.Clause, v *jsonval.Value) operand { return newHalfLine(c.Op, v) }

func commandOperand(c lang.Clause, v *jsonval.Value) operand {
	return newCommand(v.Literal(), c.IgnoreCase)
}

func hostOperand(c lang.Clause, v *jsonval.Value) operand {
	entry := v.Literal()
	if c.Op == lang.OpEmailDomain && !strings.Contains(entry, ".") {
		entry += "." // or it would name a list
	}
	return newHost(c.Op, entry, nil)
}

func detectorOperands(c lang.Clause) (operands []operand) {
	set, _ := detect.Parse(c.Texts()...)
	// A private key makes the longest example, so it comes last.
	for _, name := range append((set &^ detect.PrivateKey).Names(), (set & detect.PrivateKey).Names()...) {
		operands = append(operands, detector(name))
	}
	return operands
}

// unknownSet is an operand of which nothing is known, but that it may make an example of itself.
type unknownSet struct{ value *jsonval.Value }

func opaqueOperand(_ lang.Clause, v *jsonval.Value) operand { return unknownSet{v} }

func (unknownSet) within(operand) (sure, may bool) { return false, false }
func (unknownSet) apart(operand) (sure, may bool)  { return false, false }
func (unknownSet) language() *regular.Language     { return nil }
func (u unknownSet) samples() []*jsonval.Value     { return []*jsonval.Value{u.value} }
