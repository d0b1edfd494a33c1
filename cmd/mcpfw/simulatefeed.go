package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/traffic"
	"github.com/mcpfw/mcpfw/corpus/simulate"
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
