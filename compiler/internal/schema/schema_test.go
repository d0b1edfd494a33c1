package schema

import (
	"bytes"
	"os"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

const wholeTests = `
version: 1
tests:
  - {name: a, policy: p, call: {tool: t, args: {a: [1]}, surface: mcp, caller: c, cost_cents: 1}, expect: pins}
  - {name: b, steps: [{wait: 1m}, {call: {tool: t}, result: {}, repeat: 2, approve: true,
      expect: {verdict: deny, output: clean, signals: [s]}}]}
accept: [{attack: ssrf, tool: t, reason: r}]
`

var replacements = jsonval.MustParse(`[null, true, -1, 1.5, "", "a b", [], ["x"], {}, {"x": 1}]`).Elems()

// mutants yields v with each value in turn removed or replaced.
func mutants(v *jsonval.Value, yield func(*jsonval.Value)) {
	for _, r := range replacements {
		yield(r)
	}
	for _, child := range v.Children() {
		if v.Kind() == jsonval.Object {
			yield(v.With(child.Key, nil))
			yield(v.With(child.Key, nil).With("no such.key", child.Value))
		}
		mutants(child.Value, func(mutant *jsonval.Value) {
			yield(v.MapChildren(func(m jsonval.Member) jsonval.Member {
				if m == child {
					m.Value = mutant
				}
				return m
			}))
		})
	}
}

// parseQuoted parses JSON and marks every scalar as quoted, so that the checker converts none to another kind.
func parseQuoted(t *testing.T, v *jsonval.Value) *syntax.Node {
	n := parse(t, v.Bytes())
	var quote func(*syntax.Node)
	quote = func(n *syntax.Node) {
		n.Unquoted = false
		for _, item := range n.Items {
			quote(item)
		}
		for _, f := range n.Fields {
			quote(f.Value)
		}
	}
	quote(n)
	return n
}

func parse(t *testing.T, text []byte) *syntax.Node {
	var errs syntax.Errors
	trees := (&syntax.YAML{Errs: &errs}).Parse("f", text)
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	return trees[0]
}

// TestAgreesWithCUE gives mutants of every field to the checker, to CUE's own evaluator and to the JSON Schema.
func TestAgreesWithCUE(t *testing.T) {
	whole, err := os.ReadFile("../../testdata/whole.yaml")
	if err != nil {
		t.Fatal(err)
	}
	ctx := cuecontext.New()
	inCUE, inJSON := ctx.CompileString(Source()), jsonSchema(t)
	stride, tried, acceptedCount := 7, 0, 0 // CUE is slow, so a quick run takes a sample
	if os.Getenv("MCPFW_TEST_SLOW") != "" {
		stride = 1
	}
	for def, text := range map[Definition][]byte{Document: whole, Tests: []byte(wholeTests)} {
		var errs syntax.Errors
		valid := parse(t, text)
		Check(&errs, valid, def)
		if len(errs) > 0 {
			t.Fatal(errs)
		}
		for _, part := range valid.JSON().Members() {
			mutants(part.Value, func(mutant *jsonval.Value) {
				tried++
				if tried%stride != 0 {
					return
				}
				file := jsonval.NewObject(jsonval.Field(part.Key, mutant))
				var errs syntax.Errors
				Check(&errs, parseQuoted(t, file), def)
				definition := inCUE.LookupPath(cue.ParsePath(string(def)))
				cueErr := definition.Unify(ctx.CompileBytes(file.Bytes())).Validate(cue.Concrete(true))
				instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(file.Bytes()))
				jsonErr := inJSON.Validate(instance)
				accepted := len(errs) == 0
				if accepted != (cueErr == nil) || accepted != (jsonErr == nil) {
					t.Fatalf("%s\nthe checker: %v\nCUE: %v\nJSON Schema: %v", file, errs.Err(), cueErr, jsonErr)
				}
				if accepted {
					acceptedCount++
				}
			})
		}
	}
	if acceptedCount == 0 || acceptedCount*stride > tried/2 {
		t.Errorf("%d of %d mutants were accepted: the comparison is one-sided", acceptedCount, tried/stride)
	}
}

func jsonSchema(t *testing.T) *jsonschema.Schema {
	doc, _ := jsonschema.UnmarshalJSON(bytes.NewReader(JSON().Bytes()))
	c := jsonschema.NewCompiler()
	if err := c.AddResource("mem:schema", doc); err != nil {
		t.Fatal(err)
	}
	return c.MustCompile("mem:schema")
}
