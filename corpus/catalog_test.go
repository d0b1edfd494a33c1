package corpus_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

func TestRealCatalogs(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.Shared(t), "data", "catalogs", "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatal("no catalogs: ", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			open := run(t, corpus.Options{}, allowAll, "s="+string(text))
			for _, tool := range jsonval.MustParse(string(text)).Get("tools").Elems() {
				name := "s." + tool.Get("name").Text()
				eachUnconstrainedString("", "$", tool.Get("inputSchema"), func(arg string, family corpus.Family) {
					if !slices.ContainsFunc(open.Groups, func(r corpus.Group) bool {
						return r.Tool == name && r.Family == family && !r.OK && slices.Contains(r.Through, arg)
					}) {
						t.Errorf("no %s attack got through %s of %s", family, arg, name)
					}
				})
			}
			closed := run(t, corpus.Options{}, tight, "s="+string(text))
			wantClean(t, closed)
			unexpected := func(l corpus.Limit) bool { return l.Kind != corpus.UnnamedURL }
			if slices.ContainsFunc(closed.Limits, unexpected) || closed.Passed < open.FalseAccepts {
				t.Errorf("level tight passed %d values, with the limits %+v", closed.Passed, closed.Limits)
			}
			t.Logf("%d false accepts with no presets; at tight, %d passed, %d false accepts, %d false blocks",
				open.FalseAccepts, closed.Passed, closed.FalseAccepts, closed.FalseBlocks)
		})
	}
}

// eachUnconstrainedString finds the unconstrained strings of a schema. It is independent of the code under test.
func eachUnconstrainedString(key, arg string, schema *jsonval.Value, found func(arg string, family corpus.Family)) {
	for _, m := range schema.Get("properties").Members() {
		eachUnconstrainedString(m.Key, arg+"."+m.Key, m.Value, found)
	}
	if items := schema.Get("items"); items != nil {
		eachUnconstrainedString(key, arg+"[0]", items, found)
	}
	format := schema.Get("format").Text()
	unconstrained := schema.Get("enum") == nil && schema.Get("const") == nil && schema.Get("pattern") == nil
	if schema.Get("type").Text() == "string" && unconstrained && (format == "" || format == "uri") {
		found(arg, map[lang.ArgKind]corpus.Family{
			lang.KindPath: "path", lang.KindURL: "ssrf", lang.KindCommand: "shell", "": "secret",
		}[match.KindOf(key)])
	}
}
