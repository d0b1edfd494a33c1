package simapi

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/bigproject"
	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

const maxLiveBytes = 48e6

func load(doc *lang.Document) *engine.Engine { return must.Get(engine.New(doc, "", engine.Options{})) }

func loadProject(t testing.TB, p bigproject.Project) *engine.Engine {
	return load(compilertest.CompileFiles(t, p.Files()).Bundle.Document)
}

// loadGuard returns an engine with one guard, and with one tool that gives the corpus little to do.
func loadGuard(t *testing.T, guard string) *engine.Engine {
	return load(compilertest.Compile(t, "policies: {p: {guards: [{id: g, verdict: deny, "+guard+"}]}}",
		`s=[{"name": "t", "inputSchema": {"type": "object"}}]`).Bundle.Document)
}

// calls yields n recorded calls, a tenth of a second apart.
func calls(n int, edit func(i int, e *operator.Event)) eventSeq {
	return func(yield func(operator.Event, error) bool) {
		for i := range n {
			e := operator.Event{Kind: operator.KindCall, Tool: "s.t", Args: jsonval.NewObject(), Request: fmt.Sprint(i)}
			e.Time, e.Verdict = time.Unix(1e9, 0).Add(time.Duration(i)*time.Second/10), lang.Allow
			edit(i, &e)
			if !yield(e, nil) {
				return
			}
		}
	}
}

var noCalls = calls(0, nil)

// A probe is a context that measures the live heap while a simulation checks it, and can end after some checks.
type probe struct {
	context.Context
	checks, measureEvery, cancelAfter int
	base, peak                        int64
}

func newProbe(t testing.TB, measureEvery, cancelAfter int) *probe {
	return &probe{Context: t.Context(), measureEvery: measureEvery, cancelAfter: cancelAfter, base: liveHeap()}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func (p *probe) Err() error {
	p.checks++
	if p.checks%p.measureEvery == 0 {
		p.peak = max(p.peak, liveHeap()-p.base)
	}
	if p.checks > p.cancelAfter {
		return context.Canceled
	}
	return nil
}

func TestASimulationStopsWhenItsClientLeaves(t *testing.T) {
	e := loadProject(t, bigproject.Project{Rules: 1000, Tools: 300, Policies: 50, Open: true})
	for name, events := range map[string]eventSeq{"log": calls(1e6, func(int, *operator.Event) {}), "corpus": noCalls} {
		ctx := newProbe(t, 100, 200)
		_, err := run(ctx, e, lang.Balanced, events)
		if !errors.Is(err, context.Canceled) || ctx.checks > 202 || ctx.peak > maxLiveBytes {
			t.Errorf("%s: %v, after %d steps and with %d bytes", name, err, ctx.checks, ctx.peak)
		}
	}
}

func TestOnlyJudgedCallsAreAPass(t *testing.T) {
	e := loadGuard(t, `args: [{arg: $.n, gt: 5}]`)
	for _, c := range []struct {
		events eventSeq
		ok     bool
	}{
		{calls(3, func(int, *operator.Event) {}), true},
		{calls(1, func(_ int, e *operator.Event) { e.Args = nil }), false},
		{noCalls, false},
	} {
		if got := must.Get(run(t.Context(), e, lang.Permissive, c.events)); got.OK != c.ok {
			t.Errorf("ok is %v for %d calls, of which %d are unjudged", got.OK, got.Calls, got.UndecidedCalls)
		}
	}
}

func TestATooLargeBundleIsRefused(t *testing.T) {
	rules := slices.Repeat([]lang.Rule{{ID: "r", Verdict: lang.Deny}}, maxPolicyRules+1)
	e := load(&lang.Document{Policies: map[string]lang.Policy{"p": {DefaultVerdict: lang.Deny, Rules: rules}}})
	if _, err := run(t.Context(), e, lang.Tight, noCalls); !errors.Is(err, operator.ErrTooLargeToSimulate) {
		t.Error(err)
	}
}

func TestNoLogTakesMuchMemory(t *testing.T) {
	testenv.Slow(t)
	long := strings.Repeat("x", 1000)
	for _, c := range []struct {
		name, guard string
		calls       int
		edit        func(int, *operator.Event)
		stops       bool
	}{
		{"history that expires", `rate: {max: 1e6, within: 1m}`, 60_000, func(int, *operator.Event) {}, false},
		{"a run for each call", `rate: {max: 5, within: 1d, per: run}`, 60_000, func(i int, e *operator.Event) {
			e.Run = fmt.Sprint(i)
		}, true},
		{"made-up names", `args: [{arg: $.n, gt: 5}]`, 20_000, func(i int, e *operator.Event) {
			e.Tool, e.Skill, e.Args = fmt.Sprint(i, long), fmt.Sprint(i, long), nil
		}, false},
		{"large arguments", `tool: other`, 300, func(_ int, e *operator.Event) {
			e.Args = jsonval.NewObject(jsonval.Field("text", jsonval.NewString(strings.Repeat(long, 250))))
		}, false},
	} {
		e, ctx := loadGuard(t, c.guard), newProbe(t, c.calls/15, 1e9)
		got := must.Get(run(ctx, e, lang.Permissive, calls(c.calls, c.edit)))
		t.Logf("%s: %.1f MB", c.name, float64(ctx.peak)/1e6)
		stopped := !got.StoppedAt.IsZero()
		if ctx.peak > maxLiveBytes || stopped != c.stops || stopped == (got.Calls == c.calls) || stopped && got.OK {
			t.Errorf("%s: %d bytes, %d calls, ok is %v, stopped at %v", c.name, ctx.peak, got.Calls, got.OK, got.StoppedAt)
		}
	}
}

// BenchmarkLiveHeap reports the most live heap that a simulation adds, up to the limits on a bundle. It follows the
// first 20,000 results of the corpus, which span several of its parts.
func BenchmarkLiveHeap(b *testing.B) {
	for _, p := range []bigproject.Project{
		{Rules: 1000, Tools: 300, Policies: 50},
		{Rules: 10_000, Tools: 3000, Policies: 500},
		{Rules: 17_500, Tools: 300, Policies: 9},
	} {
		b.Run(fmt.Sprint(p.Policies, "-policies"), func(b *testing.B) {
			e := loadProject(b, p)
			ctx := newProbe(b, 2000, 20_000)
			for b.Loop() {
				if _, err := run(ctx, e, lang.Balanced, noCalls); err != nil && !errors.Is(err, context.Canceled) {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(ctx.peak)/1e6, "MB")
		})
	}
}
