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

// An apiSpec is the OpenAPI document that a gateway serves.
type apiSpec struct {
	doc      *jsonval.Value
	compiler *jsonschema.Compiler
}

func fetchSpec(t *testing.T, g *harness.Gateway) apiSpec {
	var tree any
	if err := yaml.Unmarshal([]byte(g.Do("GET", "/v1/openapi.yaml", "").Body), &tree); err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(tree)
	if err != nil {
		t.Fatal(err)
	}
	d := apiSpec{closeObjects(jsonval.MustParse(string(data)), false), jsonschema.NewCompiler()}
	d.compiler.AssertFormat()
	if err := d.compiler.AddResource("urn:api", plainJSON(t, d.doc.String())); err != nil {
		t.Fatal(err)
	}
	return d
}

// closeObjects makes each object schema refuse undescribed fields. It adds the restriction where a schema is used.
func closeObjects(v *jsonval.Value, used bool) *jsonval.Value {
	v = v.MapChildren(func(m jsonval.Member) jsonval.Member {
		if m.Key == "properties" {
			m.Value = m.Value.MapChildren(func(p jsonval.Member) jsonval.Member {
				return jsonval.Field(p.Key, closeObjects(p.Value, true))
			})
			return m
		}
		return jsonval.Field(m.Key, closeObjects(m.Value, m.Key == "schema" || m.Key == "items"))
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

// check validates a body against the requestBody or the response at path, within the route's operation.
func (d apiSpec) check(t *testing.T, method, route, body string, path ...string) {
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

func (d apiSpec) checkResponse(t *testing.T, method, route string, res harness.Response) {
	t.Helper()
	status := fmt.Sprint(res.Status)
	if res.Status != 200 {
		status = "default"
	}
	d.check(t, method, route, res.Body, "responses", status)
}
