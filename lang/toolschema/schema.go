// Package toolschema reads the JSON Schemas of tools' arguments.
//
// Start with [Compile], to validate arguments, or [ShapeOf], to ask what a schema declares.
package toolschema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Schema is a compiled schema. Goroutines may share it.
type Schema struct{ root *jsonschema.Schema }

// Compile reads a schema. No reference is fetched.
func Compile(schema *jsonval.Value) (*Schema, error) {
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(schema.String()))
	if err != nil {
		return nil, err
	}
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(nil)
	if err := c.AddResource("mcpfw:///schema", doc); err != nil {
		return nil, err
	}
	root, err := c.Compile("mcpfw:///schema")
	if err != nil {
		return nil, fmt.Errorf("compile the schema: %w", err)
	}
	return &Schema{root}, nil
}

// Validate says why the arguments do not fit. Absent arguments are an empty object.
func (s *Schema) Validate(args *jsonval.Value) error {
	if args == nil {
		args = jsonval.NewObject()
	}
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(args.String()))
	if err != nil || s.root.Validate(doc) != nil {
		return errors.New("the arguments do not fit the tool's schema")
	}
	return nil
}
