// Package toolschema reads the JSON Schemas of tools' arguments.
//
// Start with [Compile] to validate arguments, or [ShapeOf] to ask what a schema declares. Schemas come from servers and
// arguments from models, so neither is trusted. Nothing is fetched, and the cost of validation is estimated before it
// starts.
package toolschema

import (
	"errors"
	"fmt"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema/internal/ecma"
)

// Schema is a compiled schema. Goroutines may share it.
type Schema struct {
	root *jsonschema.Schema
	// negation is the schema {"not": root}. Validating against it gives a cheap yes or no, because the library builds no
	// error messages under `not`.
	negation *jsonschema.Schema
	graph
}

const schemaURL = "mcpfw://pinned/schema"

// Compile compiles a schema, as [Repair] returns it. The draft is 2020-12, unless $schema names another. The keyword
// `format` is never enforced.
func Compile(schema *jsonval.Value) (*Schema, error) {
	repaired, _, err := repairWithinLimits(schema)
	if err != nil {
		return nil, err
	}
	return compile(repaired)
}

func compile(schema *jsonval.Value) (*Schema, error) {
	doc, err := new(converter).convert(schema)
	if err != nil {
		return nil, fmt.Errorf("the schema has %w", err)
	}
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(nil)
	c.UseRegexpEngine(newPattern)
	if err := c.AddResource(schemaURL, doc); err != nil {
		return nil, describeSchemaError(err)
	}
	s := &Schema{}
	s.root, err = c.Compile(schemaURL)
	if err != nil {
		return nil, describeSchemaError(err)
	}
	s.graph, err = newGraph(append(dynamicTargets(c, schema, ""), s.root))
	if err != nil {
		return nil, err
	}
	if err := c.AddResource(schemaURL+"-not", map[string]any{"not": map[string]any{"$ref": schemaURL}}); err != nil {
		return nil, describeSchemaError(err)
	}
	s.negation, err = c.Compile(schemaURL + "-not")
	if err != nil {
		return nil, describeSchemaError(err)
	}
	return s, nil
}

var noArgs = jsonval.NewObject()

// Validate returns an error that says why the arguments are invalid, without quoting any value. Absent arguments count
// as an empty object.
func (s *Schema) Validate(args *jsonval.Value) error {
	// The library keeps every failure in memory. So above this many steps, Validate asks only for a yes or no.
	const maxStepsToExplain = 50_000
	if args == nil {
		args = noArgs
	}
	var conv converter
	doc, err := conv.convert(args)
	if err != nil {
		return fmt.Errorf("the arguments have %w", err)
	}
	m := meter{graph: &s.graph, budget: budgetFor(conv)}
	if err := m.charge(s.root, args, 0); err != nil {
		return err
	}
	if m.steps > maxStepsToExplain {
		if s.negation.Validate(doc) == nil {
			return errors.New("the arguments do not fit, and are too large to say where")
		}
		return nil
	}
	if err := s.root.Validate(doc); err != nil {
		return describeFailure(err, args, s.names)
	}
	return nil
}

// pattern is a regular expression from a schema, compiled on first use. If it is too large, a call is refused only
// if it has a value that the pattern must check. So the tool stays usable for other calls.
type pattern struct {
	source   string
	compiled func() (*ecma.Regexp, error)
}

func newPattern(source string) (jsonschema.Regexp, error) {
	return &pattern{source, sync.OnceValues(func() (*ecma.Regexp, error) { return ecma.Compile(source) })}, nil
}

func (p *pattern) String() string { return p.source }

func (p *pattern) MatchString(s string) bool {
	re, err := p.compiled()
	return err == nil && re.MatchString(s)
}
