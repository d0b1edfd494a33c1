package match

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func TestKindOf(t *testing.T) {
	for want, names := range map[lang.ArgKind]string{
		lang.KindPath: `path paths Path PATH pAtH file_path filePath FilePaths file-name fileName FILE_NAMES
			filepath outfile dir directories workdir cwd
			source sources destination dest src script_path path2 path_list file_to_read path_to_config file_a ſource`,
		lang.KindURL: `url URLs baseURL base_url baseurl uri redirectUri host hosts hostName api_endpoint ` +
			`url_to_fetch href hRef linkHref linkhRef targethref searchHref branch_href endPoint`,
		lang.KindCommand: `command commands cmd shellCommand command_line cmdline script argv`,
		"": `content file_content fileText source_branch target target_branch path_filter file_type
			stashRef stashref StashRefs stash_ref branchRef baseBranchRef searchRef authRef specMd trendPoint unfurl
			profile profile_name resource resourceId xpath json_path
			description transcript javascript subcommand script_name command_id direction ghost curl oldest args name to a _ 1`,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := KindOf(name); got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
	check(t, ParsedCall{}, []row{
		{`path path_glob "/w/**"`, `{"files":[{"path":"/w/a","content":"/etc"}],"include_files":true}`, yes},
		{`path path_glob "/w/**"`, `{"source":"/w/a","destination":"/etc"}`, doubt},
		{`path path_glob "/etc/**"`, `{"url":"file:///etc/a"}`, doubt},
		{`path path_glob "/etc/**"`, `{"imagePathOrUrl":"/etc/a"}`, doubt},
		{`path exists true`, `{"path_or_url":"https://example.com/a","id_or_url":"/etc/a"}`, no},
		{`url cidr "10.0.0.0/8"`, `{"source":"git+https://10.0.0.1/a"}`, doubt},
		{`url cidr "10.0.0.0/8"`, `{"destination":"redis://10.0.0.1"}`, doubt},
		{`url exists true`, `{"source":"git: fix the build","path":"C://a","file":"file://a/b"}`, no},
		{`path exists true`, `{"uri":"https://example.com"}`, no},
		{`url exists true`, `{"uri":"file:///a"}`, no},
	})
}

func TestKindsInRealCatalogs(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t), "data", "catalogs", "*.json"))
	got := map[string]lang.ArgKind{}
	var visit func(v *jsonval.Value)
	visit = func(v *jsonval.Value) {
		for _, m := range v.Get("properties").Members() {
			if kind := KindOf(m.Key); kind != "" {
				got[m.Key] = kind
			}
		}
		for _, m := range v.Children() {
			if m.Key != "outputSchema" {
				visit(m.Value)
			}
		}
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		visit(jsonval.MustParse(string(data)))
	}
	want := map[string]lang.ArgKind{
		"path": "path", "paths": "path", "files": "path", "filename": "path", "source": "path", "destination": "path",
		"url": "url", "host": "url",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
