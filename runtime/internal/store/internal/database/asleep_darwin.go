package database

import "golang.org/x/sys/unix"

const clockWithSleep, clockWithoutSleep = unix.CLOCK_MONOTONIC_RAW, unix.CLOCK_UPTIME_RAW
