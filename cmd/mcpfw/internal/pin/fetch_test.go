package pin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

func TestOnlyTheClientMakesAForm(t *testing.T) {
	tool := func(name string, count int, differsBy any) string {
		return fmt.Sprintf(`{"name":%q,"description":"Has %d rows.","_meta":{"for":"%v"}}`, name, count, differsBy)
	}
	for _, c := range []struct {
		name   string
		tools  func(form lang.Form, start int) string
		forms  string
		starts int
		warns  bool
	}{
		{"the same for all", func(lang.Form, int) string { return tool("a", 0, "") }, "", 3, false},
		{"a count", func(_ lang.Form, n int) string { return tool("a", n, "") }, "", 4, true},
		{"a count that moves once", func(_ lang.Form, n int) string { return tool("a", min(n, 2), "") }, "", 4, true},
		{"a tool that comes late", func(_ lang.Form, n int) string {
			return tool("a", 0, "") + strings.Repeat(","+tool("b", 0, ""), min(n-1, 1))
		}, "", 4, true},
		{"an app", func(f lang.Form, _ int) string { return tool("a", 0, f.HasApps()) }, "apps:a", 4, false},
		{"an app with a count", func(f lang.Form, n int) string { return tool("a", n, f.HasApps()) }, "apps:a", 4, true},
		{"a count beside two forms", func(f lang.Form, n int) string {
			return tool("a", n, f.HasApps()) + "," + tool("b", 0, f.IsMinimal())
		}, "apps:a minimal:b", 5, true},
		{"a count that only apps see", func(f lang.Form, n int) string {
			return tool("b", 0, f.IsMinimal()) + map[bool]string{true: "," + tool("a", n, "")}[f.HasApps()]
		}, "apps:a minimal:b", 6, true},
		{"four forms", func(f lang.Form, _ int) string { return tool("a", 0, f) }, "apps:a minimal:a minimal-apps:a", 6, false},
	} {
		starts := 0
		f := fetcher{list: func(_ context.Context, form lang.Form, _ string) (*operator.ServerCatalog, error) {
			starts++
			return &operator.ServerCatalog{Tools: jsonval.MustParse("[" + c.tools(form, starts) + "]").Elems()}, nil
		}}
		if err := f.run(t.Context()); err != nil {
			t.Fatal(err)
		}
		var forms []string
		for _, form := range lang.OtherForms() {
			for _, name := range slices.Sorted(maps.Keys(f.Pins.Forms[form])) {
				forms = append(forms, string(form)+":"+name)
			}
		}
		if got := strings.Join(forms, " "); got != c.forms || starts != c.starts || len(f.Warnings) > 0 != c.warns {
			t.Errorf("%s: the forms %q after %d starts, with the warnings %v", c.name, got, starts, f.Warnings)
		}
	}
}
