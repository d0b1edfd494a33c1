package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// untilInterrupted ends at the first SIGINT or SIGTERM. A second one ends the process.
func untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	// Without this a write to a client that has gone would end the process, and leave its children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
