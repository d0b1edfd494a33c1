package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// A client is one connection. It sends a prebuilt request, so that it takes little CPU from the proxy under test.
type client struct {
	net.Conn
	in      *bufio.Reader
	request []byte
	body    bytes.Buffer
}

func dial(endpoint, tool string) (*client, error) {
	return dialAs("main", endpoint, tool, `{"path":"/workspace/net/http/server.go"}`)
}

func dialAs(caller, endpoint, tool, args string) (*client, error) {
	u, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	conn, err := net.Dial("tcp", u.Host)
	if err != nil {
		return nil, err
	}
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call",`+
		`"params":{"name":%q,"arguments":%s,`+
		`"_meta":{"progressToken":1,"io.modelcontextprotocol/protocolVersion":"2026-07-28",`+
		`"io.modelcontextprotocol/clientCapabilities":{},`+
		`"io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"}}}}`, tool, args)
	request := fmt.Appendf(nil,
		"POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"+
			"Authorization: Bearer %s\r\n"+
			"MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: %s\r\nContent-Length: %d\r\n\r\n%s",
		u.Path, u.Host, keyOf(caller), tool, len(body), body)
	return &client{Conn: conn, in: bufio.NewReader(conn), request: request}, nil
}

func (c *client) send() (*http.Response, error) {
	if _, err := c.Write(c.request); err != nil {
		return nil, err
	}
	return http.ReadResponse(c.in, nil)
}

// call fails unless the tool's own result comes back, since a refusal would be quicker.
func (c *client) call() error {
	response, err := c.send()
	if err != nil {
		return err
	}
	defer response.Body.Close()
	c.body.Reset()
	if _, err := c.body.ReadFrom(response.Body); err != nil {
		return err
	}
	if c.body.Len() < 1000 || !bytes.Contains(c.body.Bytes()[:300], []byte("The Go Authors")) {
		return fmt.Errorf("%s: %.300s", response.Status, &c.body)
	}
	return nil
}

// load calls a tool on each connection until more returns false. more gets the number of calls started so far.
func load(endpoint, tool string, connections int, more func(calls int) bool) (perSecond float64, err error) {
	var calls atomic.Int64
	errs := make([]error, connections)
	var clients sync.WaitGroup
	start := time.Now()
	for i := range errs {
		clients.Go(func() {
			var c *client
			c, errs[i] = dial(endpoint, tool)
			if errs[i] != nil {
				return
			}
			defer c.Close()
			for errs[i] == nil && more(int(calls.Add(1))) {
				errs[i] = c.call()
			}
		})
	}
	clients.Wait()
	return float64(int(calls.Load())-connections) / time.Since(start).Seconds(), errors.Join(errs...)
}

func throughput(tool, size string, connections int, target float64) func(*rig) error {
	through := func(endpoint string) func() (float64, error) {
		return func() (float64, error) {
			end := time.Now().Add(*duration)
			return load(endpoint, tool, connections, func(int) bool { return time.Now().Before(end) })
		}
	}
	return func(r *rig) error {
		rates, err := interleave(through(r.gateway), through(r.bare))
		if err != nil {
			return err
		}
		ratio := rates[0] / rates[1]
		figure := fmt.Sprintf("%.2f of a bare proxy (%.0f and %.0f calls a second)", ratio, rates[0], rates[1])
		report(fmt.Sprintf("%s results, %d connections", size, connections), figure, fmt.Sprint(target), ratio >= target)
		return nil
	}
}

// measureLatency calls the three endpoints in turn, one call at a time.
func measureLatency(r *rig) error {
	var clients [3]*client
	for i, endpoint := range []string{r.gateway, r.bare, r.direct} {
		c, err := dial(endpoint, "small")
		if err != nil {
			return err
		}
		defer c.Close()
		clients[i] = c
	}
	var took [3][]float64
	for end := time.Now().Add(*duration * time.Duration(*rounds)); time.Now().Before(end); {
		for i, c := range clients {
			start := time.Now()
			if err := c.call(); err != nil {
				return err
			}
			took[i] = append(took[i], time.Since(start).Seconds()*1e6)
		}
	}
	for _, p := range []int{50, 99} {
		gateway, bare, direct := percentile(took[0], p), percentile(took[1], p), percentile(took[2], p)
		report(fmt.Sprintf("p%d, 1 KB, one connection", p),
			fmt.Sprintf("%.1f times a bare proxy, %.1f times a direct call (%.0f, %.0f and %.0f µs)",
				gateway/bare, gateway/direct, gateway, bare, direct), "", true)
	}
	return nil
}
