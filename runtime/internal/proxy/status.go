package proxy

import (
	"maps"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
)

// ServerStatus is what is known of one server.
type ServerStatus struct {
	Name      string    `json:"name"`
	Transport string    `json:"transport"` // http or stdio
	State     string    `json:"state"`     // unknown, up, down or disabled
	Revision  string    `json:"revision,omitempty"`
	Pinned    bool      `json:"pinned"`
	Tools     int       `json:"tools"` // as last listed, or else as pinned
	Error     string    `json:"error,omitempty"`
	CheckedAt time.Time `json:"checked_at,omitzero"`
	RetryAt   time.Time `json:"retry_at,omitzero"`
	Drift     []Drift   `json:"drift"`
}

// Drift is a tool that is not as it was pinned.
type Drift struct {
	Tool   string `json:"tool"`
	Change string `json:"change"` // changed, new or missing
}

// Servers returns the health and drift of each server in the bundle, by name.
func (p *Proxy) Servers() []ServerStatus {
	c := p.config.Load()
	statuses := []ServerStatus{}
	for _, name := range slices.Sorted(maps.Keys(c.engine.Document().Servers)) {
		pins := c.pins(name)
		status := ServerStatus{Name: name, Transport: "stdio", State: "disabled", Pinned: pins.Pinned, Tools: len(pins.Tools)}
		if pins.URL != "" {
			status.Transport = "http"
		}
		if srv := c.servers[name]; srv != nil {
			srv.describe(&status, pins)
		}
		statuses = append(statuses, status)
	}
	return statuses
}

func (s *server) describe(status *ServerStatus, pins lang.Server) {
	if live := s.latest.Load(); live != nil {
		status.Tools, status.Drift = len(live.tools), live.drift(pins)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	status.Revision, status.CheckedAt = string(s.revision), s.checked.UTC()
	switch {
	case s.up.Load():
		status.State = "up"
	case s.err != nil:
		status.State, status.Error, status.RetryAt = "down", s.err.Error(), s.checked.Add(backoff(s.failures)).UTC()
	default:
		status.State = "unknown"
	}
}
