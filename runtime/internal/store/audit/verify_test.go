package store

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

// minutely appends n denials, a minute apart.
func minutely(t *testing.T, s *Store, n int) {
	events := make([]audit.Event, n)
	for i := range events {
		events[i] = call(epoch.Add(time.Duration(i)*time.Minute), "a", fmt.Sprint("tool", i%2), lang.Deny)
		events[i].Run = fmt.Sprint("run", i/100)
	}
	check(t, s.Audit.Append(t.Context(), events...))
	check(t, s.Audit.CatchUp(t.Context()))
}

func TestTamperingFailsVerification(t *testing.T) {
	place := regexp.MustCompile(`#(\d+)`)
	teststate.Each(t, func(t *testing.T, state string) {
		s, db := open(t, state), teststate.SQL(t, state)
		run := func(script string) {
			must(db.ExecContext(t.Context(), place.ReplaceAllString(script, fmt.Sprintf("(%d + $1)", int64(1)<<40))))
		}
		minutely(t, s, 600)
		head := must(s.Audit.Verify(t.Context(), nil)).Heads
		tables := []string{"events", "chains", "postings", "blocks", "checkpoints"}
		for _, table := range tables {
			run(fmt.Sprintf(`CREATE TABLE saved_%s AS SELECT * FROM %[1]s`, table))
		}
		for script, want := range map[string]string{
			`UPDATE events SET body = replace(body, 'deny', 'allow') WHERE id = #7`: "1-7 it does not match its hash",
			`UPDATE events SET body = 'x' WHERE id = #600`:                          "1-600 it does not match its hash",
			`UPDATE events SET at = at + 1 WHERE id = #512`:                         "1-512 it does not match its hash",
			`UPDATE events SET long_args = '{}' WHERE id = #8`:                      "1-8 it does not match its hash",
			`DELETE FROM events WHERE id = #1`:                                      "1-1 it was removed",
			`DELETE FROM events WHERE id = #600`:                                    "1-600 it was removed",
			`DELETE FROM events WHERE id BETWEEN #500 AND #520`:                     "1-500 it was removed, with all up to 1-520",
			`DELETE FROM events`:                                                    "1-1 it was removed, with all up to 1-600",
			`DELETE FROM events; DELETE FROM chains WHERE chain = 1`:                "1-0 the chain's head was removed",
			`UPDATE events SET id = 0 WHERE id = #3; UPDATE events SET id = #3 WHERE id = #4; UPDATE events SET id = #4 WHERE id = 0`: "1-3 it does not match its hash",
			`INSERT INTO events SELECT #601, at, body, hash, NULL FROM events WHERE id = #1`:                                          "1-601 it was added",
			`INSERT INTO checkpoints SELECT 1, 9, hash FROM events WHERE id = #9`:                                                     "1-1 it stands before",
			`DELETE FROM postings WHERE term = ` + fmt.Sprint(audit.Condition{Field: "tool", Value: "tool1"}.Term()):                  "1-2 the index was edited",
			`DELETE FROM blocks`: "1-1 the index was edited",
			`DELETE FROM events WHERE id > #590; UPDATE chains SET seq = 590, head = (SELECT hash FROM events WHERE id = #590) WHERE chain = 1`: "1-600 the log names it",
		} {
			run(script)
			v := must(s.Audit.Verify(t.Context(), head))
			if v.OK || !strings.HasPrefix(v.Problems[0].Event+" "+v.Problems[0].Message, want) {
				t.Errorf("%s: got %.200v, want %q", script, fmt.Sprint(v.Problems), want)
			}
			for _, table := range tables {
				run(fmt.Sprintf(`DELETE FROM %s; INSERT INTO %[1]s SELECT * FROM saved_%[1]s`, table))
			}
		}
		if v := must(s.Audit.Verify(t.Context(), head)); !v.OK || v.Events != 600 {
			t.Errorf("restored: %+v", v)
		}
		head[0].Hash = strings.Repeat("0", 64)
		if v := must(s.Audit.Verify(t.Context(), head)); v.OK {
			t.Error("a chain with another hash than the logged one passes")
		}
	})
}

func TestPruningLeavesAChainThatVerifies(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		minutely(t, s, 1300)
		before := epoch.Add(700 * time.Minute)
		if n := must(s.Audit.Prune(ctx, before)); n != 700 {
			t.Errorf("pruned %d", n)
		}
		check(t, s.prune(ctx, before))
		if v := must(s.Audit.Verify(ctx, nil)); !v.OK || v.Events != 600 || v.Checkpoints[0].Seq != 700 {
			t.Errorf("verification = %+v", v)
		}
		if page := must(s.Audit.Search(ctx, audit.Filter{Tool: "tool0", Limit: 1000})); len(page.Events) != 300 {
			t.Errorf("%d events are left of 300", len(page.Events))
		}
		if page := must(s.Analytics.Runs(ctx, analytics.ByRun, audit.Filter{})); len(page.Runs) != 6 {
			t.Errorf("%d runs are left of 6", len(page.Runs))
		}
		check(t, s.prune(ctx, epoch.AddDate(0, 1, 0)))
		minutely(t, s, 300)
		if v := must(s.Audit.Verify(ctx, nil)); !v.OK || v.Events != 300 {
			t.Errorf("after pruning everything: %+v", v)
		}
	})
}

func TestMaintainPrunesAndLogsHeads(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		var log bytes.Buffer
		s := must(Open(t.Context(), state, Options{Log: slog.New(slog.NewTextHandler(&log, nil))}))
		check(t, s.Audit.Append(t.Context(), call(time.Now().Add(-2*time.Hour), "a", "old", lang.Allow), call(time.Now(), "a", "new", lang.Allow)))
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan struct{})
		go func() {
			s.Maintain(ctx, time.Hour)
			close(done)
		}()
		for len(must(s.Audit.Search(ctx, audit.Filter{})).Events) != 1 {
			time.Sleep(10 * time.Millisecond)
		}
		stop()
		<-done
		check(t, s.Audit.Append(t.Context(), call(time.Now(), "a", "last", lang.Allow)))
		check(t, s.Close())

		var heads []audit.Head
		for _, m := range regexp.MustCompile(`head=(\S+)`).FindAllStringSubmatch(log.String(), -1) {
			heads = append(heads, must(audit.ParseHead(m[1])))
		}
		if v := must(open(t, state).Audit.Verify(t.Context(), heads)); len(heads) != 2 || !v.OK || heads[1] != v.Heads[0] {
			t.Errorf("verification = %+v after the log:\n%s", v, &log)
		}
	})
}
