// Package catalog knows the servers of a bundle: how to reach each one, whether it is up, which tools it lists, and
// how those differ from their pins. Start at [Catalog].
package catalog

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Catalog is the enabled servers of one bundle. It never changes: a reload makes a new one.
type Catalog struct {
	Engine *engine.Engine
	Names  []string // sorted

	servers map[string]*Server
	params  map[string]wire.Params // by server.tool
	apps    map[string]Apps        // by pinned server
	forms   map[string][]lang.Form // by server: those that are pinned besides the default

	// AnySignsIn says that people sign in to a server, and so may get links from this gateway.
	AnySignsIn bool
	// AnyExchanges says that a server gets a token in exchange for the caller's.
	AnyExchanges bool
}

// New returns a bundle's catalog. A server of the previous catalog that is still reached in the same way is kept,
// with its connections and its health.
func New(e *engine.Engine, previous *Catalog, o upstream.Options) *Catalog {
	c := &Catalog{Engine: e, servers: map[string]*Server{}, params: map[string]wire.Params{}}
	c.apps, c.forms = map[string]Apps{}, map[string][]lang.Form{}
	for name, declared := range e.Document().Servers {
		if declared.Disabled {
			continue
		}
		for tool, pin := range declared.Tools {
			c.params[name+"."+tool] = pinnedParams(pin)
		}
		c.apps[name] = pinnedApps(declared)
		c.forms[name] = slices.DeleteFunc(lang.OtherForms(), func(form lang.Form) bool { return !declared.HasForm(form) })
		address := declared
		address.Pinned, address.Instructions, address.Tools = false, "", nil
		srv := previous.Server(name)
		if srv == nil || !reflect.DeepEqual(srv.address, address) || srv.Upstream.HasNewCAFile() {
			srv = newServer(name, address, o)
		}
		c.servers[name] = srv
		c.AnySignsIn = c.AnySignsIn || srv.SignsIn()
		c.AnyExchanges = c.AnyExchanges || declared.UsesFlow(lang.TokenExchange)
	}
	c.Names = slices.Sorted(maps.Keys(c.servers))
	return c
}

// pinnedParams returns the arguments that a tool mirrors in headers, or none if its forms disagree.
func pinnedParams(pin lang.Tool) wire.Params {
	params := wire.ParamsOf(pin.Definition.Get("inputSchema"))
	for _, definition := range pin.Forms {
		if !reflect.DeepEqual(params, wire.ParamsOf(definition.Get("inputSchema"))) {
			return nil
		}
	}
	return params
}

// HasForm is [lang.Server.HasForm], without a search of the server's tools.
func (c *Catalog) HasForm(server string, form lang.Form) bool {
	return slices.Contains(c.forms[server], form)
}

// HasMinimalForm reports whether a server is pinned with other tools for a client that lacks capabilities.
func (c *Catalog) HasMinimalForm(server string) bool {
	return slices.ContainsFunc(c.forms[server], lang.Form.IsMinimal)
}

// CloseExcept drops the idle connections of the servers that are not in the next catalog.
func (c *Catalog) CloseExcept(next *Catalog) {
	for _, srv := range c.servers {
		if !next.Has(srv) {
			srv.Upstream.Close()
		}
	}
}

// Server returns an enabled server, or nil.
func (c *Catalog) Server(name string) *Server { return c.servers[name] }

// Has reports whether srv is still in the catalog, which it is not once a reload has removed or replaced it.
func (c *Catalog) Has(srv *Server) bool { return c.servers[srv.Name] == srv }

// Pins returns a server as the bundle declares it, with its pinned tools.
func (c *Catalog) Pins(server string) lang.Server { return c.Engine.Document().Servers[server] }

// PinnedTools returns the definitions of a server's pinned tools, sorted by name.
func (c *Catalog) PinnedTools(server string, forApps bool) (tools []*jsonval.Value) {
	pins := c.Pins(server).Tools
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		if pin := pins[name]; forApps && pin.Forms[lang.AppsForm] != nil {
			tools = append(tools, pin.Forms[lang.AppsForm])
		} else if !pin.OnlyInForms {
			tools = append(tools, pin.Definition)
		}
	}
	return tools
}

// HeaderParams returns the arguments that a pinned tool mirrors in Mcp-Param headers.
func (c *Catalog) HeaderParams(server, tool string) wire.Params { return c.params[server+"."+tool] }

// Endpoint returns the name of the single server behind /mcp/NAME, or behind /mcp if `name` is empty. It returns "" if
// the endpoint merges several servers.
func (c *Catalog) Endpoint(name string) (server string) {
	if name == "" && len(c.Names) == 1 {
		return c.Names[0]
	}
	return name
}

// SignsIn reports whether `server` names an enabled server to which each person signs in.
func (c *Catalog) SignsIn(server string) bool {
	return c.servers[server] != nil && c.servers[server].SignsIn()
}

// CheckEndpoint returns an error if /mcp/NAME names no enabled server.
func (c *Catalog) CheckEndpoint(name string) error {
	if name != "" && c.servers[name] == nil {
		return fmt.Errorf("the policy has no enabled server %q%s", plain.Cut(name, 100), spell.Hint(name, c.Names))
	}
	return nil
}

// ChildServers returns how many of the servers run as child processes.
func (c *Catalog) ChildServers() (n int) {
	for _, srv := range c.servers {
		if !srv.Remote() {
			n++
		}
	}
	return n
}

// HashHeaders returns a hash of what a server's headers say of an identity. An empty name means all servers.
func (c *Catalog) HashHeaders(id lang.Identity, server string) [sha256.Size]byte {
	var text []byte
	for _, name := range c.Names {
		if up := c.servers[name].Upstream; up.Personal() && (server == "" || server == name) {
			headers, _ := up.HeadersFor(id) // Without them, there is no link to the server.
			text = fmt.Appendf(text, "%q", headers)
		}
	}
	return sha256.Sum256(text)
}

// Offers reports whether a tool belongs in someone's tools/list.
func (c *Catalog) Offers(id lang.Identity, server, tool string, listing *Listing) bool {
	call := lang.Call{Tool: server + "." + tool, Drifted: listing.Drifted(c.Pins(server), tool), At: time.Now()}.MadeBy(id)
	return !lang.IsMethodTool(tool) && c.Engine.Offer(call).Verdict != lang.Deny
}

// Hides reports whether `output.hide` may change what someone gets from a tool.
func (c *Catalog) Hides(id lang.Identity, server, tool string) bool {
	return c.Engine.Hides(lang.Call{Tool: server + "." + tool}.MadeBy(id))
}

// SameTools reports whether both catalogs offer someone the same tools of a server. An empty name means all servers.
func (c *Catalog) SameTools(other *Catalog, id lang.Identity, server string) bool {
	differs := func(name string) bool {
		return c.servers[name] != other.servers[name] || !maps.Equal(c.offered(id, name), other.offered(id, name))
	}
	if server != "" {
		return !differs(server)
	}
	return slices.Equal(c.Names, other.Names) && !slices.ContainsFunc(c.Names, differs)
}

// offered returns the hashes of the tools that someone would be offered, going by the pins and the latest listing.
func (c *Catalog) offered(id lang.Identity, server string) map[string]string {
	srv, hashes := c.servers[server], map[string]string{}
	if srv == nil {
		return nil
	}
	for tool, pin := range c.Pins(server).Tools {
		hashes[tool] = pin.Hash
	}
	latest := srv.seen(c.Pins(server))
	for tool, listed := range latest.all() {
		hashes[tool] = listed.hash
	}
	maps.DeleteFunc(hashes, func(tool, _ string) bool { return !c.Offers(id, server, tool, latest) })
	for tool := range hashes {
		if c.Hides(id, server, tool) {
			hashes[tool] += " without outputSchema"
		}
	}
	return hashes
}

// PinInstructions puts the pinned instructions into the result of initialize or server/discover. Instructions go
// straight to the model, so a server must not change them without review.
func (c *Catalog) PinInstructions(caller string, srv *Server, result *jsonval.Value) *jsonval.Value {
	pins := c.Pins(srv.Name)
	if !pins.Pinned || !c.Engine.Enforces(caller) {
		return result
	}
	// Some clients would read a key in another letter case as the instructions.
	if wire.HasCaseCollision(result, "instructions") {
		result = jsonval.NewObject(slices.DeleteFunc(result.MemberList(), func(m jsonval.Member) bool {
			return wire.HasCaseCollision(jsonval.NewObject(m), "instructions")
		})...)
	}
	if live := result.Get("instructions"); live == nil || live.Text() == pins.Instructions {
		return result
	}
	srv.Warn("the instructions differ from their pin, so clients get the pinned ones; review them with `mcpfw pin`")
	if pins.Instructions == "" {
		return result.With("instructions", nil)
	}
	return result.With("instructions", jsonval.NewString(pins.Instructions))
}
