package match

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// Operator is all that the rest of mcpfw knows of one operator. Each is registered by a file op_NAME.go.
//
// A new one also needs its name in lang/rule.go and lang/schema.cue, a row in the prover's
// operators.go, and operands in the random generator. Tests fail until it has them.
type Operator struct {
	Name  lang.Op
	Reads Reads
	// Kind is what it takes a value for, whatever the argument's name.
	Kind lang.ArgKind
	// Literal says that its operands are the values that pass, and Patterns that each stands for many.
	Literal, Patterns bool
	// Screens says that it looks for a trait, such as a length, and does not say which values may stand.
	Screens bool
	// Detects says that it can miss what it looks for, so that a match earns no permission.
	Detects bool
	// Ancestors says that it takes the option of that name.
	Ancestors bool
	// Lists says that it reads a list of words as one value, together with the arguments beside it.
	Lists bool

	compile func(lang.Clause) (test, error)
}

// Reads says which types of value an operator can read.
type Reads uint8

// The choices.
const (
	ReadsAnything Reads = iota
	ReadsScalars
	ReadsTextAndNumbers
	ReadsText
	ReadsNumbers // also in a string
)

// test is an operator with its operands.
type test interface {
	// read returns the outcome of a value, or those of the commands or addresses in it.
	read(s *Subject, at site) outcomes
}

var registry = map[lang.Op]Operator{}

func register(op Operator) { registry[op.Name] = op }

// OperatorOf returns the operator of a name, or the zero Operator.
func OperatorOf(name lang.Op) Operator { return registry[name] }

// Operators lists the names of all operators.
func Operators() []lang.Op { return slices.Sorted(maps.Keys(registry)) }
