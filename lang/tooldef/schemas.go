package tooldef

import (
	"net/url"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// An edit returns a changed copy of a value, or the value itself.
type edit func(*jsonval.Value) *jsonval.Value

// mapSchemas edits every schema of a tool, the innermost first. It leaves data alone, such as a `default` or a `const`.
func mapSchemas(definition *jsonval.Value, change edit) *jsonval.Value {
	var visit edit
	visit = func(schema *jsonval.Value) *jsonval.Value {
		if schema.Kind() == jsonval.Array {
			return mapValues(schema, visit)
		}
		if schema.Kind() != jsonval.Object {
			return schema
		}
		return change(schema.MapChildren(func(m jsonval.Member) jsonval.Member {
			switch m.Key {
			case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
				m.Value = mapValues(m.Value, visit)
			case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
				"unevaluatedProperties", "propertyNames", "contentSchema", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
				m.Value = visit(m.Value)
			}
			return m
		}))
	}
	return definition.MapChildren(func(m jsonval.Member) jsonval.Member {
		if m.Key == "inputSchema" || m.Key == "outputSchema" {
			m.Value = visit(m.Value)
		}
		return m
	})
}

func mapValues(container *jsonval.Value, change edit) *jsonval.Value {
	return container.MapChildren(func(m jsonval.Member) jsonval.Member { return jsonval.Field(m.Key, change(m.Value)) })
}

// indexedLists returns the keywords whose items a reference may name by position, as #/properties/a/anyOf/0 does.
func indexedLists(definition *jsonval.Value) map[string]bool {
	keywords := map[string]bool{}
	definition.MapStrings(func(key, text string) string {
		if key == "$ref" || key == "$dynamicRef" {
			pointer, err := url.PathUnescape(text)
			if err != nil {
				pointer = text
			}
			for step := range strings.SplitSeq(pointer, "/") {
				keywords[step] = true
			}
		}
		return text
	})
	return keywords
}
