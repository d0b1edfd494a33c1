package engine_test

import (
	"bytes"
	"io/fs"
	"os"
	"testing"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// eachTextFile reads the files under root that are UTF-8 and have no NUL, except Git's own.
func eachTextFile(t *testing.T, root fs.FS, f func(path, text string)) {
	t.Helper()
	err := fs.WalkDir(root, ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && d.Name() == ".git":
			return fs.SkipDir
		case !d.Type().IsRegular():
			return nil
		}
		data, err := fs.ReadFile(root, path)
		if len(data) > 0 && utf8.Valid(data) && !bytes.Contains(data, []byte{0}) {
			f(path, string(data))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// fileResult is what the reference filesystem server answers when it reads a file.
func fileResult(text string) *jsonval.Value {
	block := jsonval.NewObject(jsonval.TextField("type", "text"), jsonval.TextField("text", text))
	return jsonval.NewObject(jsonval.Field("content", jsonval.NewArray(block)),
		jsonval.Field("structuredContent", jsonval.NewObject(jsonval.TextField("content", text))))
}

func TestFewFilesOfRepositoriesAreBlocked(t *testing.T) {
	root := os.DirFS(testenv.Checkouts(t))
	for name, policy := range map[string]string{"default": "{}", "tight": "{level: tight}"} {
		t.Run(name, func(t *testing.T) {
			e := load(t, "policies: {p: "+policy+"}", engine.Options{})
			files, outcomes := 0, map[lang.OutputOutcome]int{}
			eachTextFile(t, root, func(path, text string) {
				in := e.Inspect(lang.Call{Tool: "files.read"}, fileResult(text))
				files++
				outcomes[in.Outcome]++
				if in.Outcome != lang.Clean {
					t.Log(in.Outcome, path, in.Signals)
				}
			})
			t.Logf("%d files: %v", files, outcomes)
			if files == 0 || outcomes[lang.Blocked]*1000 > files {
				t.Errorf("%d of %d files are blocked, and at most 0.1%% may be", outcomes[lang.Blocked], files)
			}
		})
	}
}
