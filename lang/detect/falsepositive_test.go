package detect

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func goRoot(t testing.TB) string {
	t.Helper()
	out, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

// eachFile reads the files under root that have one of the extensions, except Go's tests and their data.
func eachFile(t testing.TB, root string, extensions []string, f func(path, text string)) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && d.Name() == "testdata":
			return fs.SkipDir
		case !d.Type().IsRegular() || strings.HasSuffix(path, "_test.go") || !slices.Contains(extensions, filepath.Ext(path)):
			return nil
		}
		data, err := os.ReadFile(filepath.Join(root, path))
		if err == nil {
			f(path, string(data))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// checkFalsePositives scans each file as a tool result. It fails if a detector group flags more than maxPercent of
// them.
func checkFalsePositives(t *testing.T, root string, extensions []string, maxPercent float64) {
	groups := []string{"secret", "pii", "injection"}
	files, flagged := 0, map[string]int{}
	eachFile(t, root, extensions, func(path, text string) {
		files++
		result := jsonval.MustParse(`{"type":"text"}`).With("text", jsonval.NewString(text))
		found := ScanMessage(jsonval.NewObject(jsonval.Field("content", jsonval.NewArray(result))), Secret|PII|Injection)
		for _, group := range groups {
			if want := mustParse(t, group); found&want != 0 {
				flagged[group]++
				span := Find(text, want)[0]
				t.Logf("%s: %s in %q", path, span.Detector, text[max(span.Start-40, 0):min(span.End+10, span.Start+70, len(text))])
			}
		}
	})
	if files < 100 {
		t.Fatalf("only %d files under %s", files, root)
	}
	for _, group := range groups {
		share := 100 * float64(flagged[group]) / float64(files)
		t.Logf("%s: %d of %d files, %.3f%%", group, flagged[group], files, share)
		if share > maxPercent {
			t.Errorf("%s: more than %v%% of the files", group, maxPercent)
		}
	}
}

func TestFalsePositivesInGoSource(t *testing.T) {
	testenv.Slow(t)
	checkFalsePositives(t, filepath.Join(goRoot(t), "src"), []string{".go"}, 0.1)
}

func TestFalsePositivesInNodePackages(t *testing.T) {
	root := filepath.Join(testenv.Node(t), "node_modules")
	checkFalsePositives(t, root, []string{".js", ".mjs", ".cjs", ".ts", ".mts", ".json", ".md", ".yml", ".yaml"}, 0.5)
}

func TestCatalogsAndProtocolExamplesAreClean(t *testing.T) {
	for _, folder := range []string{"catalogs", "mcp-2026-07-28"} {
		files := 0
		eachFile(t, filepath.Join(testenv.Shared(t), "data", folder), []string{".json"}, func(path, text string) {
			files++
			found := ScanMessage(jsonval.MustParse(text), Secret|PII|Injection) | Scan(text, Secret|PII|Injection)
			if found != 0 {
				t.Errorf("%s: %s", path, found)
			}
		})
		t.Logf("%s: %d files", folder, files)
		if files == 0 {
			t.Errorf("%s is empty", folder)
		}
	}
}

// The presets secrets-in-args and pii-shield run these detectors on every command.
func TestRecordedCommandsAreClean(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(testenv.Shared(t), "data", "swe-bench-commands.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	commands := 0
	for line := range strings.Lines(string(data)) {
		commands++
		if found := ScanValue(jsonval.MustParse(line), Secret|PII|Injection); found != 0 {
			t.Errorf("%s in %.200s", found, line)
		}
	}
	t.Logf("%d commands", commands)
	if commands == 0 {
		t.Error("there are no commands")
	}
}
