// Package testenv reads the MCPFW_TEST_* variables. Most of them enable tests that need something extra, such as
// PostgreSQL or a browser. A function that takes a testing.TB skips the test if its variable is not set. The scripts in
// .ci/ set these variables.
package testenv

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Shared returns MCPFW_TEST_SHARED: the folder whose data/ contains real catalogs and public test files.
func Shared(t testing.TB) string { return envOrSkip(t, "MCPFW_TEST_SHARED") }

// A Catalog is a real server's tools/list result.
type Catalog struct{ Name, Path, Text string }

// Catalogs returns the catalogs in [Shared] whose names match a glob. It fails the test if there is none.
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

// Checkouts returns MCPFW_TEST_CHECKOUTS: a folder that contains checkouts of other projects' repositories.
func Checkouts(t testing.TB) string { return envOrSkip(t, "MCPFW_TEST_CHECKOUTS") }

// Postgres returns MCPFW_TEST_POSTGRES: the URL of a server on loopback in which tests may create databases.
func Postgres(t testing.TB) string { return envOrSkip(t, "MCPFW_TEST_POSTGRES") }

// PgBouncer returns MCPFW_TEST_PGBOUNCER: the path of the pgbouncer program.
func PgBouncer(t testing.TB) string { return envOrSkip(t, "MCPFW_TEST_PGBOUNCER") }

// MariaDB returns MCPFW_TEST_MARIADB: the path of the mariadbd program.
func MariaDB(t testing.TB) string { return envOrSkip(t, "MCPFW_TEST_MARIADB") }

// Browser returns MCPFW_TEST_BROWSER: the path of Chromium.
func Browser(t testing.TB) string { return envOrSkip(t, "MCPFW_TEST_BROWSER") }

// Slow skips the test unless MCPFW_TEST_SLOW is set. It is for tests that take more than a few seconds.
func Slow(t testing.TB) { envOrSkip(t, "MCPFW_TEST_SLOW") }

// Node skips the test unless MCPFW_TEST_NODE is set. It returns the folder in which `npm ci` installed
// the real MCP servers and clients.
func Node(t testing.TB) string {
	envOrSkip(t, "MCPFW_TEST_NODE")
	return filepath.Join(Root(), "testscripts", "node")
}

// Agents returns MCPFW_TEST_AGENTS: the folder in which npm installed the coding agents of testscripts/agents.
func Agents(t testing.TB) string { return envOrSkip(t, "MCPFW_TEST_AGENTS") }

// Seed returns MCPFW_TEST_SEED, a number that randomized tests add to their fixed seeds. The default is 0, so that
// an ordinary run is repeatable; .ci/nightly sets a new number each time.
func Seed() uint64 {
	text := os.Getenv("MCPFW_TEST_SEED")
	if text == "" {
		return 0
	}
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		panic("MCPFW_TEST_SEED: " + err.Error())
	}
	return seed
}

// ConfigureRapid sets how many checks pgregory.net/rapid runs for each property, and sets rapid's seed to the given
// seed plus [Seed]. Call it from TestMain, so that flags on the command line override these settings. Go's test cache
// does not see the variables that TestMain reads, so pass -count=1 with a new seed.
func ConfigureRapid(seed uint64, checks int) {
	for name, value := range map[string]any{"seed": seed + Seed(), "checks": checks, "nofailfile": true} {
		if err := flag.Set("rapid."+name, fmt.Sprint(value)); err != nil {
			panic(err)
		}
	}
}

// Root returns the repository's root: the nearest folder, at or above the test's folder, that has a LICENSE file.
func Root() string {
	dir := startDir
	for {
		if _, err := os.Stat(filepath.Join(dir, "LICENSE")); err == nil || dir == filepath.Dir(dir) {
			return dir
		}
		dir = filepath.Dir(dir)
	}
}

// startDir is read before a test can change the working directory.
var startDir, _ = os.Getwd()

func envOrSkip(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Skipf("set %s to run this test", name)
	}
	return value
}
