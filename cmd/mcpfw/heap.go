package main

import "os"

// heapBallast returns memory for the caller to keep alive, so that the garbage collector runs less often. The gateway's
// live heap is only a few megabytes, so the collector would otherwise run every few dozen large results.
// docs/performance.md gives the gain.
func heapBallast() []byte {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, 24<<20)
}
