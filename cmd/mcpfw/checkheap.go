package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// This file tunes the garbage collector for `check` and `test`, unless the user has.

func collectorIsTuned() bool { return os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" }

// limitHeapForPolicy sets a soft limit, well above what checks of the policy that was just loaded keep alive. The
// collector counts as live whatever is allocated while it marks, so without a limit its goals are far too high.
func limitHeapForPolicy() {
	if collectorIsTuned() {
		return
	}
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	debug.SetMemoryLimit(max(820<<20, 12*int64(stats.HeapAlloc)))
}

// collectLessOften suits the corpus. Attacks make much garbage and keep nothing, so by default a quarter of a large run
// goes into marking the same policy again.
func collectLessOften() {
	if !collectorIsTuned() {
		debug.SetGCPercent(300)
	}
}
