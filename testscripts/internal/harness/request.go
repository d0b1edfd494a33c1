package harness

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Response is an HTTP response with its body read. Its Status is 0 if the request failed.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// JSON returns the body, or nil if it is not JSON.
func (r Response) JSON() *jsonval.Value {
	v, _ := jsonval.Parse([]byte(r.Body), jsonval.Limits{})
	return v
}

// Each request has a connection of its own, so that none is stale after a restart.
var client = &http.Client{
	Timeout:       waitTimeout,
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Do sends a request, with headers as pairs of name and value. Any goroutine may call it.
func (g *Gateway) Do(method, path, body string, headers ...string) Response {
	g.t.Helper()
	res, err := do(method, g.URL+path, body, headers)
	if err != nil {
		g.t.Errorf("%s %s: %v", method, path, err)
	}
	return res
}

// Operator is Do with the operator token.
func (g *Gateway) Operator(method, path, body string) Response {
	g.t.Helper()
	return g.Do(method, path, body, "X-Operator-Token", OperatorToken)
}

func do(method, url, body string, headers []string) (Response, error) {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	res, err := client.Do(req)
	if err != nil {
		return Response{}, err
	}
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	return Response{res.StatusCode, res.Header, string(data)}, err
}

// At returns a gateway that something else started. Only its requests work.
func At(t testing.TB, url string) *Gateway { return &Gateway{URL: url, t: t} }
