package upstream

import (
	"context"
	"fmt"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// Compose returns a request of the gateway's own.
func (c *Conn) Compose(revision wire.Revision, method string, params *jsonval.Value) wire.Message {
	if revision.Stateless() {
		params = params.With("_meta", jsonval.NewObject(wire.Text(wire.MetaRevision, string(revision)),
			jsonval.Field(wire.MetaClient, c.server.identity()), jsonval.Field(wire.MetaCapabilities, modernCapabilities)))
	}
	return wire.NewRequest(c.ownID(), method, params)
}

// Ask makes a request of the gateway's own, and returns its result. The server's error is a [Refusal].
func (c *Conn) Ask(ctx context.Context, revision wire.Revision, method string, params *jsonval.Value) (*jsonval.Value, error) {
	x := c.Start(ctx, Request{Message: c.Compose(revision, method, params), Revision: revision, own: true})
	defer x.Close()
	for {
		e, err := x.Next()
		switch m := e.Message; {
		case err != nil:
			if method == wire.Discover {
				x.Abandon() // a server that ignores it has no use for its cancellation
			}
			return nil, err
		case m.Result() != nil:
			return m.Result(), nil
		case m.IsResponse():
			text := c.server.mask(m.Get("error").Get("message").Text())
			return nil, &Refusal{m, fmt.Sprintf("it answered %s with error %d: %s", method, m.Code(), text)}
		case m.Value != nil:
			c.use.Stray(c, m)
		}
	}
}

// Decline answers a server's request that no client is there to answer.
func (c *Conn) Decline(request wire.Message) {
	if !request.IsRequest() {
		return
	}
	answer := wire.Errorf(wire.CodeUnknownMethod, "no client can answer this request now").Response(request.ID())
	switch request.Method() {
	case wire.Ping:
		answer = wire.NewResult(request.ID(), jsonval.NewObject())
	case wire.RootsList:
		answer = wire.NewResult(request.ID(), jsonval.MustParse(`{"roots":[]}`))
	}
	if c.declining.Add(1) > 16 {
		c.declining.Add(-1)
		return
	}
	go func() {
		defer c.declining.Add(-1)
		_ = c.Notify(context.Background(), Request{Message: answer})
	}()
}
