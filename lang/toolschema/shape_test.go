package toolschema

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// meetsGuarantees reports whether a value has the type, enum value and required keys that the shape guarantees.
func meetsGuarantees(s *Shape, v *jsonval.Value) bool {
	if !s.Allows(v.Kind()) || s.Enum() != nil && !slices.ContainsFunc(s.Enum(), v.Equal) {
		return false
	}
	return !slices.ContainsFunc(s.Names(), func(name string) bool {
		return s.Required(name) && v.Kind() == jsonval.Object && v.Get(name) == nil
	})
}

func TestShape(t *testing.T) {
	s := ShapeOf(jsonval.MustParse(`{
		"$defs": {"node": {"type": "object", "properties": {"name": {"type": "string"},
			"children": {"items": {"$ref": "#/$defs/node"}}}}},
		"properties": {
			"tree": {"$ref": "#/$defs/node"},
			"mode": {"anyOf": [{"enum": ["a", "b"], "description": "how"}, {"const": null}]},
			"headers": {"type": "object"}
		},
		"allOf": [{"required": ["tree"]}],
		"oneOf": [{"properties": {"id": {}}, "required": ["mode", "id"]}, {"required": ["mode"]}]
	}`))
	if got := s.Names(); !slices.Equal(got, []string{"tree", "mode", "headers", "id"}) {
		t.Errorf("names: %q", got)
	}
	tree, _ := s.Property("tree")
	children, _ := tree.Property("children")
	name, _ := children.Items().Property("name")
	mode, _ := s.Property("mode")
	headers, _ := s.Property("headers")
	sharedEnum := `{"$defs":{"e":{"enum":[` + strings.Repeat("1,", 50_000) + `1]}},` +
		`"anyOf":[` + strings.Repeat(`{"$ref":"#/$defs/e"},`, 5000) + `true]}`
	_, decoy := s.Property("path")
	_, header := headers.Property("anything")
	for fact, holds := range map[string]bool{
		"a key that is not listed is undeclared":     !decoy,
		"an object with no properties takes any key": header && headers.Open(),
		"types are found through a recursive $ref":   name.Allows(jsonval.String) && !name.Allows(jsonval.Number),
		"what every branch requires is required":     s.Required("tree") && s.Required("mode") && !s.Required("id"),
		"the branches' values add up": len(mode.Enum()) == 3 && mode.Allows(jsonval.Null) &&
			!mode.Allows(jsonval.Bool),
		"a keyword is found in a branch":              mode.Keyword("description").Text() == "how",
		"an exponential schema still has a shape":     ShapeOf(jsonval.MustParse(doubling("anyOf", 60))).Allows(jsonval.Object),
		"a large enum is not copied for each use":     len(ShapeOf(jsonval.MustParse(sharedEnum)).Enum()) == 0,
		"an empty list of properties declares no key": !ShapeOf(jsonval.MustParse(`{"properties":{}}`)).Open(),
	} {
		if !holds {
			t.Errorf("not so: %s", fact)
		}
	}
}
