package main

import "os"

// heapBallast returns a large allocation, or nil if the user has set GOGC or GOMEMLIMIT. While the caller keeps it
// alive, the garbage collector runs less often. The gateway's live heap is only a few megabytes, so a few dozen large
// tool results would otherwise start a collection. docs/performance.md has the measurements.
func heapBallast() []byte {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, 24<<20)
}
