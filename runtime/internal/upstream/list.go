package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Catalog is what a server offers.
type Catalog struct {
	Revision     string
	Instructions string
	Tools        []*jsonval.Value
}

// List starts or contacts a server, fetches every page of its tools, and disconnects.
func List(ctx context.Context, name string, config lang.Server, o Options) (*Catalog, error) {
	config.Timeout = cmp.Or(config.Timeout, lang.Duration(time.Minute)) // enough for npx to download the server
	s := New(name, config, o)
	defer s.Close()
	catalog, err := s.Catalog(ctx)
	if hinted, ok := errors.AsType[*hintedError](err); ok {
		err = fmt.Errorf("%w; it printed: %s", err, hinted.line)
	}
	return catalog, err
}

// Catalog fetches the server's tools over a connection of its own.
func (s *Server) Catalog(ctx context.Context) (*Catalog, error) {
	c, handshake, err := s.Open(ctx, ConnOptions{OnUnsolicited: (*Conn).Decline}, s.InitializeParams(nil), true)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	tools, err := c.ListAll(ctx, handshake.Revision, wire.ToolsList)
	if err != nil {
		return nil, c.withFailureHint(err)
	}
	return &Catalog{string(handshake.Revision), handshake.Result.Get("instructions").Text(), tools}, nil
}

// ListAll returns the items on all pages of a list. A server that lacks the method has none.
func (c *Conn) ListAll(ctx context.Context, revision wire.Revision, method string) ([]*jsonval.Value, error) {
	var items []*jsonval.Value
	var params *jsonval.Value
	pager := wire.Pager{BytesLeft: maxMessages * c.server.options.MaxBytes}
	for {
		result, err := c.Call(ctx, revision, method, params)
		if e, ok := errors.AsType[*RPCError](err); ok && params == nil && e.Response.Code() == wire.CodeUnknownMethod {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		page, cursor, err := pager.ReadPage(method, result)
		items = append(items, page...)
		if err != nil || cursor == nil {
			return items, err
		}
		params = params.With("cursor", cursor)
	}
}
