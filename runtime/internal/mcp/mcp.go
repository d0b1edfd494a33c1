// Package mcp puts together the path of an MCP message through the gateway. Each part imports only those below it:
//
//	transport  reads a client's messages from HTTP or stdio, and finds their session
//	filter     has each call decided, and inspects everything that a server sends back
//	backend    forwards a request: to one server as it is, or to one of several, translating between revisions
//	session    keeps a client's connections to servers, and closes idle ones
//	catalog    knows the bundle's servers: their health, the tools that they list, and their drift from the pins
//
// To follow a tools/call, read filter/call.go. The tests in this folder drive the whole path in one process.
package mcp

import (
	"cmp"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/filter"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/transport"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
)

// Options are a proxy's settings. Enforcer and Notes are required, and for `flow: user` also Link and LoginCommand.
type Options struct {
	Enforcer *enforce.Enforcer
	Notes    *notes.Store
	Upstream upstream.Options // Its Limits and Budget apply to clients' messages too.
	// Link returns the address at which a subject signs in to a server. Its errors may be shown to the client.
	Link func(id lang.Identity, server string) (string, error)
	// LoginCommand returns the command with which a stdio client's user signs in to a server.
	LoginCommand func(server string) string

	Separator    string // between a server's name and its tool's; "__" by default
	RPCErrors    bool   // Refusals are JSON-RPC errors, each with its own HTTP status.
	MaxBodyBytes int    // 4 MiB by default
}

// A Proxy serves MCP. It is safe for concurrent use.
type Proxy struct {
	*transport.Transport
	*session.Pool
}

// New returns a proxy that has contacted no server yet. It must be closed.
func New(e *engine.Engine, o Options) *Proxy {
	up := o.Upstream.WithDefaults()
	pool := session.NewPool(e, up)
	f := filter.New(pool, filter.Options{
		Enforcer: o.Enforcer, Notes: o.Notes, Limits: up.Limits, Budget: up.Budget, Link: o.Link, LoginCommand: o.LoginCommand,
		Options: backend.Options{
			Version: up.Version, Separator: cmp.Or(o.Separator, "__"), RPCErrors: o.RPCErrors, MaxResponseBytes: up.MaxBytes,
		},
	})
	return &Proxy{transport.New(f, cmp.Or(o.MaxBodyBytes, 4<<20), up.Limits, up.Budget), pool}
}
