package shipping

import (
	"os"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// The binary and all of its dependencies are type-checked from source. That finds what the compiler would refuse, in a
// tenth of the time of a build.
func TestTheCodeCompilesForOtherSystems(t *testing.T) {
	testenv.Slow(t)
	harness.DependOnTree(t)
	for system, arch := range map[string]string{"darwin": "arm64", "windows": "amd64"} {
		t.Run(system, func(t *testing.T) {
			loaded, err := packages.Load(&packages.Config{
				Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes,
				Dir:  testenv.Root(),
				Env:  append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0", "GOFLAGS=-buildvcs=false"),
			}, "./cmd/mcpfw")
			if err != nil || len(loaded) != 1 {
				t.Fatalf("loaded %d packages: %v", len(loaded), err)
			}
			for pkg := range packages.Postorder(loaded) {
				for _, problem := range pkg.Errors {
					t.Error(problem)
				}
			}
		})
	}
}
