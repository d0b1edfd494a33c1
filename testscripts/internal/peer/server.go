// Package peer provides an MCP server and client that tests script message by message, over HTTP or stdio, stateless
// or session-based. They share only package jsonval with the gateway, and can send messages that no SDK would.
// Start with [NewServer] and [Dial].
package peer

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// The protocol revisions that tests use.
const (
	Stateless    = "2026-07-28"
	SessionBased = "2025-11-25"
)

// Transport is an MCP transport.
type Transport string

// The transports.
const (
	HTTP  Transport = "http"
	SSE   Transport = "sse" // the old HTTP+SSE, for a session-based server only
	Stdio Transport = "stdio"
)

// A Handler returns a request's result as JSON. It returns "" if it has sent the response itself, or will send none.
type Handler func(*Call) string

// Server is a scripted MCP server of one revision. It runs in the test's process. Over stdio, a
// small child process forwards lines between it and the gateway.
type Server struct {
	Revision string
	URL      string // over HTTP
	config   string

	mu        sync.Mutex
	tools     []string
	handlers  map[string]Handler
	received  []*Call
	conns     []*conn
	children  []Child
	connCount int
}

// NewServer starts a server with no tools, which ends with the test.
func NewServer(t testing.TB, transport Transport, revision string) *Server {
	s := &Server{Revision: revision, handlers: map[string]Handler{}}
	if transport == Stdio {
		s.listenStdio(t)
	} else {
		s.listenHTTP(t, transport)
	}
	return s
}

// Config returns the server's entry for a policy, on one line, with more fields if given.
func (s *Server) Config(more ...string) string {
	return "{" + strings.Join(append([]string{s.config}, more...), ", ") + "}"
}

// Tool adds a tool that takes any arguments.
func (s *Server) Tool(name string, h Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools, s.handlers["tools/call "+name] = append(s.tools, Definition(name)), h
}

// Definition returns the definition that [Server.Tool] gives a tool.
func Definition(name string) string {
	return fmt.Sprintf(`{"name":%q,"description":"Does %[1]s.","inputSchema":{"type":"object"}}`, name)
}

// SetTools replaces the definitions that the server lists.
func (s *Server) SetTools(definitions ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools = definitions
}

// Handle sets how a method, or "tools/call NAME", is answered.
func (s *Server) Handle(method string, h Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[method] = h
}

// Received returns the messages of a method that have arrived.
func (s *Server) Received(method string) []*Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.received), func(c *Call) bool { return c.Get("method").Text() != method })
}

// Listeners counts the streams that [Server.Announce] would reach.
func (s *Server) Listeners() int { return len(s.streams()) }

// Broadcast sends a notification to every client that listens.
func (s *Server) Broadcast(method, params string) {
	for _, stream := range s.streams() {
		p := jsonval.MustParse(params)
		if id := stream.Get("id"); id != nil {
			p = p.WithPath(id, "_meta", "io.modelcontextprotocol/subscriptionId")
		}
		stream.Notify(method, p.String())
	}
}

// AskListeners sends every listening client a request that is not part of any call.
func (s *Server) AskListeners(method string) {
	for _, stream := range s.streams() {
		stream.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":"aside","method":%q,"params":{}}`, method))
	}
}

func (s *Server) streams() (open []*Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.conns {
		open = append(open, c.streams...)
	}
	return slices.DeleteFunc(open, func(c *Call) bool { return c.Context.Err() != nil })
}

// Text returns a tool's result with one text in it.
func Text(text string) string {
	return fmt.Sprintf(`{"content":[{"type":"text","text":%s}]}`, jsonval.NewString(text))
}

// A conn is one HTTP session, one child's pipes, or all stateless HTTP requests. Server.mu guards it.
type conn struct {
	id           string
	initialized  bool
	running      map[string]context.CancelFunc
	pending      map[string]chan *jsonval.Value
	streams      []*Call
	sse          *Call // the stream of an HTTP+SSE session
	dropStream   func()
	capabilities *jsonval.Value // from initialize
}

func (s *Server) newConn() *conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connCount++
	c := &conn{
		id:      fmt.Sprint("upstream-", s.connCount),
		running: map[string]context.CancelFunc{},
		pending: map[string]chan *jsonval.Value{},
	}
	s.conns = append(s.conns, c)
	return c
}

// A Call is a message that the server has received.
type Call struct {
	*jsonval.Value
	Context context.Context // ends when the request is cancelled
	Header  http.Header
	Writer  http.ResponseWriter // for a handler that writes HTTP itself

	server       *Server
	capabilities *jsonval.Value
	conn         *conn
	write        func(line string, last bool)
}

// Capabilities returns what the client of a request has declared.
func (c *Call) Capabilities() *jsonval.Value { return c.capabilities }

// Params returns the message's parameters.
func (c *Call) Params() *jsonval.Value { return c.Get("params") }

// Arg returns one of a tool's arguments.
func (c *Call) Arg(name string) *jsonval.Value { return c.Params().Get("arguments").Get(name) }

// Send sends a line before the response. The line need not be valid.
func (c *Call) Send(line string) { c.write(line, false) }

// Finish sends a line as the response, with its first "ID" replaced by the request's ID.
func (c *Call) Finish(line string) string {
	c.write(strings.Replace(line, "ID", c.Get("id").String(), 1), true)
	return ""
}

// Fail answers with an error.
func (c *Call) Fail(code int, message string) string {
	return c.Finish(
		fmt.Sprintf(`{"jsonrpc":"2.0","id":ID,"error":{"code":%d,"message":%s}}`, code, jsonval.NewString(message)))
}

// Notify sends a notification.
func (c *Call) Notify(method, params string) {
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params))
}

// Ask sends a request, always with id 0, and returns its response.
func (c *Call) Ask(method, params string) *jsonval.Value {
	answer := make(chan *jsonval.Value, 1)
	c.server.mu.Lock()
	c.conn.pending["0"] = answer
	c.server.mu.Unlock()
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":0,"method":%q,"params":%s}`, method, params))
	select {
	case response := <-answer:
		return response
	case <-c.Context.Done():
		return nil
	}
}

// receive records a message. For a request, it returns the function that answers it; otherwise it returns nil.
func (s *Server) receive(c *Call) func() {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.server, s.received = s, append(s.received, c)
	method, id := c.Get("method").Text(), c.Get("id")
	if answer := c.conn.pending[id.String()]; method == "" && answer != nil {
		delete(c.conn.pending, id.String())
		answer <- c.Value
	}
	if cancel := c.conn.running[c.Params().Get("requestId").String()]; method == "notifications/cancelled" && cancel != nil {
		cancel()
	}
	if method == "" || id == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(c.Context)
	c.Context, c.conn.running[id.String()] = ctx, cancel
	h := s.handlerFor(c, method)
	return func() {
		if result := h(c); result != "" {
			if s.Revision == Stateless && !strings.Contains(result, `"resultType"`) {
				result = strings.Replace(`{"resultType":"complete",`+result[1:], ",}", "}", 1)
			}
			c.Finish(`{"jsonrpc":"2.0","id":ID,"result":` + result + `}`)
		}
	}
}

const serverCapabilities = `"capabilities":{"tools":{"listChanged":true},` +
	`"prompts":{},"resources":{"subscribe":true},"logging":{},"tasks":{"list":{}}}`

func (s *Server) handlerFor(c *Call, method string) Handler {
	stateless, meta := s.Revision == Stateless, c.Params().Get("_meta")
	reply := func(result string) Handler { return func(*Call) string { return result } }
	fail := func(code int, message string) Handler { return func(c *Call) string { return c.Fail(code, message) } }
	c.conn.initialized = c.conn.initialized || method == "initialize"
	if method == "initialize" {
		c.conn.capabilities = c.Params().Get("capabilities")
	}
	c.capabilities = cmp.Or(meta.Get("io.modelcontextprotocol/clientCapabilities"), c.conn.capabilities)
	if method == "tools/call" {
		method += " " + c.Params().Get("name").Text()
	}
	switch {
	case method == "ping" && s.handlers[method] != nil:
		return s.handlers[method]
	case stateless && meta.Get("io.modelcontextprotocol/protocolVersion").Text() != Stateless:
		return fail(-32602, "this server needs revision "+Stateless)
	case !stateless && !c.conn.initialized:
		return fail(-32601, "send initialize first")
	case s.handlers[method] != nil:
		return s.handlers[method]
	}
	switch method {
	case "initialize":
		return reply(fmt.Sprintf(`{"protocolVersion":%q,%s,"serverInfo":{"name":"peer","version":"1"}}`,
			s.Revision, serverCapabilities))
	case "server/discover":
		return reply(
			fmt.Sprintf(`{"supportedVersions":[%q],%s,"ttlMs":0,"cacheScope":"public"}`, s.Revision, serverCapabilities))
	case "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe":
		return reply("{}")
	case "tools/list":
		hints := map[bool]string{true: `,"ttlMs":0,"cacheScope":"public"`}[stateless]
		return reply(`{"tools":[` + strings.Join(s.tools, ",") + `]` + hints + `}`)
	case "subscriptions/listen":
		return s.listen
	}
	if strings.HasPrefix(method, "tools/call ") {
		return fail(-32602, "unknown tool")
	}
	return fail(-32601, "unknown method")
}

func (s *Server) listen(c *Call) string {
	c.Notify("notifications/subscriptions/acknowledged", fmt.Sprintf(
		`{"_meta":{"io.modelcontextprotocol/subscriptionId":%s},"notifications":%s}`,
		c.Get("id"), c.Params().Get("notifications")))
	s.addStream(c)
	<-c.Context.Done()
	return ""
}

func (s *Server) addStream(c *Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.conn.streams = append(c.conn.streams, c)
}
