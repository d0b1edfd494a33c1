package store

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/retention"
)

// appendDenials appends n denials, a minute apart.
func appendDenials(t *testing.T, s *Store, n int) {
	events := make([]audit.Event, n)
	for i := range events {
		events[i] = call(epoch.Add(time.Duration(i)*time.Minute), "a", fmt.Sprint("tool", i%2), lang.Deny)
		events[i].Run = fmt.Sprint("run", i/100)
	}
	must.Succeed(t, s.Audit.Append(t.Context(), events...))
	must.Succeed(t, s.Audit.CatchUp(t.Context()))
}

func TestPruningLeavesAChainThatVerifies(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		appendDenials(t, s, 1300)
		before := epoch.Add(700 * time.Minute)
		must.Succeed(t, (&pruner{store: s}).pruneByAge(ctx, before.Add(time.Hour), time.Hour))
		if v := must.Get(s.Audit.Verify(ctx, nil)); !v.OK || v.Events != 600 || v.Checkpoints[0].Seq != 700 {
			t.Errorf("verification = %+v", v)
		}
		if page := must.Get(s.Audit.Search(ctx, audit.Filter{Tool: "tool0", Limit: 1000})); len(page.Events) != 300 {
			t.Errorf("%d events are left of 300", len(page.Events))
		}
		if page := must.Get(s.Analytics.Runs(ctx, analytics.ByRun, audit.Filter{})); len(page.Runs) != 6 {
			t.Errorf("%d runs are left of 6", len(page.Runs))
		}
		must.Succeed(t, (&pruner{store: s}).pruneByAge(ctx, epoch.AddDate(0, 1, 0), time.Hour))
		appendDenials(t, s, 300)
		if v := must.Get(s.Audit.Verify(ctx, nil)); !v.OK || v.Events != 300 {
			t.Errorf("after pruning everything: %+v", v)
		}
	})
}

func TestMaintainPrunesAndLogsHeads(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		var log bytes.Buffer
		s := must.Get(Open(t.Context(), state, Options{Log: slog.New(slog.NewTextHandler(&log, nil))}))
		old := call(time.Now().Add(-2*time.Hour), "a", "old", lang.Allow)
		must.Succeed(t, s.Audit.Append(t.Context(), old, call(time.Now(), "a", "new", lang.Allow)))
		flags := retention.Change{Age: new(time.Hour)}
		must.Get(s.Retention.Request(t.Context(), flags))
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan struct{})
		go func() {
			s.Maintain(ctx, flags)
			close(done)
		}()
		for len(must.Get(s.Audit.Search(ctx, audit.Filter{})).Events) != 1 {
			time.Sleep(10 * time.Millisecond)
		}
		stop()
		<-done
		must.Succeed(t, s.Audit.Append(t.Context(), call(time.Now(), "a", "last", lang.Allow)))
		must.Succeed(t, s.Close())

		var heads []audit.Head
		for _, m := range regexp.MustCompile(`head=(\S+)`).FindAllStringSubmatch(log.String(), -1) {
			heads = append(heads, must.Get(audit.ParseHead(m[1])))
		}
		if v := must.Get(open(t, state).Audit.Verify(t.Context(), heads)); len(heads) != 2 || !v.OK || heads[1] != v.Heads[0] {
			t.Errorf("verification = %+v after the log:\n%s", v, &log)
		}
	})
}
