package corpus_test

import (
	"fmt"
	"maps"
	"runtime"
	"testing"

	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/bigproject"
	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only ages what is in a sync.Pool
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAReportKeepsNoResultOfTheCorpus(t *testing.T) {
	for _, policy := range []string{tight, allowAll} {
		r := run(t, corpus.Options{}, policy, tools)
		passed, failed := 0, 0
		for res := range r.Results {
			if res.OK {
				passed++
			} else {
				failed++
			}
		}
		if passed != r.Passed || failed != r.Failed+r.FalseBlocks {
			t.Errorf("%d and %d results, but the counts are %d and %d", passed, failed, r.Passed, r.Failed+r.FalseBlocks)
		}
		// The second run finds the corpus read, and the detectors built.
		before := liveHeap()
		again := run(t, corpus.Options{}, policy, tools)
		again.Results = nil // it refers to the engine
		if each := (liveHeap() - before) / (passed + failed); each > 100 {
			t.Errorf("the report keeps %d bytes for each result", each)
		}
		runtime.KeepAlive([]*corpus.Report{r, again})
	}
}

func TestPartsAddUpToTheWhole(t *testing.T) {
	project := bigproject.Project{Rules: 200, Tools: 60, Policies: 40, Open: true}
	doc := compilertest.CompileFiles(t, project.Files()).Bundle.Document
	set := must.Get(corpus.Builtin()).Sample(60)
	count := func(into map[string]int, res corpus.Result) {
		for _, policy := range res.Policies {
			into[fmt.Sprint(policy, res.Tool, res.Name, res.OK, res.Decision.Rule)]++
		}
	}
	whole, inParts, parts := map[string]int{}, map[string]int{}, 0
	for res := range must.Get(corpus.Test(doc, "", corpus.Options{Set: set})).Results {
		count(whole, res)
	}
	for part, err := range corpus.Split([]*lang.Document{doc}, set) {
		must.Succeed(t, err)
		parts++
		for _, tool := range part.Tools {
			for res := range part.Results(tool) {
				count(inParts, res)
			}
		}
	}
	if !maps.Equal(whole, inParts) || len(whole) < 100 || parts < 4 {
		t.Errorf("%d results, and %d in %d parts", len(whole), len(inParts), parts)
	}
}
