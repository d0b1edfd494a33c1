package upstream

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// NewTransport returns a pool of connections for one host. Its RoundTrip follows no redirect. It speaks only HTTP/1.1,
// because HTTP/2 would buffer megabytes of each result that the gateway has no memory to read yet.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout:    10 * time.Second,
		TLSClientConfig:        &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		MaxIdleConnsPerHost:    256,
		MaxResponseHeaderBytes: 256 << 10,
		// Node and uvicorn close an idle connection after five seconds. A request sent at that moment would fail, and a
		// call is never retried, so the gateway closes the connection first.
		IdleConnTimeout: 4 * time.Second,
	}
}

// A remoteConn speaks Streamable HTTP. It also makes the HTTP requests of an [sseConn].
type remoteConn struct {
	server     *Server
	input      wire.Input
	url        *url.URL
	header     http.Header
	person     func(context.Context) signin.Person
	redirected atomic.Pointer[url.URL] // where url has led
	session    atomic.Pointer[string]
	revision   atomic.Pointer[wire.Revision] // of the session's latest request; the final DELETE needs it
	expired    atomic.Bool
	closed     atomic.Bool
}

func (s *Server) newRemote(o ConnOptions) (*remoteConn, error) {
	x := expander{server: s, err: s.caErr}
	x.expand(s.config.URL) // to report a variable that is not set
	header := http.Header{"User-Agent": {"mcpfw/" + s.options.Version}}
	for name, value := range s.config.Headers {
		if !slices.Contains(s.personal, name) {
			header.Set(name, strings.TrimSpace(x.expand(value)))
		}
	}
	for name, value := range o.Headers {
		header.Set(name, value)
	}
	if x.err != nil {
		return nil, x.err
	}
	parsed := s.address()
	if parsed == nil {
		return nil, errors.New("its `url` is not an http:// or https:// address")
	}
	if password, _ := parsed.User.Password(); parsed.User != nil && header.Get("Authorization") == "" {
		(&http.Request{Header: header}).SetBasicAuth(parsed.User.Username(), password)
	}
	return &remoteConn{server: s, input: s.Input(o.Owner), url: parsed, header: header, person: o.Person}, nil
}

func (c *remoteConn) Err() error {
	switch {
	case c.expired.Load():
		return ErrSessionExpired
	case c.closed.Load():
		return errClosed
	case c.server.OneStream() && c.session.Load() == nil:
		return ErrOtherTransport
	}
	return nil
}

// sendWith makes an HTTP request with an access token, or with none for "".
func (c *remoteConn) sendWith(ctx context.Context, method string, r Request, token string) (*http.Response, error) {
	req := c.request(ctx, method, r)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return c.roundTrip(req, r.Message)
}

func (c *remoteConn) request(ctx context.Context, method string, r Request) *http.Request {
	h := r.Header
	if h == nil {
		h = make(http.Header, 8)
	}
	maps.Copy(h, c.header)
	h.Set("Accept", "application/json, text/event-stream")
	if session := c.session.Load(); session != nil {
		h[wire.HeaderSession] = []string{*session}
		c.revision.Store(&r.Revision)
	}
	req := http.Request{Method: method, URL: cmp.Or(r.endpoint, c.location()), Host: h.Get("Host"), Header: h}
	if method == http.MethodGet {
		h.Set("Accept", "text/event-stream")
	}
	if method != http.MethodPost {
		wire.SetHeaders(h, wire.Message{}, r.Revision)
		return req.WithContext(ctx)
	}
	wire.SetHeaders(h, r.Message, r.Revision)
	h.Set("Content-Type", "application/json")
	body := r.Message.String()
	req.ContentLength = int64(len(body))
	req.Body = io.NopCloser(strings.NewReader(body))
	// GetBody lets net/http retry a POST, which it does only if nothing was written.
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
	return req.WithContext(ctx)
}

func (c *remoteConn) call(ctx context.Context, r Request) (source, error) {
	res, err := c.send(ctx, http.MethodPost, r)
	if err != nil {
		return nil, err
	}
	if res.StatusCode/100 != 2 {
		m, err := c.fail(ctx, res, r)
		if err != nil {
			return nil, err
		}
		return jsonResponse{Message: m, Status: res.StatusCode}, nil
	}
	c.server.httpTransport.CompareAndSwap(unknownTransport, streamableTransport)
	if err := c.server.checkEncoding(res); err != nil {
		_ = res.Body.Close()
		return nil, err
	}
	if id := res.Header.Get(wire.HeaderSession); id != "" && r.Message.Method() == lang.Initialize {
		c.session.Store(&id)
	}
	if isStream(res) {
		return c.newStream(ctx, r, res, ""), nil
	}
	defer res.Body.Close()
	data, err := c.input.ReadAll(ctx, res.Body, res.ContentLength)
	switch {
	case wire.IsOverLimit(err):
		return nil, c.server.unreadable(err, max(len(data), int(res.ContentLength)))
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, gzip.ErrChecksum):
		return nil, c.server.unreadable(errors.New("its Content-Encoding says gzip, but it is not valid gzip"), len(data))
	case err != nil:
		return nil, errStreamBroken
	case len(data) == 0:
		return nil, c.statusError(res, nil)
	}
	m, err := c.server.parse(ctx, c.input, data)
	if err != nil {
		return nil, err
	}
	if m, ok := asResponseTo(r.Message, m); ok {
		return jsonResponse{Message: m, Status: res.StatusCode}, nil
	}
	return nil, c.server.unreadable(errors.New("it is not the response to this request"), len(data))
}

// fail handles a response that is not 2xx. It returns the server's error response, or else an error.
func (c *remoteConn) fail(ctx context.Context, res *http.Response, r Request) (wire.Message, error) {
	f := c.readFailure(ctx, res)
	if c.session.Load() != nil && f.saysSessionExpired(r) {
		c.expired.Store(true)
		return wire.Message{}, ErrSessionExpired
	}
	if r.Message.IsRequest() {
		if err := c.fallBack(ctx, f, r); err != nil {
			return wire.Message{}, err
		}
	}
	return c.refusal(f, r)
}

func (c *remoteConn) notify(ctx context.Context, r Request) error {
	res, err := c.send(ctx, http.MethodPost, r)
	if err != nil {
		return err
	}
	if res.StatusCode/100 == 2 {
		return res.Body.Close()
	}
	_, err = c.fail(ctx, res, r)
	return err
}

func (c *remoteConn) get(ctx context.Context, r Request, lastEvent string) (*http.Response, error) {
	r.Header = http.Header{}
	if lastEvent != "" {
		r.Header.Set(wire.HeaderLastEvent, lastEvent)
	}
	res, err := c.send(ctx, http.MethodGet, r)
	if err != nil || res.StatusCode == http.StatusOK && isStream(res) {
		return res, err
	}
	if res.StatusCode == http.StatusUnauthorized || res.StatusCode == http.StatusForbidden {
		return nil, c.statusError(res, c.readFailure(ctx, res).body)
	}
	_ = res.Body.Close()
	return nil, c.statusError(res, nil)
}

func (c *remoteConn) Close() {
	wasClosed := c.closed.Swap(true)
	if wasClosed || c.expired.Load() || c.session.Load() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	var r Request
	if revision := c.revision.Load(); revision != nil {
		r.Revision = *revision
	}
	if res, err := c.send(ctx, http.MethodDelete, r); err == nil {
		_ = res.Body.Close()
	}
}

func isStream(res *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(res.Header.Get("Content-Type")), "text/event-stream")
}
