package api

import (
	"net/http"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

// simulationWait is how long a request waits for its turn. It lets a simulation whose client has left come to a stop.
const simulationWait = time.Second

// simulate runs one simulation at a time. The turn includes writing the response, so that unread ones cannot pile up.
func (a *API) simulate(w http.ResponseWriter, r *http.Request) {
	level, err := levelOf(r)
	if err != nil {
		a.fail(w, r, err)
		return
	}
	select {
	case a.simulating <- struct{}{}:
		defer func() { <-a.simulating }()
	case <-time.After(simulationWait):
		w.Header().Set("Retry-After", "10")
		reply.Error(w, r, http.StatusTooManyRequests, "another simulation is running; try again when it has ended")
		return
	}
	report, err := a.Simulate(r.Context(), a.Engine(), level, a.Store)
	if err != nil {
		a.fail(w, r, err)
		return
	}
	reply.JSON(w, http.StatusOK, report)
}

func levelOf(r *http.Request) (lang.Level, error) {
	query, err := readParams(r, "level")
	if err != nil {
		return "", err
	}
	level := lang.Level(query.Get("level"))
	if level != lang.Tight && level != lang.Balanced && level != lang.Permissive {
		return "", badRequestf("level: give tight, balanced or permissive")
	}
	return level, nil
}
