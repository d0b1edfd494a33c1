package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// The keywords that hold schemas: one for each name, or else one or a list of them.
var (
	schemaMaps = []string{"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}
	subschemas = []string{"items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contains"}
)

// constraints are the keywords that do nothing but refuse values.
var constraints = []string{
	"type", "required", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
	"minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "minContains", "maxContains",
}

// ChoiceMark stands between the path of an `enum` or `const` and one of its texts.
const ChoiceMark = "\x00"

// Unenforced adds to parts, by path, all in a schema that means more than which values are valid:
// the names of its properties, the texts among its choices, and every keyword that is not known to be a constraint.
func Unenforced(parts map[string]string, path string, schema *jsonval.Value) {
	if schema.Kind() == jsonval.String {
		parts[path] = schema.String()
	}
	for i, element := range schema.Elems() {
		Unenforced(parts, path+"["+strconv.Itoa(i)+"]", element)
	}
	for _, m := range schema.Members() {
		switch at := Join(path, m.Key); {
		case slices.Contains(constraints, m.Key):
		case slices.Contains(subschemas, m.Key):
			Unenforced(parts, at, m.Value)
		case slices.Contains(schemaMaps, m.Key) && m.Value.Kind() == jsonval.Object:
			for _, named := range m.Value.Members() {
				parts[Join(at, named.Key)] = "declared"
				Unenforced(parts, Join(at, named.Key), named.Value)
			}
		case m.Key == "enum" || m.Key == "const":
			for _, choice := range wantedChoices(m.Key, m.Value) {
				if text := string(choice.Canonical()); strings.Contains(text, `"`) {
					parts[Join(path, "enum")+ChoiceMark+text] = "offered"
				}
			}
		default:
			parts[at] = string(m.Value.Canonical())
		}
	}
}

// Join adds a key to a dotted path, in quotes if it could be taken for several.
func Join(path, key string) string {
	if !plainKey.MatchString(strings.TrimPrefix(key, "$")) {
		key = strconv.Quote(key)
	}
	return strings.TrimPrefix(path+"."+key, ".")
}
