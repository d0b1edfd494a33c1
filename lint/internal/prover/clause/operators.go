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

// operator is the prover's description of one operator. An empty row, or no row, makes the operator opaque: no
// proof looks into its clauses, and two of them are equal only if they are identical.
type operator struct {
	// operands turns a clause's values into sets that can be compared.
	operands func(lang.Clause) []operand
	// sameAs is another operator with the same meaning.
	sameAs lang.Op
	// opposite is the operator that passes exactly the numbers that this one fails.
	opposite lang.Op
	// hasUnsafeValues is set if a permission with this operator refuses some values outright, with or without `not`.
	hasUnsafeValues bool
	// multiValued is set if one string can contain several values, as a list of addresses does.
	multiValued bool
	// expands is set if the operands model the clause's `expands` and `except`. Otherwise those make the clause opaque.
	expands bool
	// separator joins two samples into a string that matches both operands. No proof depends on it.
	separator string
}

var operators = map[lang.Op]operator{
	lang.OpEq:          {operands: perValue(textOperand), expands: true},
	lang.OpIn:          {operands: perValue(textOperand), sameAs: lang.OpEq, expands: true},
	lang.OpGlob:        {operands: perValue(textOperand), expands: true},
	lang.OpContains:    {operands: perValue(textOperand), separator: " "},
	lang.OpRegex:       {operands: perValue(textOperand), separator: " "},
	lang.OpGt:          {operands: perValue(boundOperand), opposite: lang.OpLte},
	lang.OpGte:         {operands: perValue(boundOperand), opposite: lang.OpLt},
	lang.OpLt:          {operands: perValue(boundOperand), opposite: lang.OpGte},
	lang.OpLte:         {operands: perValue(boundOperand), opposite: lang.OpGt},
	lang.OpLongerThan:  {operands: perValue(boundOperand)},
	lang.OpExists:      {operands: perValue(opaqueOperand)}, // Theory.Clause handles `exists` without a valueTest
	lang.OpPathGlob:    {operands: pathOperands, hasUnsafeValues: true, expands: true},
	lang.OpCIDR:        {operands: perValue(hostOperand)},
	lang.OpEmailDomain: {operands: perValue(hostOperand), multiValued: true, separator: ", "},
	lang.OpRuns:        {operands: commandOperands, hasUnsafeValues: true, multiValued: true, expands: true, separator: "; "},
	lang.OpTouches:     {operands: fileOperands, multiValued: true, expands: true, separator: "; "},
	lang.OpDetect:      {operands: detectorOperands, multiValued: true, separator: " "},
	lang.OpTrusted:     {operands: trustedOperands},
	lang.OpSQL:         {operands: sqlOperands, separator: "; "},
}

// Operators lists the operators that are modelled or declared opaque.
func Operators() []lang.Op { return slices.Sorted(maps.Keys(operators)) }

func isOpaque(op lang.Op) bool { return operators[op].operands == nil }

func operandsOf(c lang.Clause) []operand {
	if isOpaque(c.Op) {
		return perValue(opaqueOperand)(c)
	}
	return operators[c.Op].operands(c)
}

// perValue makes one operand from each value of a clause.
func perValue(one func(lang.Clause, *jsonval.Value) operand) func(lang.Clause) []operand {
	return func(c lang.Clause) (operands []operand) {
		for _, v := range c.Values {
			operands = append(operands, one(c, v))
		}
		return operands
	}
}

func textOperand(c lang.Clause, v *jsonval.Value) operand {
	if isTemplate(c, v.Text()) {
		return newTextTemplate(c, v.Text())
	}
	return newTextSet(c.Op, v, c.IgnoreCase)
}

func boundOperand(c lang.Clause, v *jsonval.Value) operand { return newHalfLine(c.Op, v) }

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
