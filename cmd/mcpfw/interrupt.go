package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// untilInterrupted returns a context that is cancelled by the first SIGINT or SIGTERM. A
// second signal kills the process.
func untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	// Catch SIGPIPE. Otherwise a write to a client that has gone would kill the process and orphan its children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
