package bundle_test

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/compilertest"
)

func TestTextShowsClausesAsWritten(t *testing.T) {
	for _, clause := range []string{
		`{arg: $.amount, gt: 5}`,
		`{arg: $.sql, sql: {dialect: postgres, statements: select, tables: [orders, people]}}`,
	} {
		compiled := compilertest.Compile(t, "policies: {p: {rules: [{id: r, verdict: allow, args: ["+clause+"]}]}}")
		if text := bundle.Text(compiled.Bundle.Document); !strings.Contains(text, "- "+clause+"\n") {
			t.Errorf("the text lacks %s:\n%s", clause, text)
		}
	}
}
