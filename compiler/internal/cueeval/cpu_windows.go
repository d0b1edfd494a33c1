package cueeval

import (
	"syscall"
	"time"
)

// cpuTime returns the CPU time that this process has used.
func cpuTime() time.Duration {
	var created, exited, kernel, user syscall.Filetime
	process, _ := syscall.GetCurrentProcess()
	_ = syscall.GetProcessTimes(process, &created, &exited, &kernel, &user) // if it fails, maxWallTime still applies
	return time.Duration(int64(user.HighDateTime)<<32+int64(user.LowDateTime)) * 100 * time.Nanosecond
}
