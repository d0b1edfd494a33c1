package store

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/retention"
)

func benchEachDatabase(b *testing.B, bench func(*testing.B, *Store)) {
	b.Run("sqlite", func(b *testing.B) { bench(b, open(b, b.TempDir())) })
	b.Run("postgres", func(b *testing.B) { bench(b, open(b, teststate.Postgres(b))) })
}

var typicalBundle = "sha256:" + strings.Repeat("b", 64)

// typicalCall returns a call's event and its output event, as a gateway writes them.
func typicalCall(at time.Time, caller, tool string, verdict lang.Verdict) (event, output audit.Event) {
	event = call(at, caller, tool, verdict)
	output = event
	event.Rule, event.Reason, event.Policy = "read-workspace", "allowed by rule read-workspace", "coding"
	event.Bundle, event.ArgsHash = typicalBundle, event.Request+"0000"
	output.Kind, output.Verdict, output.Outcome = audit.KindOutput, "", lang.Clean
	output.SHA256, output.Length = event.Request+"55555555"+event.Request, 1024
	return event, output
}

func maintain(b *testing.B, s *Store) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.Maintain(ctx, retention.Change{}) })
	b.Cleanup(func() {
		stop()
		running.Wait()
	})
}

// recordCall records the nth call of a series by 4 callers, with 24 tools, in runs of 16 calls that overlap.
func recordCall(b *testing.B, s *Store, n int) {
	event, output := typicalCall(time.Now(), "bot"+strconv.Itoa(n%4), "files.read"+strconv.Itoa(rand.N(24)), lang.Allow)
	event.Run = "run" + strconv.Itoa(n/256*16+n%16)
	output.Run = event.Run
	if err := s.Audit.Append(b.Context(), event); err != nil {
		b.Error(err)
	}
	s.Audit.AppendAsync(output)
}

// BenchmarkCall is what a call costs the store on 16 connections, indexing included.
func BenchmarkCall(b *testing.B) {
	benchEachDatabase(b, func(b *testing.B, s *Store) {
		maintain(b, s)
		b.ReportAllocs()
		b.ResetTimer()
		var started atomic.Int64
		inParallel(16, func(int) bool {
			for n := started.Add(1); n <= int64(b.N); n = started.Add(1) {
				recordCall(b, s, int(n))
			}
			return true
		})
		must.Succeed(b, s.Audit.CatchUp(b.Context()))
	})
}

// fill records n calls over 30 days, by 20 callers who each use 40 of 200 tools.
// A run has 20 calls, and a tenth of the calls are in shadow mode.
func fill(b *testing.B, s *Store, n int, end time.Time) (middle audit.Event) {
	r, interval := rand.New(rand.NewPCG(5, 6)), 30*24*time.Hour/time.Duration(n)
	var events []audit.Event
	for i := range n {
		run := i / 20
		caller, at := run%20, end.Add(-time.Duration(n-i)*interval)
		tool := fmt.Sprint("server.tool", (10*caller+r.IntN(1+r.IntN(40)))%200)
		e, output := typicalCall(at, fmt.Sprint("caller", caller), tool, lang.Allow)
		e.Run, e.Conversation = fmt.Sprint("run", run), fmt.Sprint("talk", run/100, "-", caller)
		switch kind := r.IntN(100); {
		case kind < 5:
			e.Verdict, e.Surface = lang.Deny, lang.SurfaceResponse
		case kind < 15:
			e.Verdict, e.Would, e.WouldRule = lang.Audit, lang.Deny, "strict"+e.Tool[len(e.Tool)-1:]
		}
		output.Run, output.Conversation = e.Run, e.Conversation
		events = append(events, e, output)
		if i == n/2 {
			middle = e
		}
		if len(events) == 2000 || i == n-1 {
			must.Succeed(b, s.Audit.Append(b.Context(), events...))
			must.Succeed(b, s.Audit.IndexBlocks(b.Context()))
			events = nil
		}
	}
	must.Succeed(b, s.Audit.CatchUp(b.Context()))
	return middle
}

// pageQueries returns a query for each page and filter. The event is from the middle of the audit log.
func pageQueries(ctx context.Context, s *Store, now time.Time, e audit.Event) map[string]func() {
	month := now.AddDate(0, 0, -30)
	queries := map[string]func(){
		"trace":         func() { must.Get(s.Analytics.Trace(ctx, e.Run, audit.Filter{})) },
		"conversations": func() { must.Get(s.Analytics.Runs(ctx, analytics.ByConversation, audit.Filter{})) },
		"tools":         func() { must.Get(s.Analytics.Tools(ctx, audit.Filter{})) },
		"timeline":      func() { must.Get(s.Analytics.Timeline(ctx, month, now, 24*time.Hour)) },
		"shadow":        func() { must.Get(s.Analytics.ShadowRules(ctx, month, now)) },
		"activity": func() {
			must.Get(s.Analytics.Activity(ctx, now.Add(-24*time.Hour), now, [][2]time.Time{{now.Add(-78 * time.Hour), now}}))
		},
	}
	for name, f := range map[string]audit.Filter{
		"newest":         {},
		"1000":           {Limit: 1000},
		"deep":           {Cursor: audit.Cursor{At: e.Time.UnixNano()}.String()},
		"outputs":        {Kind: audit.KindOutput},
		"verdict":        {Verdict: lang.Deny},
		"surface":        {Surface: lang.SurfaceResponse},
		"tool":           {Tool: "server.tool39", Caller: "caller0"},
		"run":            {Run: e.Run},
		"conversation":   {Conversation: e.Conversation},
		"request":        {Request: e.Request},
		"caller":         {Caller: e.Caller},
		"time":           {Since: e.Time, Until: e.Time.Add(time.Hour)},
		"never-together": {Verdict: lang.Deny, Surface: lang.SurfaceMCP},
		"apart":          {Caller: "caller0", Tool: "server.tool100"},
	} {
		queries["events/"+name] = func() { must.Get(s.Audit.Search(ctx, f)) }
		queries["runs/"+name] = func() { must.Get(s.Analytics.Runs(ctx, analytics.ByRun, f)) }
	}
	return queries
}

// BenchmarkAMillionEvents times each page and filter over a million calls and their
// output events, and then the calls of one connection with and without a reader beside it.
func BenchmarkAMillionEvents(b *testing.B) {
	benchEachDatabase(b, func(b *testing.B, s *Store) {
		now := time.Now()
		queries := pageQueries(b.Context(), s, now, fill(b, s, 1_000_000, now))
		for _, name := range slices.Sorted(maps.Keys(queries)) {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					queries[name]()
				}
			})
		}
		b.Run("calls-beside-a-reader", func(b *testing.B) { besideAReader(b, s, queries) })
	})
}

func besideAReader(b *testing.B, s *Store, queries map[string]func()) {
	names := slices.Sorted(maps.Keys(queries))
	maintain(b, s)
	var alone, beside []time.Duration
	for i := 0; b.Loop(); i++ {
		alone = append(alone, timeCalls(b, s, func() { time.Sleep(50 * time.Millisecond) })...)
		beside = append(beside, timeCalls(b, s, queries[names[i%len(names)]])...)
	}
	slices.Sort(alone)
	slices.Sort(beside)
	b.ReportMetric(float64(beside[len(beside)/2])/float64(alone[len(alone)/2]), "p50-ratio")
	b.ReportMetric(float64(beside[len(beside)*99/100])/float64(alone[len(alone)*99/100]), "p99-ratio")
}

// timeCalls makes one call after another while something else goes on.
func timeCalls(b *testing.B, s *Store, meanwhile func()) (took []time.Duration) {
	var done atomic.Bool
	go func() {
		meanwhile()
		done.Store(true)
	}()
	for len(took) == 0 || !done.Load() {
		start := time.Now()
		recordCall(b, s, len(took))
		took = append(took, time.Since(start))
	}
	return took
}
