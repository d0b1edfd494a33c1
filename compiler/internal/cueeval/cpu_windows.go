package cueeval

import (
	"syscall"
	"time"
)

// processorTime returns how long this process has computed.
func processorTime() time.Duration {
	var created, exited, kernel, user syscall.Filetime
	process, _ := syscall.GetCurrentProcess()
	_ = syscall.GetProcessTimes(process, &created, &exited, &kernel, &user) // if it fails, maxWait still holds
	return time.Duration(int64(user.HighDateTime)<<32+int64(user.LowDateTime)) * 100 * time.Nanosecond
}
