package transport

import (
	"cmp"

	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/filter"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A stdioClient is the [filter.Client] for one message on stdio. All of them write to the same stream.
type stdioClient struct {
	*inFlight
	conn         *stdioConn
	message      wire.Message
	beforeFinish func()
}

func (c *stdioConn) newRequest(s *filter.Session, m wire.Message) (*backend.Request, *stdioClient) {
	_, agreed := s.Initialized()
	r := &backend.Request{
		Ctx: c.ctx, Route: telemetry.RouteStdio, Message: m, Revision: cmp.Or(m.Revision(), agreed),
		CanStream: true, InputOpen: c.inputOpen,
	}
	return r, &stdioClient{inFlight: &c.inFlight, conn: c, message: m}
}

func (c *stdioClient) Send(f filter.Frame) error {
	if f.Message.Value == nil {
		return nil
	}
	return c.conn.write(f.Message)
}

func (c *stdioClient) Finish(f filter.Frame) {
	if c.message.IsRequest() {
		c.beforeFinish()
		_ = c.Send(f)
	}
}

func (c *stdioClient) Reject(e *wire.Error) {
	c.Finish(filter.Frame{Event: upstream.Event{Message: e.Response(c.message.ID())}})
}

func (c *stdioConn) write(m wire.Message) error {
	line := append(m.Line(nil), '\n')
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.Out.Write(line)
	if err != nil {
		c.hangUp(backend.ErrClientGone)
	}
	return err
}
