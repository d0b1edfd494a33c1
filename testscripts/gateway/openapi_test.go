package gateway

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// description is the OpenAPI document that a gateway serves.
type description struct {
	doc      *jsonval.Value
	compiler *jsonschema.Compiler
}

func describe(t *testing.T, g *harness.Gateway) description {
	var tree any
	if err := yaml.Unmarshal([]byte(g.Do("GET", "/v1/openapi.yaml", "").Body), &tree); err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(tree)
	if err != nil {
		t.Fatal(err)
	}
	d := description{closed(jsonval.MustParse(string(data)), false), jsonschema.NewCompiler()}
	d.compiler.AssertFormat()
	if err := d.compiler.AddResource("urn:api", plainJSON(t, d.doc.String())); err != nil {
		t.Fatal(err)
	}
	return d
}

// closed has each object refuse the fields that are not described, wherever a schema is used.
func closed(v *jsonval.Value, used bool) *jsonval.Value {
	v = v.MapChildren(func(m jsonval.Member) jsonval.Member {
		if m.Key == "properties" {
			m.Value = m.Value.MapChildren(func(p jsonval.Member) jsonval.Member { return jsonval.Field(p.Key, closed(p.Value, true)) })
			return m
		}
		return jsonval.Field(m.Key, closed(m.Value, m.Key == "schema" || m.Key == "items"))
	})
	if used && (v.Get("properties") != nil || v.Get("$ref") != nil) {
		return v.With("unevaluatedProperties", jsonval.NewBool(false))
	}
	return v
}

func plainJSON(t *testing.T, text string) any {
	v, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return v
}

// check holds a body to the requestBody or the response at path, below an operation.
func (d description) check(t *testing.T, method, route, body string, path ...string) {
	t.Helper()
	node, pointer := d.doc, "#"
	for _, key := range append([]string{"paths", route, strings.ToLower(method)}, path...) {
		node, pointer = node.Get(key), pointer+"/"+strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(key)
	}
	if ref := node.Get("$ref"); ref != nil {
		pointer = ref.Text()
	}
	schema, err := d.compiler.Compile("urn:api" + pointer + "/content/application~1json/schema")
	if err == nil {
		err = schema.Validate(plainJSON(t, body))
	}
	if err != nil {
		t.Errorf("%s %s %v: %v\n%s", method, route, path, err, body)
	}
}

func (d description) checkAnswer(t *testing.T, method, route string, res harness.Response) {
	t.Helper()
	status := fmt.Sprint(res.Status)
	if res.Status != 200 {
		status = "default"
	}
	d.check(t, method, route, res.Body, "responses", status)
}
