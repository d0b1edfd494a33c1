// Package discover asks an MCP server what it offers, for the commands that pin servers.
package discover

import (
	"context"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
)

// A Catalog is a server's instructions and tools.
type Catalog = upstream.Catalog

// Options say how to reach a server.
type Options struct {
	Version string // mcpfw's version, which is sent to the server
	// Lookup gives the value of a ${NAME} in the server's settings. The default is the environment.
	Lookup func(name string) (string, bool)
}

// Tools starts or contacts a server, fetches every page of its tools, and disconnects. To start `command` servers, the
// program must call gateway.Init first.
func Tools(ctx context.Context, name string, server lang.Server, o Options) (*Catalog, error) {
	return upstream.List(ctx, name, server, upstream.Options{Version: o.Version, Lookup: o.Lookup})
}
