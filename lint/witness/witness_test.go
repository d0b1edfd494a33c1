package witness_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// object returns a schema whose one required property, a, has the given schema.
func object(property string) string {
	return `{"type":"object","required":["a"],"properties":{"a":` + property + `},
		"$defs":{"n":{"type":"integer","minimum":7},
		"tree":{"type":"object","required":["path"],
			"properties":{"path":{"type":"string"},"kids":{"type":"array","items":{"$ref":"#/$defs/tree"}}}}}}`
}

func TestArgsAreValidForTheSchema(t *testing.T) {
	for property, want := range map[string]string{
		`{}`:                                                                    `"example"`,
		`{"enum":[3,"b"],"type":"string"}`:                                      `"b"`,
		`{"const":{"k":1}}`:                                                     `{"k":1}`,
		`{"$ref":"#/$defs/n"}`:                                                  `7`,
		`{"$ref":"#/$defs/tree"}`:                                               `{"path":"/workspace/notes.txt"}`,
		`{"type":"string","format":"email"}`:                                    `"someone@example.com"`,
		`{"type":"string","maxLength":2}`:                                       `"x"`,
		`{"type":"string","minLength":9}`:                                       `"examplexx"`,
		`{"pattern":"^[A-F]{2}-\\d$"}`:                                          `"AA-1"`,
		`{"pattern":"^(?!b)[a-c]{3}$"}`:                                         `"aaa"`,
		`{"type":["null","boolean"]}`:                                           `false`,
		`{"anyOf":[false,{"type":"integer"}]}`:                                  `1`,
		`{"anyOf":[{"type":"null"},{"type":"string"}]}`:                         `"example"`,
		`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1}`:           `0.5`,
		`{"allOf":[{"$ref":"#/$defs/n"},{"multipleOf":5}]}`:                     `10`,
		`{"type":"object","minProperties":1}`:                                   `{"key0":"example"}`,
		`{"type":"array","minItems":2,"uniqueItems":true}`:                      `["example","examplex"]`,
		`{"type":"array","minItems":2,"prefixItems":[{"const":1},{"const":2}]}`: `[1,2]`,
	} {
		args, ok := witness.NewSchema(jsonval.MustParse(object(property))).Args()
		if got := args.Get("a").String(); !ok || got != want {
			t.Errorf("%s: built %s (valid: %v), want %s", property, got, ok, want)
		}
	}
}

func TestSettings(t *testing.T) {
	s := witness.NewSchema(jsonval.MustParse(object(`{"oneOf":[
		{"type":"object","required":["op"],"properties":{"op":{"const":"stop"}},"additionalProperties":false},
		{"type":"object","required":["op"],"properties":{"op":{"const":"go"},
			"urls":{"type":"array","items":{"type":"string"}}}}]}`)))
	second := schema.Keys("a", "urls").Then(witness.Step{Elem: true, Index: 1})
	args, ok := s.Args(witness.Setting{Path: second, Value: jsonval.NewString("mine")})
	if want := `{"a":{"op":"go","urls":["https://example.com/","mine"]}}`; !ok || args.String() != want {
		t.Errorf("built %s (valid: %v), want %s", args, ok, want)
	}
	if got := second.Get(witness.Put(args, second, jsonval.NewInt(2))).String(); got != "2" {
		t.Errorf("after Put, %s is %s", second, got)
	}
	for _, set := range []witness.Setting{{Path: second, Value: jsonval.NewInt(1)}, {Path: schema.Keys("a")}} {
		if args, ok := s.Args(set); ok {
			t.Errorf("%s counts as valid", args)
		}
	}
}

func TestPlaces(t *testing.T) {
	s := witness.NewSchema(jsonval.MustParse(object(`{"type":"object","required":["odd key"],"properties":{
		"odd key":{"enum":["x"]},"n":{"$ref":"#/$defs/n"},"root":{"$ref":"#/$defs/tree"},"urls":{"type":"array"}}}`)))
	var got []string
	for _, p := range s.Places() {
		got = append(got, fmt.Sprint(p.Path, " ", p.Type, " ", p.Kind, " ", p.Required, " ", p.Constrained))
	}
	want := `$.a["odd key"] string  true true; $.a.n number  false false; ` +
		`$.a.root.path string path false false; $.a.urls[0] string url false false`
	if strings.Join(got, "; ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, "; "), want)
	}
}

func TestEveryPlaceOfRealCatalogs(t *testing.T) {
	for _, real := range testenv.Catalogs(t, "*") {
		for _, tool := range jsonval.MustParse(real.Text).Get("tools").Elems() {
			s := witness.NewSchema(tool.Get("inputSchema"))
			if args, ok := s.Args(); !ok {
				t.Errorf("%s: %s is not valid", tool.Get("name"), args)
			}
			for _, p := range s.Places() {
				if p.Type != jsonval.String || p.Constrained {
					continue
				}
				args, ok := s.Args(witness.Setting{Path: p.Path, Value: jsonval.NewString("https://mine.example/")})
				if !ok || p.Path.Get(args).Text() != "https://mine.example/" {
					t.Errorf("%s at %s: %s is not valid", tool.Get("name"), p.Path, args)
				}
			}
		}
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(object(`{"$ref":"#/$defs/tree"}`))
	f.Add(`{"$ref":"#","required":["a"],"properties":{"a":{"$ref":"#"}},"anyOf":[{"$ref":"#"},{"$ref":"#"}]}`)
	f.Add(object(`{"type":"array","minItems":99999999,"items":{"minLength":1e9,"multipleOf":0}}`))
	f.Fuzz(func(t *testing.T, text string) {
		root, err := jsonval.Parse([]byte(text), jsonval.Limits{})
		if err != nil {
			return
		}
		s := witness.NewSchema(root)
		s.Places()
		if args, _ := s.Args(); args.Kind() != jsonval.Object {
			t.Errorf("built %s", args)
		}
	})
}
