package proxy

import (
	"maps"
	"reflect"
	"slices"

	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A config is one bundle as the proxy uses it. It never changes.
type config struct {
	engine  *engine.Engine
	servers map[string]*server     // the enabled ones
	names   []string               // theirs, sorted
	params  map[string]wire.Params // of the pinned tools that have any, by server.tool
}

// configure keeps each server of old that is still reached in the same way.
func (p *Proxy) configure(e *engine.Engine, old *config) *config {
	c := &config{engine: e, servers: map[string]*server{}, params: map[string]wire.Params{}}
	for name, declared := range e.Document().Servers {
		if declared.Disabled {
			continue
		}
		for tool, pin := range declared.Tools {
			if params := wire.ParamsOf(pin.InputSchema()); params != nil {
				c.params[name+"."+tool] = params
			}
		}
		address := declared
		address.Pinned, address.Instructions, address.Tools = false, "", nil
		srv := old.servers[name]
		if srv == nil || !reflect.DeepEqual(srv.address, address) {
			o := p.options
			srv = &server{name: name, address: address, log: o.Log.With("server", name), warnings: rate.NewLimiter(0.1, 50)}
			srv.upstream = upstream.New(name, address, upstream.Options{
				Lookup: o.Lookup, Log: o.Log, Version: o.Version, MaxBytes: o.MaxResponseBytes, Limits: o.Limits,
			})
		}
		c.servers[name] = srv
	}
	c.names = slices.Sorted(maps.Keys(c.servers))
	return c
}

// pins returns a server as the bundle has it.
func (c *config) pins(server string) lang.Server { return c.engine.Document().Servers[server] }

// endpoint returns the one server that an endpoint serves, or "" if it merges them.
func (c *config) endpoint(name string) (only string, ok bool) {
	if name == "" && len(c.names) == 1 {
		return c.names[0], true
	}
	return name, name == "" || c.servers[name] != nil
}

// offers reports whether a tool belongs in a caller's list.
func (c *config) offers(caller, server, tool string, drifted bool) bool {
	call := lang.Call{Tool: server + "." + tool, Caller: caller, Drifted: drifted}
	return !lang.IsMethodTool(tool) && c.engine.Offer(call).Verdict != lang.Deny
}

// listsLike reports whether a caller gets the same tools from an endpoint under both bundles.
func (c *config) listsLike(other *config, caller, only string) bool {
	if only != "" {
		return c.servers[only] == other.servers[only] && maps.Equal(c.listed(caller, only), other.listed(caller, only))
	}
	return slices.Equal(c.names, other.names) &&
		!slices.ContainsFunc(c.names, func(name string) bool { return !c.listsLike(other, caller, name) })
}

// listed returns the hashes of the tools that a caller would be given, as far as they are known.
func (c *config) listed(caller, name string) map[string]string {
	srv, pins, hashes := c.servers[name], c.pins(name), map[string]string{}
	if srv == nil {
		return nil
	}
	for tool, pin := range pins.Tools {
		hashes[tool] = pin.Hash
	}
	live := srv.latest.Load()
	for tool, seen := range live.all() {
		hashes[tool] = seen.hash
	}
	maps.DeleteFunc(hashes, func(tool, _ string) bool { return !c.offers(caller, name, tool, live.drifted(pins, tool)) })
	return hashes
}
