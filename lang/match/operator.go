package match

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// Operator describes one operator to the rest of mcpfw. Each is registered in a file op_NAME.go.
//
// A new operator also needs its name in lang/rule.go and lang/schema.cue, a row in the prover's operators.go, and
// operands in the random generator. Tests fail until it has them.
type Operator struct {
	Name  lang.Op
	Reads Reads
	// Kind is the kind that the operator assumes a value has, whatever the argument's name.
	Kind lang.ArgKind
	// Literal says that the operands are the matching values themselves. Patterns says that each matches many values.
	Literal, Patterns bool
	// TestsTrait says that the operator tests a trait, such as length, and does not restrict values to a known
	// set.
	TestsTrait bool
	// Heuristic says that the operator is a heuristic that can be wrong, so a match cannot satisfy a permission.
	Heuristic bool
	// Ancestors says that the operator takes the `ancestors` option.
	Ancestors bool
	// ReadsWordLists says that the operator reads a list of words as one value, together with any sibling arguments.
	ReadsWordLists bool

	compile func(lang.Clause) (valueTest, error)
}

// Reads says which types of value an operator can read.
type Reads uint8

// The sets of readable types.
const (
	ReadsAnything Reads = iota
	ReadsScalars
	ReadsTextAndNumbers
	ReadsText
	ReadsNumbers // also in a string
)

// valueTest is an operator with its operands.
type valueTest interface {
	// read returns the outcome of a value, or those of the commands or addresses in it.
	read(s *Subject, at site) outcomeSet
}

var registry = map[lang.Op]Operator{}

func register(op Operator) { registry[op.Name] = op }

// OperatorOf returns the operator of a name, or the zero Operator.
func OperatorOf(name lang.Op) Operator { return registry[name] }

// Operators lists the names of all operators.
func Operators() []lang.Op { return slices.Sorted(maps.Keys(registry)) }
