package main

import (
	"context"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/traffic"
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/corpus/simulate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
	"github.com/mcpfw/mcpfw/runtime/store"
)

// feedSimulation replays what the flags say, and names it.
func feedSimulation(c *cli.Context, run *simulate.Run, path string) (source string, err error) {
	switch {
	case c.IsSet("calls"):
		return feedCalls(c, run)
	case c.IsSet("state"):
		return "the record", feedRecord(c, run)
	}
	set, err := loadCorpus(c, path)
	if err != nil {
		return "", err
	}
	return "the corpus", run.AddCorpus(set)
}

func feedCalls(c *cli.Context, run *simulate.Run) (source string, err error) {
	in, name, err := openCalls(c)
	if err != nil {
		return "", err
	}
	defer in.Close()
	for step, err := range replay.ReadCalls(in, name) {
		if err != nil {
			return "", err
		}
		if call := step.Call; call != nil && call.Policy != "" && !run.Knows(call.Policy) {
			return "", fmt.Errorf("%s: there is no policy %q", step.Place, call.Policy)
		}
		run.Add(simulate.Call{Step: step, Name: fmt.Sprintf("%s:%d", name, step.Place.Line)})
	}
	return name, nil
}

func feedRecord(c *cli.Context, run *simulate.Run) error {
	filter, err := filterOf(c)
	if err != nil {
		return err
	}
	st, err := openState(c)
	if err != nil {
		return err
	}
	defer st.Close()
	filter.Kind, filter.Oldest = store.KindAll, true
	return traffic.Replay(run, st.Each(c.Context, filter))
}

// simulateLevel answers GET /v1/simulate: the loaded policy beside itself at a level, on the corpus and on the last day's calls.
func simulateLevel(ctx context.Context, e *engine.Engine, level lang.Level, st *store.Store) (*jsonval.Value, error) {
	loaded := &bundle.Bundle{Digest: e.Digest(), Document: e.Document()}
	var reports []*simulate.Report
	for _, feed := range []func(*simulate.Run) error{
		func(run *simulate.Run) error { return run.AddCorpus(nil) },
		func(run *simulate.Run) error {
			now := time.Now()
			return traffic.Replay(run, st.Each(ctx, store.Filter{Kind: store.KindAll, Oldest: true, Since: now.Add(-24 * time.Hour), Until: now}))
		},
	} {
		run, err := simulation(loaded, loaded, level, false)
		if err == nil {
			err = feed(run)
		}
		if err != nil {
			return nil, err
		}
		reports = append(reports, run.Report())
	}
	for i := range reports[1].Changes {
		reports[1].Changes[i].Examples = nil // a member may not read recorded calls
	}
	return asValue(struct {
		Level lang.Level `json:"level"`
		*simulate.Report
		Corpus *simulate.Report `json:"corpus"`
	}{level, reports[1], reports[0]})
}
