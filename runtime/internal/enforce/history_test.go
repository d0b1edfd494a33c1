package enforce

import (
	"fmt"
	"math"
	"math/big"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

type emptyHistory struct{}

func (emptyHistory) Total(engine.Key, time.Time) *big.Rat { return new(big.Rat) }

func (emptyHistory) Latest(engine.Key, time.Time, engine.Position, int) (engine.Position, bool) {
	return 0, false
}

func TestMain(m *testing.M) {
	testenv.ConfigureRapid(1, 2000)
	os.Exit(m.Run())
}

func TestAnOverlayEqualsTheHistoryWithoutTheRemovedIncrements(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all, removed, rest []storedIncrement
		for i, remove := range rapid.SliceOfN(rapid.Bool(), 0, 12).Draw(t, "removed") {
			key, amount := engine.Key{byte(rapid.IntRange(0, 1).Draw(t, "key"))}, must.Get(lang.ParseAmount(fmt.Sprint(i+1)))
			inc := storedIncrement{key, amount, time.Unix(int64(i), 0), engine.Position(i)}
			all = append(all, inc)
			if remove {
				removed = append(removed, inc)
			} else {
				rest = append(rest, inc)
			}
		}
		got := &historyOverlay{base: &historyOverlay{base: emptyHistory{}, added: all}, removed: removed}
		want := &historyOverlay{base: emptyHistory{}, added: rest}
		since, n := time.Unix(rapid.Int64Range(-1, 12).Draw(t, "since"), 0), rapid.IntRange(1, 4).Draw(t, "n")
		before := engine.Position(rapid.OneOf(rapid.Int64Range(0, 12), rapid.Just[int64](math.MaxInt64)).Draw(t, "before"))
		answers := func(h engine.History) string {
			position, found := h.Latest(engine.Key{}, since, before, n)
			return fmt.Sprint(h.Total(engine.Key{}, since), position, found)
		}
		if answers(got) != answers(want) {
			t.Fatalf("got %s, want %s", answers(got), answers(want))
		}
	})
}
