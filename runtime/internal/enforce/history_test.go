package enforce

import (
	"fmt"
	"math"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

func TestMain(m *testing.M) {
	testenv.ConfigureRapid(1, 2000)
	os.Exit(m.Run())
}

func TestAHistoryWithoutSomeIncrementsEqualsOneThatNeverHadThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all, want := new(replay.History), new(replay.History)
		got := historyWithout{base: all}
		befores := []engine.Position{math.MaxInt64}
		for i, remove := range rapid.SliceOfN(rapid.Bool(), 0, 12).Draw(t, "removed") {
			key, amount := engine.Key{byte(rapid.IntRange(0, 1).Draw(t, "key"))}, must.Get(lang.ParseAmount(fmt.Sprint(i+1)))
			increments, at := []engine.Increment{{Key: key, Amount: amount}}, time.Unix(int64(i), 0)
			all.Add(increments, at)
			position, _ := all.Latest(key, time.Time{}, math.MaxInt64, 1)
			befores = append(befores, position)
			if remove {
				got.removed, increments = append(got.removed, storedIncrement{key, amount, at, position}), nil
			}
			want.Add(increments, at) // Even an empty call takes a position, so the two histories' positions agree.
		}
		since, n := time.Unix(rapid.Int64Range(-1, 12).Draw(t, "since"), 0), rapid.IntRange(1, 4).Draw(t, "n")
		before := rapid.SampledFrom(befores).Draw(t, "before")
		answers := func(h engine.History) string {
			position, found := h.Latest(engine.Key{}, since, before, n)
			return fmt.Sprint(h.Total(engine.Key{}, since), position, found)
		}
		if answers(got) != answers(want) {
			t.Fatalf("got %s, want %s", answers(got), answers(want))
		}
	})
}
