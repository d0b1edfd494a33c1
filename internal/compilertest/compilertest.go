// Package compilertest compiles policies that tests write as strings. Start at [Compile].
package compilertest

import (
	"fmt"
	"strings"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
	"gopkg.in/yaml.v3"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/lockfile"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// T is the part of a test, a benchmark or a property test that [Compile] needs.
type T interface {
	Helper()
	Fatal(args ...any)
}

// Compile is like [Try], but fails the test on an error.
func Compile(t T, text string, catalogs ...string) *compiler.Result {
	t.Helper()
	result, err := Try(text, catalogs...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// CompileFiles compiles a directory with the given files, and fails the test on an error.
func CompileFiles(t T, files map[string]string) *compiler.Result {
	t.Helper()
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	result, err := compiler.CompileFS(fsys, ".")
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Try compiles text as policy.yaml. The text may go on with more files in txtar format, each after a line "-- NAME --".
// Each catalog pins one server's tools, written as SERVER=JSON, where JSON is a tools/list result or an array of tools.
// If no YAML file declares that server, Try adds a declaration.
func Try(text string, catalogs ...string) (*compiler.Result, error) {
	archive := txtar.Parse([]byte(text))
	fsys := fstest.MapFS{"policy.yaml": {Data: archive.Comment}}
	for _, f := range archive.Files {
		fsys[f.Name] = &fstest.MapFile{Data: f.Data}
	}
	var declared struct{ Servers map[string]yaml.Node }
	if len(catalogs) > 0 && strings.Contains(text, "servers") {
		for _, f := range fsys {
			_ = yaml.Unmarshal(f.Data, &declared) // the compiler reports bad YAML
		}
	}
	lock := lockfile.File{Servers: map[string]lockfile.Server{}}
	for _, catalog := range catalogs {
		name, listing, _ := strings.Cut(catalog, "=")
		tools, err := jsonval.Parse([]byte(listing), jsonval.Limits{})
		if tools.Kind() == jsonval.Object {
			tools = tools.Get("tools")
		}
		if err == nil {
			lock.Servers[name], err = lockfile.NewServer("", tools.Elems())
		}
		if err != nil {
			return nil, fmt.Errorf("catalog %s: %w", name, err)
		}
		if _, ok := declared.Servers[name]; !ok {
			fsys["server-"+name+".yaml"] = &fstest.MapFile{
				Data: fmt.Appendf(nil, "servers: {%q: {command: %[1]q}}", name),
			}
		}
		fsys[lockfile.Name] = &fstest.MapFile{Data: lock.Bytes()}
	}
	return compiler.CompileFS(fsys, ".")
}
