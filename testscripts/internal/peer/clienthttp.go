package peer

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Each request has its own connection, so that closing one does not affect the others.
var transport = &http.Transport{DisableKeepAlives: true}

// post sends a message. For a notification or a response it waits for the HTTP status, which keeps those in order.
func (c *Client) post(line string, headers []string) {
	m, _ := jsonval.Parse([]byte(line), jsonval.Limits{})
	if method := m.Get("method").Text(); c.Revision == Stateless && method != "" {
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

// ListeningStream is the ID that [Client.Disconnect] takes for the stream that [Client.Get] opened.
const ListeningStream = "GET"

// Get opens the session's listening stream, or resumes a stream after lastEvent. It waits for the headers.
func (c *Client) Get(lastEvent string) {
	<-c.do(http.MethodGet, ListeningStream+lastEvent, "", []string{"Last-Event-ID", lastEvent})
}

// Disconnect closes the HTTP connection of a request.
func (c *Client) Disconnect(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancels[id]()
}

// do makes a request in the background. A header with no value is left out. The channel is closed
// when the response's headers have come.
func (c *Client) do(method, id, body string, headers []string) <-chan struct{} {
	ctx, cancel := context.WithCancel(c.t.Context())
	c.mu.Lock()
	c.cancels[id] = cancel
	c.mu.Unlock()
	req, _ := http.NewRequestWithContext(ctx, method, c.url, strings.NewReader(body))
	req.Header = c.header.Clone()
	standard := []string{
		"Content-Type", "application/json",
		"Accept", "application/json, text/event-stream",
		"Mcp-Protocol-Version", c.Revision,
	}
	for pair := range slices.Chunk(append(standard, headers...), 2) {
		req.Header.Set(pair[0], pair[1])
		if pair[1] == "" {
			req.Header.Del(pair[0])
		}
	}
	answered := make(chan struct{})
	go func() {
		res, err := transport.RoundTrip(req)
		close(answered)
		if err != nil {
			return
		}
		defer res.Body.Close()
		c.mu.Lock()
		_ = res.Header.Write(&c.transcript)
		c.mu.Unlock()
		base := Message{Status: res.StatusCode, Header: res.Header}
		if res.Header.Get("Content-Type") == "text/event-stream" {
			c.read(res.Body, "data: ", '\n', base)
		} else {
			c.read(res.Body, "", 0, base) // reads the whole body, because JSON contains no NUL
		}
	}()
	return answered
}
