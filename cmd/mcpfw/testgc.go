package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// collectLessOften tunes the garbage collector for the corpus, unless the user has set GOGC or GOMEMLIMIT. Attacks make
// much garbage and keep nothing, so by default a quarter of a large run goes into marking the same policy again.
//
// The collector counts as live whatever is allocated while it marks, which inflates its next goal. So there is also a
// soft limit, well above what the engines for the loaded policy need, which is about twice its own size.
func collectLessOften() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	runtime.GC() // this frees what compiling, lint and diff have used
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	debug.SetGCPercent(200)
	debug.SetMemoryLimit(max(700<<20, 10*int64(stats.HeapAlloc)))
}
