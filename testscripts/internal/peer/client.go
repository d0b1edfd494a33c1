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

// Client is a scripted MCP client. All that it receives, on any stream, goes into one inbox.
type Client struct {
	Revision string
	Greeting *jsonval.Value // the result of initialize

	t      testing.TB
	url    string
	header http.Header
	stdin  io.WriteCloser

	mu      sync.Mutex
	serial  int
	inbox   []Message
	heard   strings.Builder
	hangUps map[string]context.CancelFunc
}

// A Message is one that a client has received, with the status and headers that it came under.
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
	c := &Client{Revision: revision, t: t, url: url, header: http.Header{}, hangUps: map[string]context.CancelFunc{}}
	for pair := range slices.Chunk(headers, 2) {
		c.header.Set(pair[0], pair[1])
	}
	if c.greet(); revision != Modern {
		c.Get("")
	}
	return c
}

// Spawn starts cmd, and connects to it over stdio.
func Spawn(t testing.TB, cmd *exec.Cmd, revision string) *Client {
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
	c := &Client{Revision: revision, t: t, stdin: stdin}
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
	c.greet()
	return c
}

const abilities = `{"elicitation":{"form":{}},"sampling":{},"roots":{}}`

func (c *Client) greet() {
	c.t.Helper()
	if c.Revision == Modern {
		return
	}
	m := c.Request("initialize", fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"clientInfo":{"name":"peer","version":"1"}}`, c.Revision, abilities))
	if c.Greeting = m.Result(); c.Greeting == nil {
		c.t.Fatalf("initialize: %s", m)
	}
	if c.url != "" {
		c.header.Set("Mcp-Session-Id", m.Header.Get("Mcp-Session-Id"))
	}
	c.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
}

// Session returns the id of the client's HTTP session.
func (c *Client) Session() string { return c.header.Get("Mcp-Session-Id") }

// Start sends a request, whose ids count from 0, and returns its id.
func (c *Client) Start(method, params string, headers ...string) string {
	c.mu.Lock()
	id := fmt.Sprint(c.serial)
	c.serial++
	c.mu.Unlock()
	if c.Revision == Modern {
		params = jsonval.MustParse(params).
			WithPath(jsonval.NewString(Modern), "_meta", "io.modelcontextprotocol/protocolVersion").
			WithPath(jsonval.MustParse(abilities), "_meta", "io.modelcontextprotocol/clientCapabilities").String()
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

// Wait takes the first message that fits out of the inbox.
func (c *Client) Wait(what string, fits func(Message) bool) (found Message) {
	c.t.Helper()
	harness.Eventually(c.t, what, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		i := slices.IndexFunc(c.inbox, fits)
		if i >= 0 {
			found = c.inbox[i]
			c.inbox = slices.Delete(c.inbox, i, i+1)
		}
		return i >= 0
	})
	return found
}

// Heard returns every byte that the client has received, headers too.
func (c *Client) Heard() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.heard.String()
}

// Cancel cancels a request in the way of the client's era and transport.
func (c *Client) Cancel(id string) {
	if c.url != "" && c.Revision == Modern {
		c.HangUp(id)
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

// Send writes one line as it is.
func (c *Client) Send(line string, headers ...string) {
	if c.url == "" {
		_, _ = io.WriteString(c.stdin, line+"\n")
		return
	}
	c.post(line, headers)
}

// read puts each piece that starts with prefix into the inbox.
func (c *Client) read(r io.Reader, prefix string, end byte, around Message) {
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadString(end)
		data, ok := strings.CutPrefix(line, prefix)
		around.Value, _ = jsonval.Parse([]byte(data), jsonval.Limits{LoneSurrogates: true})
		c.mu.Lock()
		if c.heard.WriteString(line); ok && around.Value != nil {
			c.inbox = append(c.inbox, around)
		}
		c.mu.Unlock()
		if err != nil {
			return
		}
	}
}
