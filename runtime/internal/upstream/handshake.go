package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Greeting is what a server said of itself.
type Greeting struct {
	Revision wire.Revision
	Result   *jsonval.Value // of initialize or server/discover
}

// Some servers list more tools to a client that can do more, so the gateway declares everything.
var (
	sessionCapabilities = jsonval.MustParse(`{"roots":{"listChanged":true},"sampling":{"tools":{}},"elicitation":{"form":{},"url":{}},` +
		`"tasks":{"list":{},"cancel":{},"requests":{"sampling":{"createMessage":{}},"elicitation":{"create":{}}}}}`)
	modernCapabilities = jsonval.MustParse(`{"roots":{},"sampling":{"tools":{}},"elicitation":{"form":{},"url":{}},"extensions":{"io.modelcontextprotocol/tasks":{}}}`)
)

// probeTimeout is how long a child may be silent on server/discover before initialize is tried.
const probeTimeout = 3 * time.Second

func (s *Server) identity() *jsonval.Value {
	return jsonval.NewObject(wire.Text("name", "mcpfw"), wire.Text("version", s.options.Version))
}

// Hello returns the parameters of the gateway's own initialize. Absent capabilities are all of them.
func (s *Server) Hello(capabilities *jsonval.Value) *jsonval.Value {
	if capabilities == nil {
		capabilities = sessionCapabilities
	}
	return jsonval.NewObject(wire.Text("protocolVersion", string(wire.LatestSession)),
		jsonval.Field("capabilities", capabilities), jsonval.Field("clientInfo", s.identity()))
}

// initialize begins a session.
func (c *Conn) initialize(ctx context.Context, hello *jsonval.Value) (Greeting, error) {
	result, err := c.Ask(ctx, "", wire.Initialize, hello)
	if err != nil {
		return Greeting{}, err
	}
	revision := wire.Revision(result.Get("protocolVersion").Text())
	if !revision.Supported() || revision.Stateless() {
		return Greeting{}, fmt.Errorf("it speaks revision %.12q, which mcpfw does not", c.server.mask(string(revision)))
	}
	return Greeting{revision, result}, c.Notify(ctx, Request{Message: wire.NewRequest(nil, wire.Initialized, nil), Revision: revision})
}

var errNotModern = errors.New("it does not speak revision " + string(wire.Latest))

func (c *Conn) discover(ctx context.Context) (Greeting, error) {
	result, err := c.Ask(ctx, wire.Latest, wire.Discover, nil)
	if err != nil {
		return Greeting{}, err
	}
	if !slices.ContainsFunc(result.Get("supportedVersions").Elems(), func(v *jsonval.Value) bool { return v.Text() == string(wire.Latest) }) {
		return Greeting{}, errNotModern
	}
	return Greeting{wire.Latest, result}, nil
}

// Open connects, and finds a revision that the server speaks: the modern one if modern says to
// try that first, or else a session that begins with hello.
func (s *Server) Open(ctx context.Context, use Use, hello *jsonval.Value, modern bool) (*Conn, Greeting, error) {
	c, err := s.Connect(use)
	if err != nil {
		return nil, Greeting{}, err
	}
	if modern {
		g, err := c.probe(ctx)
		if err == nil {
			return c, g, nil
		}
		if c.child == nil && !turnedDown(err) {
			return nil, Greeting{}, err
		}
		// Some servers exit on any first message but initialize.
		if c.Err() != nil {
			return s.Open(ctx, use, hello, false)
		}
	}
	g, err := c.initialize(ctx, hello)
	if turnedDown(err) {
		if g, second := c.probe(ctx); second == nil {
			return c, g, nil
		}
	}
	if err != nil {
		c.Close()
		return nil, Greeting{}, c.explain(err)
	}
	return c, g, nil
}

func (c *Conn) probe(ctx context.Context) (Greeting, error) {
	if c.child != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, probeTimeout)
		defer cancel()
	}
	return c.discover(ctx)
}

// turnedDown reports whether a server that works has refused a request, as one of the other era would.
func turnedDown(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	_, unreadable := errors.AsType[*Unreadable](err)
	status, ok := errors.AsType[*StatusError](err)
	return refused || unreadable || errors.Is(err, errNotModern) || errors.Is(err, errBroken) || ok && status.Status != http.StatusUnauthorized
}

// explain adds what a child printed, which usually says why it failed.
func (c *Conn) explain(err error) error {
	if c.child != nil {
		if line := c.child.noise.telling.Load(); line != nil {
			return &printed{err, *line}
		}
	}
	return err
}

// printed keeps a child's words out of the message, which a client may get. [List] shows them.
type printed struct {
	error
	line string
}

func (p *printed) Unwrap() error { return p.error }
