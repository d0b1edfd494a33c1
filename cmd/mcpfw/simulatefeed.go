package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/simulate"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/traffic"
	"github.com/mcpfw/mcpfw/internal/callfile"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// feedSimulation replays the calls that the flags select, and returns the name of their source for the report.
func feedSimulation(c *cli.Context, sim *simulate.Simulation, path string) (source string, err error) {
	switch {
	case c.IsSet("calls"):
		return feedCalls(c, sim)
	case c.IsSet("state"):
		return "the record", feedAuditLog(c, sim)
	}
	set, err := loadCorpus(c, path)
	if err != nil {
		return "", err
	}
	return "the corpus", sim.AddCorpus(set)
}

func feedCalls(c *cli.Context, sim *simulate.Simulation) (source string, err error) {
	in, name, err := openCalls(c)
	if err != nil {
		return "", err
	}
	defer in.Close()
	for step, err := range callfile.Read(in, name) {
		if err != nil {
			return "", err
		}
		if call := step.Call; call != nil && call.Policy != "" && !sim.HasPolicy(call.Policy) {
			return "", fmt.Errorf("%s: there is no policy %q", step.Place, call.Policy)
		}
		sim.Add(simulate.Call{Step: step, Name: fmt.Sprintf("%s:%d", name, step.Place.Line)})
	}
	return name, nil
}

func feedAuditLog(c *cli.Context, sim *simulate.Simulation) error {
	filter, err := filterFromFlags(c)
	if err != nil {
		return err
	}
	st, err := openState(c)
	if err != nil {
		return err
	}
	defer st.Close()
	filter.Kind, filter.Oldest = operator.KindAll, true
	return traffic.Replay(sim, st.Audit.All(c.Context, filter))
}
