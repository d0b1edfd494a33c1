package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/retention"
)

// fileSize returns the size of a state's tables and indexes. For PostgreSQL, it first does what autovacuum would.
func fileSize(t *testing.T, s *Store, state string) func() int64 {
	if !strings.Contains(state, "://") {
		return func() int64 {
			must.Succeed(t, s.db.CheckpointWAL(t.Context()))
			return must.Get(os.Stat(filepath.Join(state, sqliteFile))).Size()
		}
	}
	db := teststate.SQL(t, state)
	return func() (size int64) {
		must.Get(db.ExecContext(t.Context(), `VACUUM segments, postings, runs, run_terms, chains`))
		const query = `SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables`
		must.Succeed(t, db.QueryRowContext(t.Context(), query).Scan(&size))
		return size
	}
}

func TestASizeBoundStopsTheFilesFromGrowing(t *testing.T) {
	testenv.Slow(t)
	teststate.Each(t, func(t *testing.T, state string) {
		const bound, rounds, calls = 3_000_000, 40, 500
		s, ctx := open(t, state), t.Context()
		size := fileSize(t, s, state)
		empty, p := size(), pruner{store: s}
		must.Get(s.Retention.Request(ctx, retention.Change{Size: new(int64(bound))}))
		peak, limit := int64(0), int64(bound)
		if strings.Contains(state, "://") {
			limit += 500_000 // the first pages of tables that were empty, and their free space maps
		}
		for round := range rounds {
			var events []audit.Event
			for i := range calls {
				at := time.Now().Add(time.Duration((round-rounds)*calls+i) * time.Second)
				e, output := typicalCall(at, "bot", fmt.Sprint("tool", i%7), lang.Allow)
				e.Run = fmt.Sprint("run", round, "-", i/5)
				output.Run = e.Run
				events = append(events, e, output)
			}
			must.Succeed(t, s.Audit.Append(ctx, events...))
			must.Succeed(t, s.Audit.CatchUp(ctx))
			must.Succeed(t, p.prune(ctx))
			peak = max(peak, size()-empty)
		}
		v := must.Get(s.Audit.Verify(ctx, nil))
		t.Logf("the files grew by %d bytes at most, and have %d events", peak, v.Events)
		if peak > limit || peak < bound/2 || !v.OK || v.Checkpoints[0].Seq < rounds*calls {
			t.Errorf("the files grew by %d bytes; verification = %+v", peak, v)
		}
		oldest := must.Get(s.Audit.Search(ctx, audit.Filter{Kind: audit.KindAll, Oldest: true, Limit: 1})).Events[0]
		run := must.Get(s.Analytics.Runs(ctx, analytics.ByRun, audit.Filter{Oldest: true, Limit: 1})).Runs[0]
		if run.Run != oldest.Run {
			t.Errorf("the oldest run is %s, and the oldest event is of %s", run.Run, oldest.Run)
		}
	})
}
