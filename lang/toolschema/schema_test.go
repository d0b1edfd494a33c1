package toolschema

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func mustCompile(t testing.TB, schema string) *Schema {
	t.Helper()
	s, err := Compile(jsonval.MustParse(schema))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestValidate(t *testing.T) {
	const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#",`
	for _, c := range []struct{ schema, args, want string }{
		{`{"required":["a","b"]}`, `{"a":1}`, `$ lacks "b"`},
		{`{"properties":{"a":{"items":{"type":"string"}}}}`, `{"a":["x",7]}`, `$.a[1] must be string, not number`},
		{`{"properties":{"a b":{"enum":["x","y"]}}}`, `{"a b":"hunter2"}`, `$["a b"] must be one of "x", "y"`},
		{`{"additionalProperties":false}`, `{"hunter2":1}`, `$ has a property that the schema does not list`},
		{`{"additionalProperties":{"maxLength":2}}`, `{"hunter2":"hunter2"}`, `$.* must have at most 2 characters`},
		{`{"propertyNames":{"maxLength":2}}`, `{"hunter2":1}`, `a property's name is not allowed`},
		{
			`{"items":{"maximum":0.5}}`,
			`[1,2,3,4,5]`,
			`$[0] must be at most 0.5; $[1] must be at most 0.5; $[2] must be at most 0.5; and 2 more`,
		},
		{`{"maximum":9007199254740992}`, `9007199254740993`, `$ must be at most 9007199254740992`},
		{`{"multipleOf":0.1}`, `0.3`, ``},
		{`{"uniqueItems":true}`, `[{"a":1,"b":2},{"b":2.0,"a":1}]`, `$ has an item twice`},
		{
			`{"type":"integer"}`,
			`1e999999999`,
			`the arguments have a number with more than 400 digits, or an exponent beyond that`,
		},
		{
			`{"type":"integer"}`,
			`1e-99999999999`,
			`the arguments have a number with more than 400 digits, or an exponent beyond that`,
		},
		{`{"type":"integer"}`, `0e999999999`, ``},
		{`{"prefixItems":[{"type":"string"}]}`, `[1]`, `$[0] must be string, not number`},
		{`{` + draft7 + `"prefixItems":[{"type":"string"}]}`, `[1]`, ``},
		{`{` + draft7 + `"format":"email"}`, `"no"`, ``},
		{`{"pattern":"^(?!x)"}`, `"xy"`, `$ must match the pattern "^(?!x)"`},
		{`{"properties":{"a":{"pattern":"(.)\\1"}}}`, `{}`, ``},
		{
			`{"properties":{"a":{"not":{"pattern":"a{999999}"}}}}`,
			`{"a":"xx"}`,
			`the schema has a pattern that cannot be checked: it is too large`,
		},
		{`{"pattern":"^(a+)+$"}`, `"` + strings.Repeat("a", 5000) + `!"`, `$ must match the pattern "^(a+)+$"`},
		{`{"pattern":"(?=a)a{900}b"}`, `"` + strings.Repeat("a", 1<<20) + `"`, errTooCostly.Error()},
		{`{"items":{"type":"string"}}`, `[` + strings.Repeat(`"a",`, 60_000) + `"a"]`, ``},
		{
			`{"items":{"type":"string"}}`,
			`[` + strings.Repeat(`"a",`, 60_000) + `1]`,
			`the arguments do not fit, and are too large to say where`,
		},
		// Each level of the value doubles the work.
		{`{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`, `[[[[]]]]`, ``},
		{
			`{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`,
			strings.Repeat("[", 60) + strings.Repeat("]", 60),
			errTooCostly.Error(),
		},
		{`{"$dynamicAnchor":"a","not":{"$dynamicRef":"#a"}}`, `1`, errTooCostly.Error()},
	} {
		if got := message(mustCompile(t, c.schema).Validate(jsonval.MustParse(c.args))); got != c.want {
			t.Errorf("%s on %.40s:\n got %s\nwant %s", c.schema, c.args, got, c.want)
		}
	}
	if err := mustCompile(t, `{"type":"object"}`).Validate(nil); err != nil {
		t.Errorf("absent arguments: %v", err)
	}
}

func doubling(keyword string, levels int) string {
	defs := `"d0":{"type":"object"}`
	for i := 1; i <= levels; i++ {
		defs += fmt.Sprintf(`,"d%d":{%q:[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[3]d"}]}`, i, keyword, i-1)
	}
	return fmt.Sprintf(`{"$defs":{%s},"$ref":"#/$defs/d%d"}`, defs, levels)
}

func TestNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a reference was fetched")
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(`false`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, schema := range []string{
		`{"$ref":"` + server.URL + `"}`, `{"$schema":"` + server.URL + `"}`, `{"$ref":"file://` + filepath.ToSlash(file) + `"}`,
	} {
		if err := mustCompile(t, schema).Validate(nil); err != nil {
			t.Errorf("%s: %v", schema, err)
		}
		_, err := compile(jsonval.MustParse(schema))
		if !strings.Contains(message(err), "nothing outside a schema is fetched") {
			t.Errorf("%s, without repair: %v", schema, err)
		}
	}
}

func TestLimitsStillRefuse(t *testing.T) {
	for schema, want := range map[string]string{
		doubling("allOf", 25):       "more than 20000 subschemas",
		doubling("oneOf", 25):       "more than 20000 subschemas",
		`{"minimum":1e999999999}`:   "exponent",
		`{"minimum":"1e999999999"}`: "exponent",
		`{"type":"dict","anyOf":[` + strings.Repeat("{},", maxSchemaObjects) + `{}]}`: "over the limit",
	} {
		if _, err := Compile(jsonval.MustParse(schema)); !strings.Contains(message(err), want) {
			t.Errorf("%.60s: got %v, want %q", schema, err, want)
		}
		faults := Faults(jsonval.MustParse(schema))
		if len(faults) != 1 || faults[0].Effect != Refuses || !strings.Contains(faults[0].Message, want) {
			t.Errorf("%.60s: the faults are %v", schema, faults)
		}
	}
}

// Scalars cost little text and do not count as objects, but each that stands for a subschema becomes several.
func TestRepairStopsAtTheLimit(t *testing.T) {
	const many = 10 * maxSchemaObjects
	var members []string
	for i := range many {
		members = append(members, fmt.Sprintf(`"%d":1`, i))
	}
	list, object := `[`+strings.Repeat("1,", many)+`1]`, `{`+strings.Join(members, ",")+`}`
	for keyword, value := range map[string]string{
		"anyOf": list, "items": list, "properties": object, "dependencies": object,
	} {
		schema := jsonval.MustParse(`{"` + keyword + `":` + value + `}`)
		var err error
		if n := testing.AllocsPerRun(1, func() { _, err = Compile(schema) }); n > 5*many || err == nil {
			t.Errorf("%s: %v allocations, error %v", keyword, n, err)
		}
	}
}

// References lead to values under an unknown keyword, the innermost first.
func TestRepairReadsEachSubschemaOnce(t *testing.T) {
	inner, pointer, refs := `{"allOf":[`+strings.Repeat("{},", 900)+`{"type":"dict"}]}`, "#/x", ""
	for range 20 {
		refs = `{"$ref":"` + pointer + `"},` + refs
		inner, pointer = `{"additionalProperties":`+inner+`}`, pointer+"/additionalProperties"
	}
	if faults := Faults(jsonval.MustParse(`{"anyOf":[` + refs + `{}],"x":` + inner + `}`)); len(faults) != 1 ||
		faults[0].Message != `"dict" is read as object` {
		t.Error(faults)
	}
}

func readShared(t *testing.T, glob string) map[string]*jsonval.Value {
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t), "data", glob))
	if len(paths) == 0 {
		t.Fatalf("no file fits %s", glob)
	}
	files := map[string]*jsonval.Value{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(path)] = jsonval.MustParse(string(data))
	}
	return files
}

// suite returns the groups of the JSON Schema test suite, by name. Those that need the suite's own server are left out.
func suite(t *testing.T) map[string]*jsonval.Value {
	all := map[string]*jsonval.Value{}
	for _, draft := range []string{"draft2020-12", "draft7"} {
		for name, groups := range readShared(t, "json-schema-suite/"+draft+"/*.json") {
			for i, group := range groups.Elems() {
				if draft == "draft7" && group.Get("schema").Kind() == jsonval.Object {
					group = group.WithPath(jsonval.NewString("http://json-schema.org/draft-07/schema#"), "schema", "$schema")
				}
				if _, err := compile(group.Get("schema")); !strings.Contains(message(err), `needs "http://localhost:1234/`) {
					all[fmt.Sprintf("%s/%s/%d: %s", draft, name, i, group.Get("description"))] = group
				}
			}
		}
	}
	return all
}

// TestSuite runs each case on its schema, which must need no repair, and on that schema as a repair would write it.
func TestSuite(t *testing.T) {
	checked := 0
	for name, group := range suite(t) {
		schema := group.Get("schema")
		if repaired, faults := Repair(schema); repaired != schema {
			t.Errorf("%s is rewritten: %v", name, faults)
		}
		forms := []*jsonval.Value{schema}
		if schema.Kind() == jsonval.Object {
			// Only dynamic references do not survive, and a fault says so.
			if rewritten, faults := Repair(schema.With("$vocabulary", jsonval.NewNull())); faults == nil {
				forms = append(forms, rewritten)
			}
		}
		for _, form := range forms {
			s, shape := mustCompile(t, form.String()), ShapeOf(form)
			for _, c := range group.Get("tests").Elems() {
				checked++
				valid, data := c.Get("valid").True(), c.Get("data")
				err := s.Validate(data)
				if valid != (err == nil) || err == errTooCostly { //nolint:errorlint // it is never wrapped
					t.Errorf("%s: %s: %v, in %s", name, c.Get("description"), err, form)
				}
				if valid && !meetsGuarantees(shape, data) {
					t.Errorf("%s: the shape rules out %s", name, data)
				}
			}
		}
	}
	t.Logf("%d cases", checked)
}

func TestCatalogs(t *testing.T) {
	catalogs := readShared(t, "catalogs/*.json")
	for name, catalog := range catalogs {
		for _, tool := range catalog.Get("tools").Elems() {
			s, err := Compile(tool.Get("inputSchema"))
			if err != nil {
				t.Fatalf("%s: %s: %v", name, tool.Get("name"), err)
			}
			if faults := Faults(tool.Get("inputSchema")); faults != nil {
				t.Errorf("%s: %s: %v", name, tool.Get("name"), faults)
			}
			for sub := range s.nodes {
				if p, ok := sub.Pattern.(*pattern); ok {
					if _, err := p.compiled(); err != nil {
						t.Errorf("%s: %s: %v", name, p, err)
					}
				}
			}
		}
	}
}

func FuzzValidate(f *testing.F) {
	f.Add(doubling("anyOf", 3), `{"a":[1,2.5]}`)
	f.Add(`{"properties":{"a":{"pattern":"^(?=a)\\p{L}+$","$ref":"#"}},"unevaluatedProperties":false}`, `{"a":"abc"}`)
	f.Add(`{"$dynamicAnchor":"n","items":{"$dynamicRef":"#n"},"uniqueItems":true,"enum":[[1e3],[]]}`, `[1000]`)
	f.Fuzz(func(t *testing.T, schemaText, argsText string) {
		schema, err := jsonval.Parse([]byte(schemaText), jsonval.Limits{})
		args, argsErr := jsonval.Parse([]byte(argsText), jsonval.Limits{})
		if err != nil || argsErr != nil {
			return
		}
		shape := ShapeOf(schema)
		if s, err := Compile(schema); err == nil && s.Validate(args) == nil && !meetsGuarantees(shape, args) {
			t.Error("the shape rules out valid arguments")
		}
	})
}

func BenchmarkValidate(b *testing.B) {
	s := mustCompile(b,
		`{"type":"object","properties":{"path":{"type":"string"},"head":{"type":"number"}},"required":["path"],`+
			`"additionalProperties":false}`)
	args := jsonval.MustParse(`{"path":"/workspace/src/main.go","head":20}`)
	b.ReportAllocs()
	for b.Loop() {
		if err := s.Validate(args); err != nil {
			b.Fatal(err)
		}
	}
}

func TestArgumentsWithTooManyObjectsAreRefused(t *testing.T) {
	schema, err := Compile(jsonval.MustParse(`{"type":"object"}`))
	if err != nil {
		t.Fatal(err)
	}
	for objects, want := range map[int]string{
		maxObjects: "<nil>", maxObjects + 1: "the arguments have more than 200000 objects",
	} {
		args := jsonval.MustParse(`{"a":[` + strings.Repeat("{},", objects-1) + `0]}`)
		if got := fmt.Sprint(schema.Validate(args)); got != want {
			t.Errorf("%d objects: %s", objects, got)
		}
	}
}
