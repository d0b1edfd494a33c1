package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// Handshake is the revision that was agreed with a server, and the server's description of itself.
type Handshake struct {
	Revision wire.Revision
	Result   *jsonval.Value // of initialize or server/discover
}

// Some servers list more tools to a client with more capabilities, so the gateway declares them all.
var (
	sessionCapabilities = jsonval.MustParse(`{"roots":{"listChanged":true},"sampling":{"tools":{}},` +
		`"elicitation":{"form":{},"url":{}},` +
		`"tasks":{"list":{},"cancel":{},"requests":{"sampling":{"createMessage":{}},"elicitation":{"create":{}}}}}`)
	statelessCapabilities = jsonval.MustParse(`{"roots":{},"sampling":{"tools":{}},"elicitation":{"form":{},"url":{}},` +
		`"extensions":{"io.modelcontextprotocol/tasks":{}}}`)
)

// WithApps returns the capabilities with the extension MCP Apps.
func WithApps(capabilities *jsonval.Value) *jsonval.Value {
	settings := jsonval.NewObject(jsonval.Field("mimeTypes", jsonval.NewStrings([]string{wire.AppMediaType})))
	return capabilities.WithPath(settings, "extensions", wire.ExtensionApps)
}

// CapabilitiesFor returns what the gateway declares to get a form of a server's tools.
func CapabilitiesFor(form lang.Form, revision wire.Revision) *jsonval.Value {
	capabilities := sessionCapabilities
	if form.IsMinimal() {
		capabilities = jsonval.NewObject()
	} else if revision.Stateless() {
		capabilities = statelessCapabilities
	}
	if form.HasApps() {
		return WithApps(capabilities)
	}
	return capabilities
}

// discoverTimeout is how long to wait for a child's response to server/discover before trying initialize.
const discoverTimeout = 3 * time.Second

func (s *Server) clientInfo() *jsonval.Value {
	return jsonval.NewObject(jsonval.TextField("name", "mcpfw"), jsonval.TextField("version", s.options.Version))
}

// InitializeParams returns the parameters of the gateway's own initialize.
func (s *Server) InitializeParams(capabilities *jsonval.Value) *jsonval.Value {
	return jsonval.NewObject(
		jsonval.TextField("protocolVersion", string(wire.LatestSession)),
		jsonval.Field("capabilities", capabilities),
		jsonval.Field("clientInfo", s.clientInfo()))
}

func (c *Conn) initialize(ctx context.Context, params *jsonval.Value) (Handshake, error) {
	result, err := c.Call(ctx, "", lang.Initialize, params)
	if err != nil {
		return Handshake{}, err
	}
	revision := wire.RevisionIn(result.Get("protocolVersion"))
	if !revision.Supported() || revision.Stateless() {
		return Handshake{}, fmt.Errorf("it speaks revision %.12q, which mcpfw does not", c.server.mask(string(revision)))
	}
	err = c.Notify(ctx, Request{Message: wire.NewRequest(nil, lang.Initialized, nil), Revision: revision})
	return Handshake{revision, result}, err
}

var errNotStateless = errors.New("it does not speak revision " + string(wire.Latest))

func (c *Conn) discover(ctx context.Context) (Handshake, error) {
	if c.child != nil && !c.options.Revision.Stateless() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, discoverTimeout)
		defer cancel()
	}
	result, err := c.Call(ctx, wire.Latest, lang.Discover, nil)
	if err != nil {
		return Handshake{}, err
	}
	if !slices.ContainsFunc(result.Get("supportedVersions").Elems(), jsonval.NewString(string(wire.Latest)).Equal) {
		return Handshake{}, errNotStateless
	}
	return Handshake{wire.Latest, result}, nil
}

// Open connects, and finds a revision that the server speaks. It sends initialize with the given params, and falls back
// to the stateless revision. If `stateless` is true, it tries the stateless revision first. After
// [ErrOtherTransport], call it again.
func (s *Server) Open(ctx context.Context, o ConnOptions, params *jsonval.Value, stateless bool) (*Conn, Handshake, error) {
	c, err := s.Connect(o)
	if err != nil {
		return nil, Handshake{}, err
	}
	if stateless {
		handshake, err := c.discover(ctx)
		switch {
		case err == nil:
			return c, handshake, nil
		case c.child == nil && !isRejection(err):
			return nil, Handshake{}, err
		case c.Err() != nil: // some servers exit on any first message but initialize
			return s.Open(ctx, o, params, false)
		}
	}
	handshake, err := c.initialize(ctx, params)
	if isRejection(err) {
		if handshake, err := c.discover(ctx); err == nil {
			return c, handshake, nil
		}
	}
	if err != nil {
		c.Close()
		return nil, Handshake{}, err
	}
	return c, handshake, nil
}

// isRejection reports whether err is how a working server might react to the handshake of another revision.
func isRejection(err error) bool {
	_, isRPCError := errors.AsType[*RPCError](err)
	_, isUnreadable := errors.AsType[*UnreadableError](err)
	status, isStatus := errors.AsType[*StatusError](err)
	return isRPCError || isUnreadable || isStatus && status.Status != http.StatusUnauthorized ||
		errors.Is(err, errNotStateless) || errors.Is(err, errStreamBroken)
}
