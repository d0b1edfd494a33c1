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

// operator is what the prover knows about an operator. An empty row, or no row, makes the operator opaque: no
// proof looks into its clauses, and two of them are equal only if they are identical.
type operator struct {
	// operands turns a clause's values into sets that can be compared.
	operands func(lang.Clause) []operand
	// sameAs is another operator with the same meaning.
	sameAs lang.Op
	// opposite is the operator that passes exactly the numbers that this one fails.
	opposite lang.Op
	// hasUnsafeValues is set if some values pass no permission, even one with `not`.
	hasUnsafeValues bool
	// multiValued is set if one string can contain several values, as a list of addresses does.
	multiValued bool
	// separator joins two samples into a string that matches both operands. No proof depends on it.
	separator string
}

var operators = map[lang.Op]operator{
	lang.OpEq:          {operands: each(textOperand)},
	lang.OpIn:          {operands: each(textOperand), sameAs: lang.OpEq},
	lang.OpGlob:        {operands: each(textOperand)},
	lang.OpContains:    {operands: each(textOperand), separator: " "},
	lang.OpRegex:       {operands: each(textOperand), separator: " "},
	lang.OpGt:          {operands: each(boundOperand), opposite: lang.OpLte},
	lang.OpGte:         {operands: each(boundOperand), opposite: lang.OpLt},
	lang.OpLt:          {operands: each(boundOperand), opposite: lang.OpGte},
	lang.OpLte:         {operands: each(boundOperand), opposite: lang.OpGt},
	lang.OpLongerThan:  {operands: each(boundOperand)},
	lang.OpExists:      {operands: each(opaqueOperand)}, // Theory.Clause handles it without a test
	lang.OpPathGlob:    {operands: pathOperands, hasUnsafeValues: true},
	lang.OpCIDR:        {operands: each(hostOperand)},
	lang.OpEmailDomain: {operands: each(hostOperand), multiValued: true, separator: ", "},
	lang.OpRuns:        {operands: each(commandOperand), hasUnsafeValues: true, multiValued: true, separator: "; "},
	lang.OpDetect:      {operands: detectorOperands, multiValued: true, separator: " "},
}

// Operators lists the operators that are modelled or declared opaque.
func Operators() []lang.Op { return slices.Sorted(maps.Keys(operators)) }

func isOpaque(op lang.Op) bool { return operators[op].operands == nil }

func operandsOf(c lang.Clause) []operand {
	if isOpaque(c.Op) {
		return each(opaqueOperand)(c)
	}
	return operators[c.Op].operands(c)
}

// each makes one operand from each value of a clause.
func each(one func(lang.Clause, *jsonval.Value) operand) func(lang.Clause) []operand {
	return func(c lang.Clause) (operands []operand) {
		for _, v := range c.Values {
			operands = append(operands, one(c, v))
		}
		return operands
	}
}

func textOperand(c lang.Clause, v *jsonval.Value) operand  { return newTextSet(c.Op, v, c.IgnoreCase) }
func boundOperand(c lang.Clause, v *jsonval.Value) operand { return newHalfLine(c.Op, v) }

func commandOperand(c lang.Clause, v *jsonval.Value) operand {
	return newCommandSet(v.Literal(), c.IgnoreCase)
}

func hostOperand(c lang.Clause, v *jsonval.Value) operand {
	entry := v.Literal()
	if c.Op == lang.OpEmailDomain && !strings.Contains(entry, ".") {
		entry += "." // a word with no dot would name a list
	}
	return newHostSet(c.Op, entry, nil)
}

func detectorOperands(c lang.Clause) (operands []operand) {
	set, _ := detect.Parse(c.Texts()...)
	// A private key makes the longest example, so it comes last.
	for _, name := range append((set &^ detect.PrivateKey).Names(), (set & detect.PrivateKey).Names()...) {
		operands = append(operands, detector(name))
	}
	return operands
}

// opaqueSet is an operand that proofs know nothing about. Its only sample is its own value.
type opaqueSet struct{ value *jsonval.Value }

func opaqueOperand(_ lang.Clause, v *jsonval.Value) operand { return opaqueSet{v} }

func (opaqueSet) subset(operand) (must, may bool)   { return false, false }
func (opaqueSet) disjoint(operand) (must, may bool) { return false, false }
func (opaqueSet) language() *regular.Language       { return nil }
func (u opaqueSet) samples() []*jsonval.Value       { return []*jsonval.Value{u.value} }
