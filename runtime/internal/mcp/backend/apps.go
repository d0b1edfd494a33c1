package backend

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// An MCP App is a page that a server gives the client to show. It knows nothing of a merged endpoint: it calls its
// server's tools by their own names, and its ui:// resource need not be in any list.

// routeTool routes a tools/call by its merged name or, for a client with MCP Apps, by the server's own name.
func (a *aggregate) routeTool(r *Request) (*catalog.Server, wire.Message, *wire.Error) {
	name := r.Message.Name()
	srv, m, unknown := a.routeName(r, "tool", "params", "name")
	if !a.session.Declared().HasApps() || srv != nil && mayHaveTool(r.Catalog().Pins(srv.Name), m.Name()) {
		return srv, m, unknown
	}
	mayCall := false
	owners := a.appServers(r, func(apps catalog.Apps) bool {
		allowed, has := apps.MayCall[name]
		mayCall = mayCall || allowed
		return has
	})
	switch {
	case len(owners) == 0:
		return srv, m, unknown
	case len(owners) > 1:
		const format = "the tool %q is ambiguous: the servers %s each have apps and such a tool; " +
			"connect to each by itself, at /mcp/NAME or with --server NAME"
		return nil, r.Message, wire.Errorf(wire.CodeInvalidParams, format, plain.Cut(name, 100), strings.Join(owners, " and "))
	case !mayCall:
		const format = "the tool %q of server %s is not for apps: its visibility leaves out \"app\""
		return nil, r.Message, wire.Errorf(wire.CodeInvalidParams, format, plain.Cut(name, 100), owners[0])
	}
	return r.Catalog().Server(owners[0]), r.Message, nil
}

func mayHaveTool(pins lang.Server, tool string) bool {
	_, pinned := pins.Tools[tool]
	return pinned || !pins.Pinned
}

// findApp returns the server whose tools name a ui:// resource, or nil. That comes before any list of resources, and a
// pinned server before any other, so that no server can put its own page in the place of another's without review.
func (a *aggregate) findApp(r *Request, uri string) *catalog.Server {
	if !strings.HasPrefix(uri, "ui://") {
		return nil
	}
	c, owners := r.Catalog(), a.appServers(r, func(apps catalog.Apps) bool { return apps.Resources[uri] })
	if len(owners) == 0 {
		return nil
	}
	firstPinned := slices.IndexFunc(owners, func(name string) bool { return c.Pins(name).Pinned })
	return c.Server(owners[max(firstPinned, 0)])
}

// appServers returns the sorted names of the servers whose apps pass a test.
func (a *aggregate) appServers(r *Request, test func(catalog.Apps) bool) []string {
	c, listings := r.Catalog(), map[string]*catalog.Listing{}
	for _, l := range a.session.OpenLinks() {
		listings[l.Server.Name] = l.Tools.Last()
	}
	if slices.ContainsFunc(c.Names, func(name string) bool { return !c.Pins(name).Pinned && listings[name] == nil }) {
		for _, p := range a.gatherer.gather(r, lang.ToolsList) {
			if p.tools != nil {
				listings[p.server.Name] = p.tools
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(c.Names), func(name string) bool {
		if c.Pins(name).Pinned {
			return !test(c.Apps(name))
		}
		return !test(listings[name].Apps())
	})
}
