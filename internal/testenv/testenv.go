// Package testenv gates the tests that need more than Go. Each function skips
// its test unless the variable that it names is set; .ci/run sets them all.
package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Shared returns MCPFW_TEST_SHARED: the folder whose data/ holds real catalogs and public test files.
func Shared(t testing.TB) string { return need(t, "MCPFW_TEST_SHARED") }

// A Catalog is a real server's tools/list result.
type Catalog struct{ Name, Path, Text string }

// Catalogs needs [Shared], and returns the catalogs whose names fit a glob: at least one.
func Catalogs(t testing.TB, glob string) (catalogs []Catalog) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(Shared(t), "data", "catalogs", glob+".json"))
	if len(paths) == 0 {
		t.Fatalf("there is no catalog %s", glob)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		catalogs = append(catalogs, Catalog{strings.TrimSuffix(filepath.Base(path), ".json"), path, string(text)})
	}
	return catalogs
}

// Postgres returns MCPFW_TEST_POSTGRES: the URL of a server on loopback in which tests may create databases.
func Postgres(t testing.TB) string { return need(t, "MCPFW_TEST_POSTGRES") }

// Browser returns MCPFW_TEST_BROWSER: the path of Chromium.
func Browser(t testing.TB) string { return need(t, "MCPFW_TEST_BROWSER") }

// Slow needs MCPFW_TEST_SLOW, for a test that takes more than some seconds.
func Slow(t testing.TB) { need(t, "MCPFW_TEST_SLOW") }

// Node needs MCPFW_TEST_NODE, and returns the folder in which `npm ci` installed the real servers and clients.
func Node(t testing.TB) string {
	need(t, "MCPFW_TEST_NODE")
	return filepath.Join(Root(), "testscripts", "node")
}

// Root returns the repository's root: the nearest folder above the test's that holds the licence.
func Root() string {
	dir := start
	for {
		if _, err := os.Stat(filepath.Join(dir, "LICENSE")); err == nil || dir == filepath.Dir(dir) {
			return dir
		}
		dir = filepath.Dir(dir)
	}
}

// start is taken before a test can change its directory.
var start, _ = os.Getwd()

func need(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Skipf("set %s to run this test", name)
	}
	return value
}
