package testscripts

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// TestSchemaSuite pins each schema of the JSON Schema Test Suite as a tool. It calls the tool through eval with each
// of the schema's instances.
func TestSchemaSuite(t *testing.T) {
	for draft, dialect := range map[string]*jsonval.Value{
		"draft2020-12": nil, "draft7": jsonval.NewString("http://json-schema.org/draft-07/schema#"),
	} {
		files, _ := filepath.Glob(filepath.Join(testenv.Shared(t), "data", "json-schema-suite", draft, "*.json"))
		var tools []*jsonval.Value
		var calls strings.Builder
		type expectation struct {
			tool, name string
			valid      bool
		}
		var want []expectation
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, group := range jsonval.MustParse(string(data)).Elems() {
				name, schema := fmt.Sprint("t", len(tools)), group.Get("schema")
				if schema.Kind() == jsonval.Object {
					schema = schema.With("$schema", dialect) // without $schema, the dialect is 2020-12
				}
				tools = append(tools,
					jsonval.NewObject(jsonval.Field("name", jsonval.NewString(name)), jsonval.Field("inputSchema", schema)))
				for _, c := range group.Get("tests").Elems() {
					args := strings.ReplaceAll(c.Get("data").String(), "\n", "")
					fmt.Fprintf(&calls, `{"tool":"suite.%s","args":%s}`+"\n", name, args)
					description := group.Get("description").Text() + ": " + c.Get("description").Text()
					want = append(want, expectation{name, description, c.Get("valid").True()})
				}
			}
		}
		dir := harness.Dir(t, map[string]string{
			"policy.yaml": "version: 1\nservers: {suite: {command: [unused]}}\npolicies: {p: {default_verdict: allow}}\n",
			"tools.json":  `{"tools":` + jsonval.NewArray(tools...).String() + `}`,
			"calls.jsonl": calls.String(),
		})
		pinned := harness.Run(t, "pin", dir, "--server", "suite", "--from", filepath.Join(dir, "tools.json"))
		decisions := harness.Run(t, "eval", dir, "--calls", filepath.Join(dir, "calls.jsonl"))
		got := strings.Split(strings.TrimSpace(decisions), "\n")
		if len(got) != len(want) || len(want) < 500 {
			t.Fatalf("%s: %d decisions for %d instances", draft, len(got), len(want))
		}
		remote, isRemote := 0, map[string]bool{}
		for _, m := range regexp.MustCompile(`suite\.(\w+), at .* is never fetched`).FindAllStringSubmatch(pinned, -1) {
			isRemote[m[1]] = true
		}
		for i, line := range got {
			decision := jsonval.MustParse(line)
			verdict, reason := decision.Get("verdict").Text(), decision.Get("reason").Text()
			if isRemote[want[i].tool] {
				remote++
			} else if want[i].valid && verdict != "allow" ||
				!want[i].valid && !strings.HasPrefix(reason, "the arguments do not fit") {
				t.Errorf("%s: %s: %s: %s", draft, want[i].name, verdict, reason)
			}
		}
		// Five groups in dynamicRef.json refer to documents on the suite's server, and no $ref is ever fetched.
		if wantRemote := map[string]int{"draft2020-12": 13}[draft]; remote != wantRemote {
			t.Errorf("%s: %d of %d instances have a remote reference, want %d", draft, remote, len(got), wantRemote)
		}
	}
}
