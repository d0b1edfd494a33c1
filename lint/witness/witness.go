// Package witness builds example tool calls. [NewSchema] builds arguments that are valid for a tool's schema.
// [NewFinder] builds calls that a policy lets through, or proves that there are none.
package witness

import (
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

type (
	// Path leads to one place in a call's arguments. It prints as `$.a[0].b`.
	Path = schema.Path
	// Step selects an object's member by Key or, if Elem is set, an array's element by Index.
	Step = schema.Step
	// Setting asks for a value at a path. A nil Value asks for the path to be absent.
	Setting = schema.Setting
	// Place is a location in the arguments at which the schema declares a scalar.
	Place = schema.Place
)

// Put returns args with the value at a path replaced or, if v is nil, removed.
func Put(args *jsonval.Value, at Path, v *jsonval.Value) *jsonval.Value {
	return schema.Put(args, at, v)
}

// Schema is the schema of one tool's arguments. It is not safe for concurrent use.
type Schema struct{ parsed *schema.Schema }

// NewSchema reads a tool's inputSchema. A nil schema accepts anything.
func NewSchema(inputSchema *jsonval.Value) *Schema { return &Schema{schema.New(inputSchema)} }

// Places lists the places in the schema's order. The first element of an array stands for all of them. Callers
// must not change the list.
func (s *Schema) Places() []Place { return s.parsed.Places() }

// ArgsWith builds the smallest arguments that have a harmless value at the path.
func (s *Schema) ArgsWith(at Path) *jsonval.Value { return s.parsed.ArgsWith(at) }

// Args builds the smallest arguments that have the given values at the given paths, with harmless values elsewhere.
// It reports whether they are valid.
func (s *Schema) Args(set ...Setting) (*jsonval.Value, bool) { return s.parsed.Args(set...) }
