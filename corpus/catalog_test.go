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
				declared("", "$", tool.Get("inputSchema"), func(arg string, family corpus.Family) {
					if !slices.ContainsFunc(open.Results, func(r corpus.Result) bool {
						return r.Tool == name && r.Family == family && !r.OK && slices.Contains(r.Through, arg)
					}) {
						t.Errorf("no %s attack got through %s of %s", family, arg, name)
					}
				})
			}
			closed := run(t, corpus.Options{}, tight, "s="+string(text))
			wantClean(t, closed)
			if slices.ContainsFunc(closed.Limits, func(l corpus.Limit) bool { return l.Kind != corpus.UnnamedURL }) || closed.Passed < open.FalseAccepts {
				t.Errorf("level tight passed %d values, with the limits %+v", closed.Passed, closed.Limits)
			}
			t.Logf("%d false accepts with no presets; at tight, %d passed, %d false accepts, %d false blocks",
				open.FalseAccepts, closed.Passed, closed.FalseAccepts, closed.FalseBlocks)
		})
	}
}

// declared finds the open strings of a schema, without the code under test.
func declared(key, arg string, schema *jsonval.Value, found func(arg string, family corpus.Family)) {
	for _, m := range schema.Get("properties").Members() {
		declared(m.Key, arg+"."+m.Key, m.Value, found)
	}
	if items := schema.Get("items"); items != nil {
		declared(key, arg+"[0]", items, found)
	}
	format := schema.Get("format").Text()
	if schema.Get("type").Text() == "string" && schema.Get("enum") == nil && schema.Get("const") == nil && schema.Get("pattern") == nil && (format == "" || format == "uri") {
		found(arg, map[lang.ArgKind]corpus.Family{
			lang.KindPath: corpus.Path, lang.KindURL: corpus.SSRF, lang.KindCommand: corpus.Shell, "": corpus.Secret,
		}[match.KindOf(key)])
	}
}
