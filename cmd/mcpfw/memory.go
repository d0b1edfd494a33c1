package main

import (
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/runtime/gateway"
)

// chooseMemory checks --max-memory, or sets its default. It then lowers the defaults of the limits that need more memory.
func chooseMemory(c *cli.Context, cfg *gateway.Config) error {
	limits, least := &cfg.Limits, humanize.IBytes(gateway.MinMemory)
	container, err := memlimit.FromCgroup()
	switch {
	case c.IsSet("max-memory") && limits.Memory < gateway.MinMemory:
		return usagef(c, "--max-memory must be %s or more; write it with its unit, as 512MiB", least)
	case c.IsSet("max-memory"):
	case err != nil: // There is no limit, or this system has no cgroups.
		limits.Memory = limits.DefaultMemory()
	case container < gateway.MinMemory:
		cfg.Log.Warn("the container's memory limit is too low to be kept under load", "needed", least)
		limits.Memory = gateway.MinMemory
	default:
		limits.Memory = int64(container)
	}
	for _, l := range []struct {
		flag  string
		value *int
	}{{"max-response-bytes", &limits.ResponseBytes}, {"max-json-nodes", &limits.JSONNodes}} {
		if scaled := limits.Scaled(*l.value); scaled < *l.value && !c.IsSet(l.flag) {
			*l.value = scaled
			cfg.Log.Info("a limit is lowered to fit --max-memory", l.flag, scaled)
		}
	}
	return nil
}

// tuneGarbageCollector makes the collector keep the process within its memory. It returns a ballast, or nil: while the
// caller keeps that alive, the collector runs less often. The gateway's live heap is only a few megabytes, so a few dozen
// large tool results would otherwise start a collection.
func tuneGarbageCollector(memory int64) (ballast [][]byte) {
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), gateway.HeapLimit(memory)))
	if collectorIsTuned() {
		return nil
	}
	// Go clears, and so makes resident, all of an allocation that begins in used memory. In pieces, most is never touched.
	const piece = 1 << 20
	for range min(24, memory/20/piece) {
		ballast = append(ballast, make([]byte, piece))
	}
	return ballast
}
