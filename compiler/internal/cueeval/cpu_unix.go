//go:build unix

package cueeval

import (
	"syscall"
	"time"
)

// cpuTime returns the CPU time that this process has used.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // if it fails, maxWallTime still applies
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
