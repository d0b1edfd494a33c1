package gateway

import (
	"log/slog"
	"math"
	"runtime"
)

// The default and the least value of [Limits.Memory].
const (
	defaultMemory = 512 << 20
	MinMemory     = 128 << 20
)

// DefaultMemory returns the memory for a gateway outside a container. It grows with the size limits, so that the largest
// message that they allow always fits.
func (l Limits) DefaultMemory() int64 {
	return max(defaultMemory, 32*int64(max(l.BodyBytes, l.ResponseBytes)))
}

// Scaled returns a limit that suits the default memory, lowered if there is less.
func (l Limits) Scaled(limit int) int {
	const idle = 64 << 20 // what a gateway takes before it has any work
	return int(int64(limit) * (min(l.Memory, defaultMemory) - idle) / (defaultMemory - idle))
}

// HeapLimit returns how much of a process's memory Go may manage. The rest is for the program's code, SQLite, the
// kernel's buffers, and what is allocated while a collection is under way.
func HeapLimit(memory int64) int64 { return memory - memory/10 - 40<<20 }

// budgetWithin returns the live memory that callers may use. It leaves out what the policy takes, and room for garbage.
func budgetWithin(memory int64, log *slog.Logger) int {
	const least, forOperators = 24 << 20, 24 << 20 // Operators read events and held calls, and simulate.
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	bytes := (HeapLimit(memory) - int64(stats.HeapAlloc) - forOperators) / 100 * 84
	if bytes < least {
		log.Warn("the policy leaves too little of --max-memory for calls; raise it", "policy_bytes", stats.HeapAlloc)
	}
	return int(min(max(bytes, least), math.MaxInt))
}
