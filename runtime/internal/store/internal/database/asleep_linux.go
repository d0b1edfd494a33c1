package database

import "golang.org/x/sys/unix"

const clockWithSleep, clockWithoutSleep = unix.CLOCK_BOOTTIME, unix.CLOCK_MONOTONIC
