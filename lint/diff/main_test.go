package diff_test

import (
	"runtime/debug"
	"testing"

	"github.com/mcpfw/mcpfw/compiler"
)

func TestMain(m *testing.M) {
	compiler.Init() // some of these tests compile CUE files
	// These tests make much garbage and keep little, so the default spends a seventh of their time collecting it.
	debug.SetGCPercent(800)
	m.Run()
}
