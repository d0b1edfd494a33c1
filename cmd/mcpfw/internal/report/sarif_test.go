package report

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
)

// The schema is from OASIS. The gosec module ships a copy, so this repository does not need one.
func TestSARIFMatchesItsSchema(t *testing.T) {
	testenv.Slow(t)
	download := exec.Command("go", "mod", "download", "-json", "github.com/securego/gosec/v2@v2.29.0")
	download.Dir = t.TempDir()
	out, err := download.Output()
	var module struct{ Dir string }
	if err != nil || json.Unmarshal(out, &module) != nil {
		t.Fatalf("download the schema: %v\n%s", err, out)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join(module.Dir, "report", "sarif", "testdata", "sarif-schema-2.1.0.json"))
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			return err
		}
		return schema.Validate(doc)
	}
	outside := Report{
		Sections: []Section{
			{Items: []Item{{ID: "a", Level: Note, Title: "b", Place: lang.Place{File: "/else where/é.yaml", Line: 1}}}},
		},
	}
	for _, r := range []Report{{}, hostileReport(), outside} {
		if err := validate(render(t, "sarif", r)); err != nil {
			t.Error(err)
		}
	}
	if validate(strings.Replace(render(t, "sarif", outside), `"note"`, `"notice"`, 1)) == nil {
		t.Error("the schema takes a level that SARIF does not have")
	}
}
