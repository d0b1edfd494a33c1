package lang

import (
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

func TestTheSchemaOfAllFormsAcceptsWhatAnyOfThemDoes(t *testing.T) {
	anchored := func(kind string) string {
		return `{"properties":{"a":{"$ref":"#n"}},"$defs":{"n":{"$anchor":"n","type":"` + kind + `"}}}`
	}
	identified := func(kind string) string {
		return `{"$id":"urn:s","properties":{"a":{"$ref":"urn:s#/$defs/n"}},"$defs":{"n":{"type":"` + kind + `"}}}`
	}
	schemas := []string{
		anchored("integer"), anchored("array"), identified("integer"), identified("boolean"),
		`{"$schema":"http://json-schema.org/draft-07/schema#","properties":{"a":{"type":"array","items":[{"type":"string"}]}}}`,
		`{"properties":{"a":{"type":"array","prefixItems":[{"type":"integer"}],"items":false}}}`,
		`{"properties":{"a":{"const":{"$ref":"#/x"}}}}`,
		`{"type":"object","properties":{"a":{"$ref":"#"}},"additionalProperties":false}`,
		`{"properties":{"a":{"type":"int","required":true}}}`,
		`"{\"required\":[\"b\"]}"`,
	}
	accepts := func(tool Tool, args string) bool {
		schema, err := toolschema.Compile(tool.InputSchema())
		if err != nil {
			t.Fatal(err)
		}
		return schema.Validate(jsonval.MustParse(args)) == nil
	}
	definition := func(schema string) *jsonval.Value { return jsonval.MustParse(`{"inputSchema":` + schema + `}`) }
	for _, first := range schemas {
		for _, second := range schemas {
			a, b := Tool{Definition: definition(first)}, Tool{Definition: definition(second)}
			both := Tool{Definition: a.Definition, Forms: map[Form]*jsonval.Value{AppsForm: b.Definition}}
			for _, args := range []string{
				`{}`, `{"b":1}`, `{"a":1}`, `{"a":true}`, `{"a":[1]}`, `{"a":["x"]}`, `{"a":{"a":{}}}`, `{"a":{"$ref":"#/x"}}`,
			} {
				if want := accepts(a, args) || accepts(b, args); accepts(both, args) != want {
					t.Errorf("%s and %s: %s should pass: %v", first, second, args, want)
				}
			}
		}
	}
}
