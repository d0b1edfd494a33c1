// Package interop tests the built gateway between real clients and real servers.
package interop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// A command tells a client to call a tool or to read a resource. An empty command lists the tools.
type command struct {
	Tool     string          `json:"tool,omitempty"`
	Args     json.RawMessage `json:"args,omitempty"`
	Resource string          `json:"resource,omitempty"`
	// User answers each question. By default the user gives their name.
	User *mcp.ElicitResult `json:"user,omitempty"`
}

// An answer is the result of a command, as the client's user sees it.
type answer struct {
	Text    string `json:"text"`
	IsError bool   `json:"isError"`
	Thrown  string `json:"thrown"`
	Asked   string `json:"asked"` // the messages of all questions
}

type client func(command) answer

func (c client) call(tool, args string) answer {
	return c(command{Tool: tool, Args: json.RawMessage(args)})
}

// A target says how a client reaches the gateway: by a URL or by a command.
type target struct {
	URL     string            `json:"url,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Key     string            `json:"key,omitempty"`
	// Browser, if set, makes the client take URL elicitations, and POST each link to this address.
	Browser string `json:"browser,omitempty"`
}

var sdks = []struct {
	name    string
	connect func(*testing.T, target) client
}{
	{"go", goClient},
	{"ts1", func(t *testing.T, to target) client { return nodeClient(t, "1", to) }},
	{"ts2", func(t *testing.T, to target) client { return nodeClient(t, "2", to) }},
}

// eachClient runs a test with each SDK over each transport. dial takes a server's name, or "" for the merged endpoint.
func eachClient(
	t *testing.T, o harness.Options, test func(t *testing.T, state string, dial func(server string) client),
) {
	for _, sdk := range sdks {
		for _, transport := range []string{"http", "stdio"} {
			t.Run(sdk.name+"_"+transport, func(t *testing.T) {
				t.Parallel()
				if sdk.name != "go" {
					testenv.Node(t)
				}
				o := o
				o.State = t.TempDir()
				var url string
				if transport == "http" {
					url = harness.Start(t, o).URL
				}
				test(t, o.State, func(server string) client {
					if url != "" {
						return sdk.connect(t, target{URL: strings.TrimSuffix(url+"/mcp/"+server, "/")})
					}
					cmd := harness.StdioCommand(t, o)
					if server != "" {
						cmd.Args = append(cmd.Args, "--server", server)
					}
					env := map[string]string{"PATH": os.Getenv("PATH")}
					return sdk.connect(t, target{Command: cmd.Path, Args: cmd.Args[1:], Env: env})
				})
			})
		}
	}
}

func goClient(t *testing.T, to target) client {
	t.Helper()
	overHTTP := &mcp.StreamableClientTransport{Endpoint: to.URL}
	if to.Key != "" {
		overHTTP.HTTPClient = oauth2.NewClient(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: to.Key}))
	}
	var transport mcp.Transport = overHTTP
	if to.URL == "" {
		transport = &mcp.CommandTransport{Command: exec.Command(to.Command, to.Args...)}
	}
	var mu sync.Mutex
	var user *mcp.ElicitResult
	var asked string
	options := &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {},
		ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			mu.Lock()
			defer mu.Unlock()
			asked += req.Params.Message
			if req.Params.URL != "" {
				res, err := http.Post(to.Browser, "text/plain", strings.NewReader(req.Params.URL))
				if err != nil {
					return nil, err
				}
				_ = res.Body.Close()
			}
			name := map[string]any{"username": "ada", "name": "ada"}
			return cmp.Or(user, &mcp.ElicitResult{Action: "accept", Content: name}), nil
		},
	}
	if to.Browser != "" {
		options.Capabilities = &mcp.ClientCapabilities{
			Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}},
		}
	}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "mcpfw-test", Version: "1"}, options)
	session, err := sdk.Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return func(c command) answer {
		mu.Lock()
		user, asked = c.User, ""
		mu.Unlock()
		a, err := runGo(t.Context(), session, c)
		mu.Lock()
		defer mu.Unlock()
		a.Asked = asked
		if err != nil {
			a.Thrown = err.Error()
		}
		return a
	}
}

func runGo(ctx context.Context, session *mcp.ClientSession, c command) (a answer, err error) {
	switch {
	case c.Resource != "":
		result, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: c.Resource})
		if err != nil {
			return a, err
		}
		a.Text = result.Contents[0].Text
	case c.Tool == "":
		for tool, err := range session.Tools(ctx, nil) {
			if err != nil {
				return a, err
			}
			a.Text += tool.Name + " "
		}
	default:
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: c.Tool, Arguments: c.Args})
		if err != nil {
			return a, err
		}
		for _, content := range result.Content {
			if text, ok := content.(*mcp.TextContent); ok {
				a.Text += text.Text
			}
		}
		a.IsError = result.IsError
	}
	return a, nil
}

func nodeClient(t *testing.T, major string, to target) client {
	t.Helper()
	config, _ := json.Marshal(to)
	cmd := exec.Command("node", filepath.Join(testenv.Node(t), "client.mjs"), major, string(config))
	var log strings.Builder
	cmd.Stderr = &log
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		_, _ = io.Copy(io.Discard, stdout)
		if err := cmd.Wait(); err != nil || t.Failed() {
			t.Errorf("the client ended with %v, and printed:\n%s", err, &log)
		}
	})
	commands, answers := json.NewEncoder(stdin), json.NewDecoder(stdout)
	return func(c command) (a answer) {
		if err := errors.Join(commands.Encode(c), answers.Decode(&a)); err != nil {
			a.Thrown = "the client has ended: " + err.Error()
		}
		return a
	}
}

func (a answer) want(t *testing.T, isError bool, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if a.Thrown != "" || a.IsError != isError || !strings.Contains(a.Text, text) {
			t.Errorf("got %+.500v, want %q with isError %v", a, text, isError)
		}
	}
}
