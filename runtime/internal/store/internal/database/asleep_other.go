//go:build !linux && !darwin

package database

import "time"

// timeAsleep returns 0. On Windows, Go's monotonic clock goes on while the machine is suspended.
func timeAsleep() time.Duration { return 0 }
