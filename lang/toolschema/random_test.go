package toolschema

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A source draws small schemas and values from a few names and numbers, so that they often meet.
type source struct{ *rand.Rand }

func newSource(seed int) source { return source{rand.New(rand.NewPCG(uint64(seed), testenv.Seed()))} }

func (s source) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s source) value(depth int) string {
	switch n := s.IntN(4); {
	case depth > 0 && n == 0:
		return "[" + s.pick("", s.value(depth-1), s.value(depth-1)+","+s.value(depth-1)) + "]"
	case depth > 0 && n == 1:
		return s.object(depth)
	}
	return s.pick(`0`, `1`, `2.5`, `"a"`, `"bb"`, `true`, `null`)
}

func (s source) object(depth int) string {
	a, b := `"a":`+s.value(depth-1), `"b":`+s.value(depth-1)
	return "{" + s.pick("", a, b, a+","+b, a+","+b) + "}"
}

// A spelling is a part of a valid schema, the same in a sloppy server's words, and the same with parts that are lost.
type spelling struct{ valid, sloppy, damaged string }

func compose(format string, parts ...spelling) spelling {
	var valid, sloppy, damaged []any
	for _, p := range parts {
		valid, sloppy, damaged = append(valid, p.valid), append(sloppy, p.sloppy), append(damaged, p.damaged)
	}
	return spelling{fmt.Sprintf(format, valid...), fmt.Sprintf(format, sloppy...), fmt.Sprintf(format, damaged...)}
}

var leafKeywords = []spelling{
	{`"type":"integer"`, `"type":"int"`, `"type":"Count"`},
	{`"type":["string","null"]`, `"type":"str|None"`, `"type":[]`},
	{`"type":"array"`, `"type":"LIST"`, `"type":7`},
	{`"exclusiveMinimum":1`, `"minimum":"1","exclusiveMinimum":true`, `"exclusiveMinimum":"one"`},
	{`"maxLength":1`, `"maxLength":"1"`, `"maxLength":-1`},
	{`"pattern":"a"`, `"pattern":"a","description":null`, `"pattern":"("`},
	{`"required":["a"]`, `"required":["a","a"]`, `"required":[1]`},
	{`"enum":[1,"a"]`, `"enum":{"0":1,"2":"a"}`, `"enum":1`},
	{`"$ref":"#/$defs/d"`, `"$ref":"#/$defs/d"`, `"$ref":"#/$defs/gone"`},
	{`"unevaluatedProperties":false`, `"unevaluatedProperties":"false"`, `"unevaluatedProperties":false`},
	{`"unevaluatedItems":false`, `"unevaluatedItems":false`, `"unevaluatedItems":false`},
	{`"additionalProperties":false`, `"additionalProperties":"False"`, `"additionalProperties":false`},
	{`"patternProperties":{"b":true}`, `"patternProperties":{"b":[]}`, `"patternProperties":{"(b)\\1?":true}`},
}

// schema draws a subschema. With mayRefer, it may refer to the definition d.
func (s source) schema(depth int, mayRefer bool) spelling {
	var parts []spelling
	seen := map[string]bool{}
	for range 1 + s.IntN(3) {
		part := leafKeywords[s.IntN(len(leafKeywords))]
		if depth > 0 && s.IntN(4) > 0 {
			format := s.pick(`"not":%s`, `"allOf":[%s,%s]`, `"anyOf":[%s,%s]`, `"oneOf":[%s,%s]`, `"properties":{"a":%s}`,
				`"properties":{"a":%s,"b":%s}`, `"if":%s,"then":%s`, `"if":%s,"else":%s`, `"if":%s,"then":%s,"else":%s`,
				`"items":%s`, `"prefixItems":[%s]`, `"contains":%s,"maxContains":1`, `"dependentSchemas":{"a":%s}`)
			subs := make([]spelling, strings.Count(format, "%s"))
			for i := range subs {
				subs[i] = s.schema(depth-1, mayRefer)
			}
			part = compose(format, subs...)
			if key, _, _ := strings.Cut(format, ":"); s.IntN(12) == 0 && key != `"if"` {
				part.damaged = key + `:7`
			}
		} else if s.IntN(3) > 0 {
			part.damaged = part.valid
		}
		if key, _, _ := strings.Cut(part.valid, ":"); !seen[key] && (mayRefer || key != `"$ref"`) {
			seen[key], parts = true, append(parts, part)
		}
	}
	return compose("{"+strings.TrimSuffix(strings.Repeat("%s,", len(parts)), ",")+"}", parts...)
}

func (s source) toolSchema() spelling {
	return compose(`{"type":"object","$defs":{"d":%s},"properties":{"a":%s},"allOf":[%s]}`,
		s.schema(1, false), s.schema(2, true), s.schema(s.IntN(3), true))
}

// misjudges reports whether a damaged shape is sure of a key of v, as declared or not, and the valid shape disagrees.
func misjudges(damaged, valid *Shape, v *jsonval.Value) bool {
	return v.HasChild(func(m jsonval.Member) bool {
		if v.Kind() == jsonval.Array {
			return misjudges(damaged.Items(), valid.Items(), m.Value)
		}
		a, inDamaged := damaged.Property(m.Key)
		b, inValid := valid.Property(m.Key)
		return inDamaged != inValid && (inDamaged || !damaged.IsUnknown()) || inValid && misjudges(a, b, m.Value)
	})
}

func TestRepairKeepsTheMeaningOrLoosensIt(t *testing.T) {
	var accepted, stillRefused int
	for seed := range 400 {
		s := newSource(seed)
		schema := s.toolSchema()
		written := jsonval.MustParse(schema.valid)
		if repaired, faults := Repair(written); repaired != written || faults != nil {
			t.Fatalf("%s is repaired: %v", written, faults)
		}
		valid, sloppy, damaged := mustCompile(t, schema.valid), mustCompile(t, schema.sloppy), mustCompile(t, schema.damaged)
		validShape, damagedShape := ShapeOf(written), ShapeOf(jsonval.MustParse(schema.damaged))
		for range 20 {
			args := jsonval.MustParse(s.object(3))
			fits, fitsDamaged := valid.Validate(args) == nil, damaged.Validate(args) == nil
			switch {
			case fits != (sloppy.Validate(args) == nil):
				t.Fatalf("%s and %s differ on %s", schema.valid, schema.sloppy, args)
			case fits && !fitsDamaged:
				t.Fatalf("%s accepts %s, and %s does not", schema.valid, args, schema.damaged)
			case fitsDamaged && !meetsGuarantees(damagedShape, args):
				t.Fatalf("the shape of %s rules out %s", schema.damaged, args)
			case misjudges(damagedShape, validShape, args):
				t.Fatalf("%s declares other keys of %s than %s", schema.damaged, args, schema.valid)
			case fits:
				accepted++
			case !fitsDamaged:
				stillRefused++
			}
		}
	}
	if min(accepted, stillRefused) < 800 {
		t.Errorf("too few cases of one kind to mean much: %d accepted, %d refused", accepted, stillRefused)
	}
}

var everyKeyword = strings.Fields(`$schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $ref $dynamicRef
	$recursiveRef $defs definitions $comment title description default examples deprecated readOnly writeOnly format
	contentEncoding contentMediaType contentSchema type enum const minimum maximum exclusiveMinimum exclusiveMaximum
	multipleOf minLength maxLength pattern items prefixItems additionalItems contains minContains maxContains minItems
	maxItems uniqueItems unevaluatedItems properties patternProperties additionalProperties propertyNames required
	minProperties maxProperties dependencies dependentRequired dependentSchemas unevaluatedProperties allOf anyOf oneOf
	not if then else nullable extends`)

// junk draws an object with keywords whose values are of any form.
func (s source) junk(depth int) *jsonval.Value {
	v := jsonval.NewObject()
	for range 1 + s.IntN(2) {
		value := s.pick(s.value(2), `-1`, `"#"`, `"#a"`, `"#/properties/a"`, `"#/default"`, `"%"`, `"a\\b"`, `"a b:"`, `""`,
			`["a","a"]`, `[]`, `{}`, `true`, `"string"`, `"urn:a"`, `"http://[a"`)
		if depth > 0 && s.IntN(3) == 0 {
			value = fmt.Sprintf(s.pick(`%s`, `[%s]`, `{"a":%s}`), s.junk(depth-1))
		}
		v = v.With(s.pick(everyKeyword...), jsonval.MustParse(value))
	}
	return v
}

func TestEverySchemaCompilesAfterOneRepair(t *testing.T) {
	drafts := []string{"", "draft-04", "draft-06", "draft-07", "draft/2019-09", "draft/2020-12", "draft-03"}
	var failures []string
	for seed := range 5000 {
		s := newSource(seed)
		schema := s.junk(2)
		if s.IntN(2) == 0 {
			schema = jsonval.NewObject().WithPath(schema, "properties", "a")
		}
		if draft := s.pick(drafts...); draft != "" {
			schema = schema.With("$schema", jsonval.NewString("http://json-schema.org/"+draft+"/schema"))
		}
		repaired, _ := Repair(schema)
		if _, err := compile(repaired); err != nil {
			failures = append(failures, fmt.Sprintf("%s: %v", schema, err))
		} else if again, _ := Repair(repaired); again != repaired {
			failures = append(failures, fmt.Sprintf("%s is repaired twice", schema))
		}
	}
	slices.SortFunc(failures, func(a, b string) int { return len(a) - len(b) })
	for _, failure := range failures[:min(len(failures), 10)] {
		t.Error(failure)
	}
}

func TestAnyOfAcceptsWhatEachSchemaDoes(t *testing.T) {
	accepted := 0
	for seed := range 400 {
		s := newSource(seed)
		schemas := []*jsonval.Value{s.junk(3), jsonval.MustParse(s.toolSchema().damaged)}
		union := mustCompile(t, AnyOf(schemas).String())
		for _, schema := range schemas {
			compiled := mustCompile(t, schema.String())
			for range 10 {
				args := jsonval.MustParse(s.object(3))
				if compiled.Validate(args) != nil {
					continue
				}
				accepted++
				if err := union.Validate(args); err != nil {
					t.Fatalf("%s accepts %s, but among %s: %v", schema, args, schemas, err)
				}
			}
		}
	}
	if accepted < 800 {
		t.Errorf("only %d cases were accepted", accepted)
	}
}
