// Package wait has the few ways in which the runtime waits: until a context ends, for a while, and between retries.
package wait

import (
	"context"
	"time"
)

// Merge returns a context that ends with ctx or with any of the others, for the same cause.
func Merge(ctx context.Context, others ...context.Context) (merged context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stops := make([]func() bool, len(others))
	for i, other := range others {
		stops[i] = context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel(nil)
	}
}

// Sleep returns after d, or earlier if ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// EverySecond calls f now, and a second after each call, until ctx ends.
func EverySecond(ctx context.Context, f func()) {
	for ctx.Err() == nil {
		f()
		Sleep(ctx, time.Second)
	}
}

// Backoff returns how long to wait after the given number of failures in a row. It is 0 after the first failure, and
// then doubles from a quarter of a second up to 30 seconds.
func Backoff(failures int) time.Duration {
	if failures < 2 {
		return 0
	}
	return min(250*time.Millisecond<<min(failures-2, 8), 30*time.Second)
}

// Reconnect calls `connect` repeatedly, with back-off, until it returns false or ctx ends. A connection that lasted
// for more than ten seconds resets the back-off.
func Reconnect(ctx context.Context, connect func() (again bool)) {
	for failures := 2; ctx.Err() == nil; failures++ {
		began := time.Now()
		again := connect()
		if !again {
			return
		}
		if time.Since(began) > 10*time.Second {
			failures = 2
		}
		Sleep(ctx, Backoff(failures))
	}
}

// Signal wakes the goroutine that waits on a buffered channel, unless a signal is pending already.
func Signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
