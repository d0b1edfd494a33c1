package corpus_test

import (
	"testing"

	"github.com/mcpfw/mcpfw/corpus"
)

func TestPlainTextFromAToolWithHiddenFieldsIsNoFalseBlock(t *testing.T) {
	r := run(t, corpus.Options{}, `policies: {p: {level: tight, rules: [{id: r, tool: crm.find, verdict: allow}],
  output: {hide: [{tool: crm.find, fields: [$..phone]}]}}}`, `crm=[{"name": "find", "inputSchema": {"type": "object"}}]`)
	if r.FalseBlocks != 0 || r.Passed == 0 {
		t.Errorf("%d false blocks, and %d results passed", r.FalseBlocks, r.Passed)
	}
}
