package peer

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Each request has a connection of its own, so that hanging up on one ends no other.
var transport = &http.Transport{DisableKeepAlives: true}

// post waits for the answer to a notification or a response, which keeps those in order.
func (c *Client) post(line string, headers []string) {
	m, _ := jsonval.Parse([]byte(line), jsonval.Limits{})
	if method := m.Get("method").Text(); c.Revision == Modern && method != "" {
		name := cmp.Or(m.Get("params").Get("name"), m.Get("params").Get("taskId")).Text()
		if method == "resources/read" {
			name = m.Get("params").Get("uri").Text()
		}
		headers = append([]string{"Mcp-Method", method, "Mcp-Name", name}, headers...)
	}
	if m.Get("id") != nil && m.Get("method") != nil {
		c.do(http.MethodPost, m.Get("id").String(), line, headers)
	} else {
		<-c.do(http.MethodPost, "", line, headers)
	}
}

// Listening is the id under which [Client.HangUp] knows the stream of [Client.Get].
const Listening = "GET"

// Get opens the session's stream or, after an event, resumes one. It waits for the headers.
func (c *Client) Get(lastEvent string) {
	<-c.do(http.MethodGet, Listening+lastEvent, "", []string{"Last-Event-ID", lastEvent})
}

// HangUp closes the HTTP connection of a request.
func (c *Client) HangUp(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hangUps[id]()
}

// do makes a request in the background. A header with no value is left out. The channel is closed
// when the response's headers have come.
func (c *Client) do(method, id, body string, headers []string) <-chan struct{} {
	ctx, hangUp := context.WithCancel(c.t.Context())
	c.mu.Lock()
	c.hangUps[id] = hangUp
	c.mu.Unlock()
	req, _ := http.NewRequestWithContext(ctx, method, c.url, strings.NewReader(body))
	req.Header = c.header.Clone()
	standard := []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Mcp-Protocol-Version", c.Revision}
	for pair := range slices.Chunk(append(standard, headers...), 2) {
		if req.Header.Set(pair[0], pair[1]); pair[1] == "" {
			req.Header.Del(pair[0])
		}
	}
	answered := make(chan struct{})
	go func() {
		res, err := transport.RoundTrip(req)
		if close(answered); err != nil {
			return
		}
		defer res.Body.Close()
		c.mu.Lock()
		_ = res.Header.Write(&c.heard)
		c.mu.Unlock()
		if around := (Message{Status: res.StatusCode, Header: res.Header}); res.Header.Get("Content-Type") == "text/event-stream" {
			c.read(res.Body, "data: ", '\n', around)
		} else {
			c.read(res.Body, "", 0, around) // whole, since JSON has no NUL
		}
	}()
	return answered
}
