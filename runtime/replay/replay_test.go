package replay

import (
	"math"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

func TestMemoryGoesOnFromThePast(t *testing.T) {
	two, _ := lang.ParseAmount("2")
	increments := []engine.Increment{{Amount: two}}
	past := &History{lastPosition: -10}
	past.Add(increments, defaultStart)
	past.Add(increments, defaultStart.Add(time.Minute))
	now := History{Past: past}
	now.Add(increments, defaultStart.Add(2*time.Minute))

	if total := now.Total(engine.Key{}, defaultStart); total.RatString() != "4" {
		t.Errorf("the total is %s", total)
	}
	for n, want := range map[int]engine.Position{1: firstPosition + 1, 2: firstPosition - 8, 3: 0} {
		if got, ok := now.Latest(engine.Key{}, defaultStart, math.MaxInt64, n); got != want || ok != (want != 0) {
			t.Errorf("the latest but %d is at %d", n-1, got)
		}
	}
}
