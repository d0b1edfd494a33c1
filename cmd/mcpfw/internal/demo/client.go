package demo

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfw/mcpfw/lang"
)

// A call names a tool of the demo's MCP server, and gives its arguments.
type call struct {
	tool string
	args fmt.Stringer
}

func read(path string) call              { return call{"read_file", pathArgs{path}} }
func list(path string) call              { return call{"list_files", pathArgs{path}} }
func write(path, text string) call       { return call{"write_file", writeArgs{path, text}} }
func mail(to, subject, body string) call { return call{"send_mail", mailArgs{to, subject, body}} }
func refund(order string, amount float64) call {
	return call{"refund", refundArgs{order, amount}}
}

func (a pathArgs) String() string   { return a.Path }
func (a writeArgs) String() string  { return a.Path }
func (a mailArgs) String() string   { return a.To }
func (a refundArgs) String() string { return a.Order }

// authTransport adds a caller's key and a run ID to each request.
type authTransport struct{ key, run string }

func (t authTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+t.key)
	r.Header.Set("Mcp-Firewall-Run", t.run)
	return http.DefaultTransport.RoundTrip(r)
}

// An agent is an unmodified MCP client.
type agent struct{ *mcp.ClientSession }

func (d *Demo) connect(ctx context.Context, caller, run string) (agent, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: caller, Version: "1.0.0"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: d.url + "/mcp", HTTPClient: &http.Client{Transport: authTransport{d.keys[caller], run}},
		DisableStandaloneSSE: true,
	}, nil)
	if err != nil {
		return agent{}, fmt.Errorf("connect to the demo's gateway: %w", err)
	}
	return agent{session}, nil
}

// A response is the result of a call, as the agent sees it.
type response struct {
	text     string
	refused  bool
	decision lang.Decision // set only for a refusal
}

func (a agent) do(ctx context.Context, c call) (response, error) {
	res, err := a.CallTool(ctx, &mcp.CallToolParams{Name: c.tool, Arguments: c.args})
	if err != nil {
		return response{}, fmt.Errorf("call %s: %w", c.tool, err)
	}
	got := response{refused: res.IsError}
	for _, content := range res.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			got.text += text.Text
		}
	}
	decision, err := json.Marshal(res.Meta["mcpfw/decision"])
	if err == nil {
		err = json.Unmarshal(decision, &got.decision)
	}
	return got, err
}

// outcome returns what the gateway did with the call. It goes by the response's text, because that is all that a model
// sees.
func (r response) outcome() string {
	for prefix, outcome := range map[string]string{
		"firewall deny: ": denied, "firewall hold: ": held, "firewall block: ": blocked,
	} {
		if r.refused && strings.HasPrefix(r.text, prefix) {
			return outcome
		}
	}
	if r.refused {
		return "failed"
	}
	return allowed
}

// post sends a request to the gateway's API.
func (d *Demo) post(ctx context.Context, auth authTransport, path string, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, d.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	res, err := auth.RoundTrip(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return fmt.Errorf("POST %s: %s", path, res.Status)
	}
	return nil
}
