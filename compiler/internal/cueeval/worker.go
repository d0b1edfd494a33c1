package cueeval

import (
	"encoding/gob"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// workerArgument makes the program run as the worker, if it is the only command-line argument.
const workerArgument = "--mcpfw-evaluate-cue"

// The exit statuses of a worker that reached a limit.
const (
	exitMemory = 70
	exitTime   = 71
)

// initialized records that this program has called [Init], and so can serve as its own worker. Without Init, a copy
// started as a worker would run the normal main, and might start further copies without end.
var initialized atomic.Bool

// Init lets this program evaluate CUE. Call it first in main.
// In a worker process it serves one request and exits; in any other it returns at once.
func Init() {
	if len(os.Args) != 2 || os.Args[1] != workerArgument {
		initialized.Store(true)
		return
	}
	if err := runWorker(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// runWorker reads an [Input] from standard input, and writes its [Output] to standard output.
func runWorker() error {
	debug.SetMaxStack(maxMemory / 4)
	go exitAtLimit()
	var in Input
	if err := gob.NewDecoder(os.Stdin).Decode(&in); err != nil {
		return err
	}
	return gob.NewEncoder(os.Stdout).Encode(evaluate(in))
}

// exitAtLimit ends the process once it has used too much memory or processor time.
func exitAtLimit() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		metrics.Read(heap)
		switch {
		case heap[0].Value.Uint64() > maxMemory:
			os.Exit(exitMemory)
		case cpuTime() > maxCPUTime:
			os.Exit(exitTime)
		}
	}
}
