//go:build unix

package cueeval

import (
	"syscall"
	"time"
)

// processorTime returns how long this process has computed.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // if it fails, maxWait still holds
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
