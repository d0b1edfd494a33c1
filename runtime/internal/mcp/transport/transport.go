// Package transport reads clients' messages from HTTP or stdio, finds the session of each, and writes back what the
// filter sends. Start at [Transport.ServeHTTP] or [Transport.ServeStdio].
package transport

import (
	"fmt"
	"net/http"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/filter"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Transport serves MCP clients. It is safe for concurrent use.
type Transport struct {
	filter       *filter.Filter
	maxBodyBytes int
	limits       jsonval.Limits
	sessions     *registry
}

func New(f *filter.Filter, maxBodyBytes int, limits jsonval.Limits) *Transport {
	return &Transport{filter: f, maxBodyBytes: maxBodyBytes, limits: limits, sessions: newRegistry(f)}
}

func (t *Transport) errTooLarge() *wire.Error {
	const format = "the message is larger than the gateway's limit of %d bytes (--max-body-bytes)"
	return backend.HTTPError(http.StatusRequestEntityTooLarge, fmt.Sprintf(format, t.maxBodyBytes))
}
