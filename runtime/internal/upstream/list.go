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

// listTimeout bounds [List] for a server with no `timeout`. It leaves npx time to download one.
const listTimeout = time.Minute

// List starts or contacts a server, fetches every page of its tools, and ends it again.
func List(ctx context.Context, name string, config lang.Server, o Options) (*Catalog, error) {
	config.Timeout = cmp.Or(config.Timeout, lang.Duration(listTimeout))
	s := New(name, config, o)
	defer s.Close()
	catalog, err := s.Catalog(ctx)
	if p, ok := errors.AsType[*printed](err); ok {
		err = fmt.Errorf("%w; it printed: %s", err, p.line)
	}
	return catalog, err
}

// Catalog is [List] for a server that is at hand.
func (s *Server) Catalog(ctx context.Context) (*Catalog, error) {
	c, g, err := s.Open(ctx, Use{Stray: (*Conn).Decline}, s.Hello(nil), true)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	tools, err := c.ListAll(ctx, g.Revision, wire.ToolsList)
	if err != nil {
		return nil, c.explain(err)
	}
	return &Catalog{Revision: string(g.Revision), Instructions: g.Result.Get("instructions").Text(), Tools: tools}, nil
}

// ListAll returns the items on all pages of a list. A server that lacks the method has none.
func (c *Conn) ListAll(ctx context.Context, revision wire.Revision, method string) ([]*jsonval.Value, error) {
	var items []*jsonval.Value
	var params *jsonval.Value
	pager := wire.Pager{Room: maxMessages * c.server.options.MaxBytes}
	for {
		result, err := c.Ask(ctx, revision, method, params)
		if refusal, ok := errors.AsType[*Refusal](err); ok && params == nil && refusal.Response.Code() == wire.CodeUnknownMethod {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		page, cursor, err := pager.Turn(method, result)
		if items = append(items, page...); err != nil || cursor == nil {
			return items, err
		}
		params = params.With("cursor", cursor)
	}
}
