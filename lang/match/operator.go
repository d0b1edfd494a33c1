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
	// Kind is what the operator takes every value to be, whatever the argument's name: a path for `path_glob`, for
	// example. It is empty for most operators.
	Kind lang.ArgKind
	// Literal is set if a value matches by being equal to an operand. Patterns is set if the operands are patterns, such
	// as globs.
	Literal, Patterns bool
	// OpenEnded says that the operator looks for something in a value, such as excess length or a secret. It does not
	// confine values to a known set.
	OpenEnded bool
	// Heuristic says that the operator can be wrong, so its match may not be used to allow a call.
	Heuristic bool
	// Ancestors and Except say that the operator takes the option of that name.
	Ancestors, Except bool
	// Placeholders says that operands may have placeholders, such as {{project}}.
	Placeholders bool
	// ReadsWordLists says that the operator reads a list of words as one command, together with any `args` beside it.
	ReadsWordLists bool

	// compile is nil for `sql`, whose operands depend on whether it is in a permission: see [NewSQL].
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
	ReadsNumbers // including a number in a string, such as "5"
)

// valueTest is an operator compiled with its operands.
type valueTest interface {
	// read tests one value, given with its location in the call. It returns several outcomes if the value contains
	// several commands or addresses.
	read(call *ParsedCall, at site) outcomeSet
}

var registry = map[lang.Op]Operator{}

func register(op Operator) { registry[op.Name] = op }

// OperatorOf returns the operator of a name, or the zero Operator.
func OperatorOf(name lang.Op) Operator { return registry[name] }

// Operators lists the names of all operators.
func Operators() []lang.Op { return slices.Sorted(maps.Keys(registry)) }
