package main

import "os"

// heapFloor is never touched, so it takes no memory. The collector counts it as live.
var heapFloor []byte

// collectLessOften gives garbage room to gather. The gateway keeps only a few megabytes, so
// by Go's default the collector would run every few dozen large results.
func collectLessOften() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		heapFloor = make([]byte, 24<<20)
	}
}
