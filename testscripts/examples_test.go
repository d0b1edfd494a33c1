package testscripts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestExamplesPassStrictCheck(t *testing.T) {
	entries, err := os.ReadDir("../examples")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			t.Parallel()
			out := harness.Run(t, "check", "--strict", filepath.Join(testenv.Root(), "examples", entry.Name()))
			if !strings.Contains(out, "cases passed") || strings.Contains(out, "warning:") {
				t.Errorf("an example has tests, and no warning:\n%s", out)
			}
		})
	}
}

func TestRealCatalogsPinAndCompile(t *testing.T) {
	for _, catalog := range testenv.Catalogs(t, "*") {
		dir := harness.Dir(t,
			map[string]string{"policy.yaml": "servers: {real: {command: unused}}\npolicies: {p: {level: tight}}"})
		bundle := filepath.Join(dir, "bundle.json")
		harness.Run(t, "pin", dir, "--server", "real", "--from", catalog.Path)
		harness.Run(t, "compile", dir, "-o", bundle)
		harness.Run(t, "eval", bundle, "--tool", "real.any")

		inspected := jsonval.MustParse(harness.Run(t, "bundle", "inspect", bundle, "--format", "json"))
		pins := inspected.Get("content").Get("servers").Get("real").Get("tools")
		for _, tool := range jsonval.MustParse(catalog.Text).Get("tools").Elems() {
			if name := tool.Get("name").Text(); !pins.Get(name).Get("definition").Equal(tool) {
				t.Errorf("%s: the bundle does not hold the whole of %s", catalog.Name, name)
			}
		}
	}
}
