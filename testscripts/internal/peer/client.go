package peer

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// Client is a scripted MCP client. The messages that it receives, on any stream, go into one inbox.
type Client struct {
	Revision         string
	InitializeResult *jsonval.Value // nil in the stateless revision

	capabilities string
	t            testing.TB
	url          string
	header       http.Header
	stdin        io.WriteCloser

	mu         sync.Mutex
	nextID     int
	inbox      []Message
	transcript strings.Builder
	cancels    map[string]context.CancelFunc // by request ID
}

// A Message is a message that a client has received, with the status and headers of its HTTP response.
type Message struct {
	*jsonval.Value
	Status int
	Header http.Header
}

// Result returns a response's result.
func (m Message) Result() *jsonval.Value { return m.Get("result") }

// Text returns the first text of a tool's result, or an error's message.
func (m Message) Text() string {
	return m.Result().Get("content").At(0).Get("text").Text() + m.Get("error").Get("message").Text()
}

// Code returns an error's code, or 0.
func (m Message) Code() int {
	code, _ := m.Get("error").Get("code").Int()
	return int(code)
}

// Dial connects over HTTP, with headers as pairs of name and value. A client with a session opens
// its listening stream too.
func Dial(t testing.TB, url, revision string, headers ...string) *Client {
	t.Helper()
	return DialDeclaring(t, url, revision, clientCapabilities, headers...)
}

// DialDeclaring is [Dial] for a client with other capabilities.
func DialDeclaring(t testing.TB, url, revision, capabilities string, headers ...string) *Client {
	t.Helper()
	c := &Client{Revision: revision, t: t, url: url, header: http.Header{}, cancels: map[string]context.CancelFunc{}}
	c.capabilities = capabilities
	for pair := range slices.Chunk(headers, 2) {
		c.header.Set(pair[0], pair[1])
	}
	c.initialize()
	if revision != Stateless {
		c.Get("")
	}
	return c
}

// Spawn starts cmd, and connects to it over stdio.
func Spawn(t testing.TB, cmd *exec.Cmd, revision string) *Client {
	t.Helper()
	return SpawnDeclaring(t, cmd, revision, clientCapabilities)
}

// SpawnDeclaring is [Spawn] for a client with other capabilities.
func SpawnDeclaring(t testing.TB, cmd *exec.Cmd, revision, capabilities string) *Client {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	c := &Client{Revision: revision, t: t, stdin: stdin, capabilities: capabilities}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		c.read(stdout, "", '\n', Message{})
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		_ = stdin.Close()
		<-ended
	})
	c.initialize()
	return c
}

const clientCapabilities = `{"elicitation":{"form":{}},"sampling":{},"roots":{}}`

func (c *Client) initialize() {
	c.t.Helper()
	if c.Revision == Stateless {
		return
	}
	m := c.Request("initialize",
		fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"clientInfo":{"name":"peer","version":"1"}}`,
			c.Revision, c.capabilities))
	c.InitializeResult = m.Result()
	if c.InitializeResult == nil {
		c.t.Fatalf("initialize: %s", m)
	}
	if c.url != "" {
		c.header.Set("Mcp-Session-Id", m.Header.Get("Mcp-Session-Id"))
	}
	c.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
}

// Session returns the id of the client's HTTP session.
func (c *Client) Session() string { return c.header.Get("Mcp-Session-Id") }

// Start sends a request and returns its ID. IDs count from 0.
func (c *Client) Start(method, params string, headers ...string) string {
	c.mu.Lock()
	id := fmt.Sprint(c.nextID)
	c.nextID++
	c.mu.Unlock()
	if c.Revision == Stateless {
		params = jsonval.MustParse(params).
			WithPath(jsonval.NewString(Stateless), "_meta", "io.modelcontextprotocol/protocolVersion").
			WithPath(jsonval.MustParse(c.capabilities), "_meta", "io.modelcontextprotocol/clientCapabilities").String()
	}
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params), headers...)
	return id
}

// Request sends a request, and waits for its response.
func (c *Client) Request(method, params string, headers ...string) Message {
	c.t.Helper()
	return c.Response(c.Start(method, params, headers...))
}

// Call calls a tool.
func (c *Client) Call(tool, args string, headers ...string) Message {
	c.t.Helper()
	return c.Request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, args), headers...)
}

// Tools returns the names on all pages of the list.
func (c *Client) Tools() []string {
	c.t.Helper()
	var names []string
	for params := "{}"; ; {
		m := c.Request("tools/list", params)
		if m.Result() == nil {
			c.t.Fatalf("tools/list: %s", m)
		}
		for _, tool := range m.Result().Get("tools").Elems() {
			names = append(names, tool.Get("name").Text())
		}
		if m.Result().Get("nextCursor") == nil {
			return names
		}
		params = fmt.Sprintf(`{"cursor":%s}`, m.Result().Get("nextCursor"))
	}
}

// Response waits for the response to a request.
func (c *Client) Response(id string) Message {
	c.t.Helper()
	return c.Wait("the response to "+id, func(m Message) bool { return m.Get("method") == nil && m.Get("id").String() == id })
}

// Expect waits for a notification or a server's request.
func (c *Client) Expect(method string) Message {
	c.t.Helper()
	return c.Wait(method, func(m Message) bool { return m.Get("method").Text() == method })
}

// Wait waits for a message that matches, and removes it from the inbox.
func (c *Client) Wait(what string, matches func(Message) bool) (found Message) {
	c.t.Helper()
	harness.Eventually(c.t, what, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		i := slices.IndexFunc(c.inbox, matches)
		if i >= 0 {
			found = c.inbox[i]
			c.inbox = slices.Delete(c.inbox, i, i+1)
		}
		return i >= 0
	})
	return found
}

// Transcript returns every byte that the client has received, headers too.
func (c *Client) Transcript() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.transcript.String()
}

// Cancel cancels a request as the client's revision and transport require.
func (c *Client) Cancel(id string) {
	if c.url != "" && c.Revision == Stateless {
		c.Disconnect(id)
		return
	}
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%s}}`, id))
}

// Close ends the session, or closes the gateway's input.
func (c *Client) Close() {
	if c.url == "" {
		_ = c.stdin.Close()
		return
	}
	c.do(http.MethodDelete, "", "", nil)
}

// Send sends one line unchanged.
func (c *Client) Send(line string, headers ...string) {
	if c.url == "" {
		_, _ = io.WriteString(c.stdin, line+"\n")
		return
	}
	c.post(line, headers)
}

// read splits r at each delimiter, and adds the JSON after prefix to the inbox, with the status and headers of base.
func (c *Client) read(r io.Reader, prefix string, delimiter byte, base Message) {
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadString(delimiter)
		data, ok := strings.CutPrefix(line, prefix)
		base.Value, _ = jsonval.Parse([]byte(data), jsonval.Limits{LoneSurrogates: true})
		c.mu.Lock()
		c.transcript.WriteString(line)
		if ok && base.Value != nil {
			c.inbox = append(c.inbox, base)
		}
		c.mu.Unlock()
		if err != nil {
			return
		}
	}
}
