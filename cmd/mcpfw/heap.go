package main

import "os"

// heapFloor gives garbage room to gather while its result is kept alive: the collector counts it as
// live, but it is never touched, so it takes no memory. The gateway itself keeps only a few
// megabytes, so by Go's default the collector would run every few dozen large results.
func heapFloor() []byte {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, 24<<20)
}
