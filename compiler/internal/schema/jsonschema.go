package schema

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// JSON returns a draft-07 JSON Schema of a source file, for editors. One
// schema serves policy files and test files, so it takes the fields of both.
func JSON() *jsonval.Value {
	e := exporter{defs: jsonval.NewObject()}
	root := e.object(definitions()[string(Document)].object)
	for _, m := range e.object(definitions()[string(Tests)].object).Get("properties").Members() {
		if root.Get("properties").Get(m.Key) == nil {
			root = root.WithPath(m.Value, "properties", m.Key)
		}
	}
	head := jsonval.MustParse(`{"$schema": "http://json-schema.org/draft-07/schema#", "title": "mcpfw policy"}`)
	return mergeObjects(head, root).With("definitions", e.defs)
}

type exporter struct{ defs *jsonval.Value }

func (e *exporter) shape(s *shape) *jsonval.Value {
	if s.name == "" || s.object == nil {
		return e.inline(s)
	}
	if e.defs.Get(s.name) == nil {
		definition := e.inline(s)
		e.defs = e.defs.With(s.name, definition)
	}
	return jsonval.NewObject(jsonval.Field("$ref", jsonval.NewString("#/definitions/"+s.name)))
}

func (e *exporter) inline(s *shape) *jsonval.Value {
	var kinds []*jsonval.Value
	if s.text != nil {
		kinds = append(kinds, s.text.json())
	}
	if s.number != nil {
		kinds = append(kinds, s.number.json())
	}
	if s.boolean {
		kinds = append(kinds, typeSchema("boolean"))
	}
	if s.list != nil {
		list := typeSchema("array").With("items", e.shape(s.list.item))
		if s.list.notEmpty {
			list = list.With("minItems", jsonval.NewInt(1))
		}
		kinds = append(kinds, list)
	}
	if s.object != nil {
		kinds = append(kinds, e.object(s.object))
	}
	if s.null {
		kinds = append(kinds, typeSchema("null"))
	}
	switch len(kinds) {
	case 0:
		return jsonval.NewObject()
	case 1:
		return kinds[0]
	}
	return jsonval.NewObject(jsonval.Field("anyOf", jsonval.NewArray(kinds...)))
}

func (e *exporter) object(s *objectShape) *jsonval.Value {
	if s.key != nil {
		return typeSchema("object").With("propertyNames", s.key.text.json()).With("additionalProperties", e.shape(s.value))
	}
	out := typeSchema("object").With("additionalProperties", jsonval.NewBool(false))
	var required []string
	for _, f := range s.fields {
		property := e.shape(f.shape)
		if f.doc != "" {
			property = property.With("description", jsonval.NewString(strings.ReplaceAll(f.doc, "\n", " ")))
		}
		out = out.WithPath(property, "properties", f.name)
		if f.required {
			required = append(required, f.name)
		}
	}
	return out.With("required", stringArray(required))
}

func (s *textShape) json() *jsonval.Value {
	out := typeSchema("string").With("enum", stringArray(s.words))
	if s.pattern != nil {
		out = out.With("pattern", jsonval.NewString(s.pattern.String()))
	}
	if s.notEmpty {
		out = out.With("minLength", jsonval.NewInt(1))
	}
	return out
}

func (s *numberShape) json() *jsonval.Value {
	out := typeSchema("number")
	if s.integer {
		out = typeSchema("integer")
	}
	if s.min != nil {
		out = out.With("minimum", jsonval.NewInt(*s.min))
	}
	if s.max != nil {
		out = out.With("maximum", jsonval.NewInt(*s.max))
	}
	return out
}

func typeSchema(name string) *jsonval.Value {
	return jsonval.NewObject(jsonval.Field("type", jsonval.NewString(name)))
}

func stringArray(words []string) *jsonval.Value {
	if len(words) == 0 {
		return nil
	}
	return jsonval.NewStrings(words)
}

func mergeObjects(a, b *jsonval.Value) *jsonval.Value {
	for _, m := range b.Members() {
		a = a.With(m.Key, m.Value)
	}
	return a
}
