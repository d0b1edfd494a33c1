package interop

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func referenceBinary(t *testing.T) string {
	return harness.Build(t, "everything-server", "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
}

// referenceURL starts the Go SDK's reference server on loopback.
func referenceURL(t *testing.T, stateless bool) string {
	t.Helper()
	program := referenceBinary(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	_ = free.Close()
	cmd := exec.Command(program, "-http="+address, fmt.Sprint("-stateless=", stateless))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	harness.Eventually(t, "the reference server to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address + "/mcp"
}

// npmServer returns the start of a command that runs one of npm's servers.
func npmServer(t *testing.T, name string) string {
	return fmt.Sprintf("node, %q",
		filepath.Join(testenv.Node(t), "node_modules", "@modelcontextprotocol", "server-"+name, "dist", "index.js"))
}

func pinned(t *testing.T, format string, args ...any) harness.Options {
	t.Helper()
	dir := harness.Dir(t, map[string]string{"policy.yaml": "version: 1\n" + fmt.Sprintf(format, args...)})
	harness.Run(t, "pin", dir)
	return harness.Options{Policy: dir}
}

func TestFilesystemServer(t *testing.T) {
	files := harness.Dir(t, map[string]string{"open/notes.txt": "buy milk", "closed/diary.txt": "dear diary"})
	o := pinned(t, `
servers:
  files: {command: [%s, %q]}
policies:
  agent:
    level: tight
    rules:
      - {id: read-open, tool: files.read_text_file, args: [{arg: $.path, path_glob: %q}], verdict: allow}
      - {id: rest-is-private, tool: files.read_text_file, verdict: deny, reason: only the open folder may be read}
`, npmServer(t, "filesystem"), files, filepath.Join(files, "open", "**"))
	eachClient(t, o, func(t *testing.T, _ string, dial func(string) client) {
		c := dial("")
		read := func(name string) answer {
			return c.call("read_text_file", fmt.Sprintf(`{"path":%q}`, filepath.Join(files, name)))
		}
		if listed := c(command{}); strings.TrimSpace(listed.Text) != "read_text_file" {
			t.Errorf("listed %+v, want only the tool that a rule allows", listed)
		}
		read("open/notes.txt").want(t, false, "buy milk")
		read("closed/diary.txt").want(t, true, "firewall deny: only the open folder may be read")
		read("open/notes.txt").want(t, false, "buy milk")
	})
}

func TestServersAloneAndMerged(t *testing.T) {
	files := harness.Dir(t, map[string]string{"notes.txt": "buy milk"})
	// server-github speaks 2024-11-05. It is unpinned so that a call with no arguments reaches it.
	// It rejects that call without using the network.
	o := pinned(t, `
servers:
  ref: {command: [%q]}
  stateless: {url: %q}
  stateful: {url: %q}
  files: {command: [%s, %q]}
  memory: {command: [%s], env: {MEMORY_FILE_PATH: %q}}
  everything: {command: [%s, stdio]}
  github: {command: [%s], pinned: false}
policies: {agent: {default_verdict: allow}}
`, referenceBinary(t), referenceURL(t, true), referenceURL(t, false), npmServer(t, "filesystem"), files,
		npmServer(t, "memory"), filepath.Join(files, "memory.jsonl"), npmServer(t, "everything"), npmServer(t, "github"))
	calls := []struct{ server, tool, args, want string }{
		{"ref", "test_simple_text", `{}`, "simple text response"},
		{"stateless", "test_x_mcp_header", `{"region":"Zürich"}`, "Zürich"},
		{"stateful", "test_elicitation", `{"message":"Who?"}`, "ada"},
		{"files", "read_text_file", fmt.Sprintf(`{"path":%q}`, filepath.Join(files, "notes.txt")), "buy milk"},
		{"memory", "read_graph", `{}`, "entities"},
		{"everything", "get-sum", `{"a":2,"b":40}`, "42"},
		{"github", "get_issue", `{}`, ""},
	}
	eachClient(t, o, func(t *testing.T, _ string, dial func(string) client) {
		merged := dial("")
		for _, call := range calls {
			for prefix, c := range map[string]client{"": dial(call.server), call.server + "__": merged} {
				// On busy cores a server may start too late for the first merged list.
				harness.Eventually(t, prefix+call.tool+" to be listed", func() bool {
					listed := c(command{})
					listed.want(t, false, "")
					return t.Failed() || strings.Contains(" "+listed.Text+" ", " "+prefix+call.tool+" ")
				})
				if got := c.call(prefix+call.tool, call.args); call.want != "" {
					got.want(t, false, call.want)
				} else if !strings.Contains(got.Thrown, "Invalid input") {
					t.Errorf("%s%s gave %+v, want the server's own complaint", prefix, call.tool, got)
				}
			}
		}
		merged(command{Resource: "demo://resource/dynamic/text/7"}).want(t, false, "Resource 7")
		merged(command{Resource: "test://static-text"}).want(t, false, "static text")
		merged.call("everything__trigger-elicitation-request", `{}`).want(t, false, "ada")
		merged.call("ref__test_input_required_result_elicitation", `{}`).want(t, false, "ada")
	})
}

var approvalID = regexp.MustCompile(`firewall hold: (\S+):`)

func TestHeldAndApproved(t *testing.T) {
	o := pinned(t, `
servers: {ref: {command: [%q]}}
policies:
  agent:
    rules: [{id: ask-first, tool: ref.test_simple_text, verdict: pending_approval, reason: a person decides}]
`, referenceBinary(t))

	t.Run("by retrying", func(t *testing.T) {
		o.Args = []string{"--approval-wait", "0s"}
		eachClient(t, o, func(t *testing.T, state string, dial func(string) client) {
			c := dial("")
			held := c.call("test_simple_text", `{}`)
			held.want(t, true, "firewall hold: ", "a person decides")
			if t.Failed() {
				return
			}
			harness.Run(t, "approvals", "approve", approvalID.FindStringSubmatch(held.Text)[1], "--state", state)
			c.call("test_simple_text", `{}`).want(t, false, "simple text response")
			c.call("test_simple_text", `{}`).want(t, true, "firewall hold: ")
		})
	})
	t.Run("by waiting", func(t *testing.T) {
		o.Args = []string{"--approval-wait", "5m"}
		eachClient(t, o, func(t *testing.T, state string, dial func(string) client) {
			c, answered := dial(""), make(chan answer)
			c(command{}).want(t, false, "test_simple_text")
			go func() { answered <- c.call("test_simple_text", `{}`) }()
			var pending []string
			harness.Eventually(t, "the hold", func() bool {
				listed := harness.Run(t, "approvals", "list", "--state", state, "--format", "json")
				pending = regexp.MustCompile(`"id": ?"([^"]+)"`).FindStringSubmatch(listed)
				return pending != nil
			})
			harness.Run(t, "approvals", "approve", pending[1], "--state", state)
			(<-answered).want(t, false, "simple text response")
		})
	})
}
