package lint_test

import (
	"testing"

	"github.com/mcpfw/mcpfw/compiler"
)

func TestMain(m *testing.M) {
	compiler.Init() // some of these tests compile CUE files
	m.Run()
}
