// Package witness builds calls: ones that a tool's schema takes, with given
// values in place, and ones that a policy lets through.
//
// Start with [NewSchema] for the first and [NewFinder] for the second.
package witness

import (
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

type (
	// Path leads to one place in a call's arguments. It prints as `$.a[0].b`.
	Path = schema.Path
	// Step is an object's member or, with Elem, an array's element.
	Step = schema.Step
	// Setting puts a value at a place. With no Value, it leaves the place out.
	Setting = schema.Setting
	// Place is somewhere that a schema declares a scalar.
	Place = schema.Place
)

// Put returns args with the value at a path replaced or, if v is nil, removed.
func Put(args *jsonval.Value, at Path, v *jsonval.Value) *jsonval.Value {
	return schema.Put(args, at, v)
}

// Schema is the schema of one tool's arguments. It is not for several goroutines.
type Schema struct{ read *schema.Schema }

// NewSchema reads a tool's inputSchema. With nil, anything fits.
func NewSchema(inputSchema *jsonval.Value) *Schema { return &Schema{schema.New(inputSchema)} }

// Places lists the scalars that the schema declares, in its order. An array is
// seen through its first element. Callers must not change the list.
func (s *Schema) Places() []Place { return s.read.Places() }

// Args builds the smallest arguments that have the settings, with harmless
// values elsewhere, and reports whether the schema takes them.
func (s *Schema) Args(set ...Setting) (*jsonval.Value, bool) { return s.read.Args(set...) }
