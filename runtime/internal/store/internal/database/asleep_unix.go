//go:build linux || darwin

package database

import (
	"time"

	"golang.org/x/sys/unix"
)

// timeAsleep returns for how long the machine has been suspended, which Go's monotonic clock leaves out.
func timeAsleep() time.Duration {
	var awake, total unix.Timespec
	if unix.ClockGettime(clockWithSleep, &total) != nil || unix.ClockGettime(clockWithoutSleep, &awake) != nil {
		return 0
	}
	return time.Duration(total.Nano() - awake.Nano())
}
