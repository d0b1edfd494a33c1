package main

import (
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/runtime/gateway"
)

// chooseMemory checks --max-memory, or sets its default.
func chooseMemory(c *cli.Context, cfg *gateway.Config) error {
	limits, least := &cfg.Limits, humanize.IBytes(gateway.MinMemory)
	if c.IsSet("max-memory") {
		if limits.Memory < gateway.MinMemory {
			return usagef(c, "--max-memory must be %s or more; write it with its unit, as 512MiB", least)
		}
		return nil
	}
	limits.Memory = limits.DefaultMemory()
	// An error means that there is no limit, or that this system has no cgroups.
	if container, err := memlimit.FromCgroup(); err == nil {
		limits.Memory = max(int64(container), gateway.MinMemory)
		if container < gateway.MinMemory {
			cfg.Log.Warn("the container's memory limit is too low to be kept under load", "needed", least)
		}
	}
	return nil
}

// tuneGarbageCollector makes the collector keep the process within its memory. It returns a ballast, or nil: while the
// caller keeps that alive, the collector runs less often. The gateway's live heap is only a few megabytes, so a few dozen
// large tool results would otherwise start a collection. docs/performance.md has the measurements.
func tuneGarbageCollector(memory int64) (ballast []byte) {
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), gateway.HeapLimit(memory)))
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, min(24<<20, memory/20))
}
