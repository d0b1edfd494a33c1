package toolschema

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func TestRepair(t *testing.T) {
	const gone, bad = `{"$ref":"#/$defs/gone"}`, `"(a)\\1"`
	// Each schema is that of the argument a, and the places are below it. A place with ! is not enforced.
	for _, c := range []struct{ schema, accepts, refuses, places string }{
		{`{"type":"int"}`, `5`, `"5", 1.5`, `/type`},
		{`{"type":["STRING","str","None"]}`, `"x", null`, `1`, `/type`},
		{`{"type":"float | None"}`, `1.5, null`, `"x"`, `/type`},
		{`{"type":["bool",null]}`, `true, null`, `1`, `/type`},
		{`{"type":"list","items":"str"}`, `["x"]`, `[1], {}`, `/type /items`},
		{`{"type":"any","minimum":1}`, `"x", 1, null`, `0`, `/type`},
		{`{"type":"Address","maxLength":1}`, `{}, 1, "x"`, `"xy"`, `!/type`},
		{`{"type":["string","uuid"]}`, `1, "x"`, ``, `!/type`},
		{`{"type":[]}`, `1`, ``, `!/type`},
		{`"string"`, `"x"`, `1`, `/`},
		{`null`, `1`, ``, `!/`},
		{`[]`, `1`, ``, `/`},
		{`{"properties":{"b":{"required":true},"c":{"required":false}}}`, `{"b":1}`, `{}`,
			`/properties/b/required /properties/c/required`},
		{`{"required":"b"}`, `{"b":1}`, `{}`, `/required`},
		{`{"required":["b","b"]}`, `{"b":1}`, `{}`, `/required`},
		{`{"required":["b",1]}`, `{"b":1}`, `{}`, `!/required`},
		{`{"required":{"0":"b","2":"c"}}`, `{"b":1,"c":1}`, `{"b":1}`, `/required`},
		{`{"type":"string","description":null,"enum":null,"title":7}`, `"x"`, `1`, `/description /enum /title`},
		{`{"type":"string","enum":null,"const":null}`, `"x"`, `1`, `/enum !/const`},
		{`{"minimum":0,"exclusiveMinimum":true}`, `1`, `0`, `/exclusiveMinimum`},
		{`{"maximum":1,"exclusiveMaximum":false}`, `1`, `2`, `/exclusiveMaximum`},
		{`{"exclusiveMinimum":true}`, `-1`, ``, `/exclusiveMinimum`},
		{`{"maximum":"10","minLength":"2","uniqueItems":"true"}`, `10, "xy"`, `11, "x", [1,1]`,
			`/maximum /minLength /uniqueItems`},
		{`{"maximum":"many","maxLength":-1,"multipleOf":0}`, `11, "x"`, ``, `!/maximum !/maxLength !/multipleOf`},
		{`{"maxLength":18446744073709551616}`, `"x"`, ``, ``},
		{`{"items":[{"type":"string"},{"$ref":"#/properties/a/items/0"}],"additionalItems":false}`,
			`["x","y"]`, `["x",1], ["x","y","z"]`, `/items`},
		{`{"properties":[],"additionalProperties":"false"}`, `{}`, `{"b":1}`, `/properties /additionalProperties`},
		{`{"properties":["b"],"additionalProperties":false}`, `{"b":1}`, ``, `!/properties`},
		{`{"anyOf":[],"allOf":[],"type":"string"}`, `"x"`, `1`, `!/anyOf /allOf`},
		{`{"enum":"x"}`, `"y"`, ``, `!/enum`},
		{`{"enum":[]}`, ``, `"x"`, `!/enum`},
		{`{"dependencies":{"b":"c"}}`, `{"b":1,"c":1}`, `{"b":1}`, `/dependencies/b`},
		{`{"type":"string","enum":["x"],"nullable":true}`, `"x", null`, `"y"`, ``},
		{`{"allOf":[{"type":"string"}],"nullable":true}`, `"x", null`, `1`, ``},
		{`{"type":"string","pattern":"("}`, `"x"`, `1`, `!/pattern`},
		{`{"pattern":"^[[:alpha:]]+$"}`, `"x"`, ``, `!/pattern`},
		{`{"pattern":"a{999999}"}`, `1`, `"x"`, `!/pattern`},
		{`{"$ref":"#/$defs/gone","type":"object"}`, `{}`, `1`, `!/$ref`},
		{`{"$ref":"https://schemas.example/a.json"}`, `1`, ``, `!/$ref`},
		{`{"$ref":"#/$defs/b","$defs":{"b":{"type":"string"}}}`, `"x"`, `1`, `/$ref`},
		{`{"allOf":[{"$ref":"#/properties/a"}],"type":"string"}`, `"x"`, `1`, `!/allOf/0/$ref`},
		{`{"anyOf":[{"$id":"T","type":"string"},{"$id":"T","type":"string"}]}`, `"x"`, `1`, ``},
		{`{"id":"T","$schema":"http://json-schema.org/draft-03/schema#","divisibleBy":2,"extends":{"minimum":1}}`,
			`2`, `3, 0`, `/$schema`},
		{`{"$id":"T","$schema":"https://json-schema.org/draft/07/schema","prefixItems":[false]}`, `[1]`, ``, `/$schema`},

		// What is left out must not make the keywords around it refuse more.
		{`{"not":` + gone + `}`, `1`, ``, `!/not !/not/$ref`},
		{`{"oneOf":[{"type":"string"},{"type":"string","pattern":` + bad + `}]}`, `"x"`, `1`, `!/oneOf !/oneOf/1/pattern`},
		{`{"if":` + gone + `,"then":{"type":"string"},"else":{"type":"null"}}`, `"x", null`, `1`, `!/if !/if/$ref`},
		{`{"contains":` + gone + `,"maxContains":1}`, `[1,2]`, `[]`, `!/maxContains !/contains/$ref`},
		{`{"patternProperties":{` + bad + `:{}},"additionalProperties":false}`, `{"aa":1}`, ``, `!/patternProperties`},
		{`{"allOf":[` + gone + `],"unevaluatedProperties":false}`, `{"b":1}`, ``, `!/allOf/0/$ref`},
		{`{"prefixItems":1,"items":false}`, `[1]`, ``, `!/prefixItems`},
		// What is understood still counts under them.
		{`{"not":{"type":"int"}}`, `"x"`, `1`, `/not/type`},
	} {
		text := `{"type":"object","properties":{"a":` + c.schema + `}}`
		s := mustCompile(t, text)
		for want, values := range map[bool]string{true: c.accepts, false: c.refuses} {
			for _, v := range jsonval.MustParse("[" + values + "]").Elems() {
				if err := s.Validate(jsonval.NewObject(jsonval.Field("a", v))); want != (err == nil) {
					t.Errorf("%s on %s: %v", c.schema, v, err)
				}
			}
		}
		var places []string
		_, faults := Repair(jsonval.MustParse(text))
		for _, f := range faults {
			place := "/" + strings.TrimPrefix(strings.TrimPrefix(f.Place, "/properties/a"), "/")
			if f.Effect != Understood {
				place = "!" + place
			}
			places = append(places, place)
		}
		if !slices.Equal(places, strings.Fields(c.places)) {
			t.Errorf("%s: faults at %q, want %s", c.schema, places, c.places)
		}
	}
}

func TestARepairedRootTakesOnlyObjects(t *testing.T) {
	for _, schema := range []string{
		`null`, `[]`, `{"type":"any"}`, `{"$ref":"#/gone"}`, `{"type":"Args","items":{"$ref":"#"}}`, `"{\"title\":\"t\"}"`,
	} {
		s := mustCompile(t, schema)
		if s.Validate(nil) != nil || s.Validate(jsonval.NewString(`{"path":"/etc"}`)) == nil {
			t.Errorf("%s does not take just objects", schema)
		}
	}
}

func TestWhatIsLeftOutDeclaresNoKey(t *testing.T) {
	for _, schema := range []string{
		`null`, `{"properties":[]}`, `{"properties":null}`, `{"properties":7}`, `{"$ref":"#/gone"}`, `{"type":"Args"}`,
	} {
		if _, declared := ShapeOf(jsonval.MustParse(schema)).Property("path"); declared {
			t.Errorf("%s declares a made-up key", schema)
		}
	}
	list, _ := ShapeOf(jsonval.MustParse(`{"properties":{"list":{"$ref":"#/gone"}}}`)).Property("list")
	if _, declared := list.Items().Items().Property("path"); declared || !list.DeclaresTextAndJSON() {
		t.Error("a reference that leads nowhere declares a made-up key, or rules out JSON text")
	}
}
