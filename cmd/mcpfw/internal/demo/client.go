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

// A call is a tool of the office, with the arguments of one of its types.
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

// keyed sends a key and a run with each request.
type keyed struct{ key, run string }

func (k keyed) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+k.key)
	r.Header.Set("Mcp-Firewall-Run", k.run)
	return http.DefaultTransport.RoundTrip(r)
}

// An agent is an unmodified MCP client.
type agent struct{ *mcp.ClientSession }

func (s *Stage) connect(ctx context.Context, caller, run string) (agent, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: caller, Version: "1.0.0"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: s.url + "/mcp", HTTPClient: &http.Client{Transport: keyed{s.keys[caller], run}}, DisableStandaloneSSE: true,
	}, nil)
	if err != nil {
		return agent{}, fmt.Errorf("connect to the demo's gateway: %w", err)
	}
	return agent{session}, nil
}

// An answer is what an agent sees of a call.
type answer struct {
	text     string
	refused  bool
	decision lang.Decision // of a refusal
}

func (a agent) do(ctx context.Context, c call) (answer, error) {
	res, err := a.CallTool(ctx, &mcp.CallToolParams{Name: c.tool, Arguments: c.args})
	if err != nil {
		return answer{}, fmt.Errorf("call %s: %w", c.tool, err)
	}
	got := answer{refused: res.IsError}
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

// outcome reads a refusal as a model would, by its first words.
func (a answer) outcome() string {
	for prefix, outcome := range map[string]string{"firewall deny: ": denied, "firewall hold: ": held, "firewall block: ": blocked} {
		if a.refused && strings.HasPrefix(a.text, prefix) {
			return outcome
		}
	}
	if a.refused {
		return "failed"
	}
	return allowed
}

// post sends a request to the gateway's API.
func (s *Stage) post(ctx context.Context, as keyed, path string, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	res, err := as.RoundTrip(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return fmt.Errorf("POST %s: %s", path, res.Status)
	}
	return nil
}
