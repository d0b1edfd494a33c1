package clientconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/jsonc"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
)

// load reads text as the .vscode/mcp.json of a workspace that also contains server.js and vars.env.
func load(t *testing.T, text string) (*Config, string, error) {
	t.Helper()
	workspace := filepath.Join(newHome(t, nil), "app")
	path := filepath.Join(workspace, ".vscode", "mcp.json")
	if err := errors.Join(
		os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600),
		os.WriteFile(filepath.Join(workspace, "server.js"), nil, 0o600),
		os.WriteFile(filepath.Join(workspace, "vars.env"), []byte("A_VAR=1\nB_VAR=2\n"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	config, err := Load(path, t.TempDir())
	return config, workspace, err
}

func encode(s lang.Server) string {
	s.Pinned = false
	text, _ := json.Marshal(s, json.Deterministic(true))
	return string(text)
}

func TestServers(t *testing.T) {
	for _, c := range []struct{ entry, want string }{
		{
			`{"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", 80]}`,
			`{"command":["npx","-y","@modelcontextprotocol/server-filesystem@2026.8.31","80"]}`,
		},
		{`{"command": "npx -y 'a b' ${env:X}"}`, `{"command":["npx","-y","a b","${X}"]}`},
		{`{"command": "C:\\Program Files\\a.exe"}`, `{"command":["C:\\Program Files\\a.exe"]}`},
		{
			`{"command": "a", "env": {"PORT": 80, "GONE": null, "USE_AUTH": true}}`,
			`{"command":["a"],"env":{"PORT":"80","USE_AUTH":"true"}}`,
		},
		{
			`{"command": "a", "env": {"API_KEY": "${input:my-key}", "B": "${B:-x}"}}`,
			`{"command":["a"],"env":{"API_KEY":"${MY_KEY}","B":"${B:-x}"}}`,
		},
		{
			`{"command": "node", "args": ["server.js", "${workspaceFolder}"]}`,
			`{"command":["node","server.js","WS"],"dir":"WS"}`,
		},
		{
			`{"command": "a", "envFile": "vars.env", "env": {"A_VAR": "0"}}`,
			`{"command":["a"],"env":{"A_VAR":"0","B_VAR":"${S_B_VAR}"}}`,
		},
		{`{"command": "a", "disabled": true}`, `{"command":["a"],"disabled":true}`},
		{
			`{"command": "docker", "args": ["run", "-e", "GITHUB_TOKEN", "image"]}`,
			`{"command":["docker","run","-e","GITHUB_TOKEN","image"],` +
				`"inherit_env":["CONTAINER_HOST","DOCKER_*","GITHUB_TOKEN","XDG_RUNTIME_DIR"]}`,
		},
		{
			`{"serverUrl": "https://a.example/mcp?x=1", "headers": {"Accept": "a/b"}}`,
			`{"url":"https://a.example/mcp?x=1","headers":{"Accept":"a/b"}}`,
		},
		{
			`{"url": "https://a.example", "headers": {"Authorization": "Bearer abc"}}`,
			`{"url":"https://a.example","headers":{"Authorization":"Bearer ${S_TOKEN}"}}`,
		},
		{`{"url": "https://a.example/mcp?token=abc"}`, `{"url":"https://a.example/mcp?token=${S_TOKEN}"}`},
	} {
		config, workspace, err := load(t, `{"mcpServers": {"s": `+c.entry+`}}`)
		if err != nil {
			t.Errorf("%s: %v", c.entry, err)
			continue
		}
		got := strings.ReplaceAll(encode(config.Servers[0].Server), strings.ReplaceAll(workspace, `\`, `\\`), "WS")
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.entry, got, c.want)
		}
	}
}

// No secret may remain in an imported server, and expanding its references must give back the original.
func TestSecretsRoundTrip(t *testing.T) {
	named := []string{
		`{"command":["a"],"env":{"DB_PASSWORD":"@"}}`, `{"command":["a"],"env":{"DB":"postgres://me:@@db.example/a"}}`,
		`{"command":["a"],"env":{"DB":"Server=a;Password=@;"}}`,
		`{"command":["a","--api-key","@"]}`, `{"command":["a","--token=@"]}`,
		`{"command":["a","-e","SLACK_TOKEN=@"]}`, `{"command":["a","--header","Authorization: Bearer @"]}`,
		`{"command":["a","redis://:@@db.example"]}`,
		`{"command":["a","--config","{\"apiKey\":\"@\"}"]}`, `{"url":"https://a.example/mcp?x=1&apiKey=@"}`,
		`{"url":"https://a.example","headers":{"X-Tenant":"@"}}`,
	}
	unnamed := []string{
		`{"command":["a","@"]}`, `{"command":["a"],"env":{"X":"@"}}`,
		`{"url":"https://a.example/s/@/mcp"}`, `{"url":"https://@@a.example/mcp"}`,
	}
	all := append(unnamed, named...)
	for secret, servers := range map[string][]string{
		"hunter2": named, sample.Core("github_token"): all, strings.Repeat("9f3a1c7e", 4): all,
	} {
		for _, server := range servers {
			want := strings.Replace(server, "@", secret, 1)
			entry := strings.Replace(strings.Replace(want, `["a"]`, `"a"`, 1), `["a",`, `"a","args":[`, 1)
			config, _, err := load(t, `{"servers": {"s": `+entry+`}}`)
			if err != nil {
				t.Fatal(err)
			}
			got := encode(config.Servers[0].Server)
			back := os.Expand(got, func(name string) string {
				value, _ := config.Lookup(name)
				return strings.ReplaceAll(value, `"`, `\"`)
			})
			if strings.Contains(got, secret) || back != want {
				t.Errorf("%s became %s, and then %s", want, got, back)
			}
			if redacted := config.Redact("bad key " + config.Variables[0].Value); strings.Contains(redacted, secret) {
				t.Errorf("got %s", redacted)
			}
		}
	}
}

func TestEachValueHasItsOwnVariable(t *testing.T) {
	t.Setenv("OTHER_KEY", "from the shell")
	config, _, err := load(t, `{"mcpServers": {
		"a": {"command": "x", "env": {"A_KEY": "one", "OTHER_KEY": "two", "THIRD_KEY": "three", "MCPFW_KEY": "four"}},
		"b": {"command": "x", "env": {"A_KEY": "five", "X": "${THIRD_KEY}"}},
		"c": {"command": "x", "env": {"A_KEY": "one"}}}}`)
	const want = "A_KEY=one A_OTHER_KEY=two A_THIRD_KEY=three SERVER_MCPFW_KEY=four B_A_KEY=five THIRD_KEY="
	if err != nil || variables(config) != want {
		t.Errorf("got %v, %v", config, err)
	}
}

func TestFiles(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"\uFEFF// c\r\n{\"servers\": {/* [ */ \"a\": {\"command\": \"x\",},},} // end", "servers a"},
		{`{"editor.fontSize": 12, "mcp": {"servers": {"a": {"command": "x"}}}}`, "servers a"},
		{
			`{"mcpServers": {"My Files!": {"command": "x"}, "My.Files": {"command": "x"}, "_a__b_": {"command": "x"}}}`,
			"mcpServers My-Files My-Files-2 a-b",
		},
		{`{"mcpServers": {"gate": {"command": "/bin/mcpfw", "args": ["serve", "."]}}}`, "mcpServers"},
		{`{"mcpServers": {"_comment": "text", "empty": {}, "a": {"command": "x"}}}`, "mcpServers a"},
		{`{"mcpServers": {"a": {"command": "x"}}, "servers": {"b": {"command": "x"}}}`, "mcpServers a b"},
	} {
		config, _, err := load(t, c.text)
		if err != nil {
			t.Fatalf("%s: %v", c.text, err)
		}
		got := config.section[len(config.section)-1]
		for _, s := range config.Servers {
			got += " " + s.Name
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"servers\": {\"a\": hunter2}}":                           "mcp.json:2:18: not valid JSON",
		`{"servers": {"a": {}, "a": {}}}`:                             "mcp.json:1:23: not valid JSON",
		`{"mcpservers": {}}`:                                          `meant to be "mcpServers"`,
		`{"servers": {"a": {}}}`:                                      `no "command" and no "url"`,
		`{"servers": {"a": {"command": "x", "Args": []}}}`:            `"Args" is spelled "args"`,
		`{"servers": {"a": {"command": "x", "args": "-y"}}}`:          `"args" must be of type array`,
		`{"servers": {"a": {"command": "x", "disabled": "true"}}}`:    `"disabled" must be of type boolean`,
		`{"servers": {"a": {"command": "x", "includeTools": "b"}}}`:   `"includeTools" must be of type array`,
		`{"servers": {"a": {"command": "x", "ExcludeTools": ["b"]}}}`: `"ExcludeTools" is spelled "excludeTools"`,
		`{"mcpServers": []}`:                                          `"mcpServers" must be of type object`,
		"[mcp_servers.a]\ncommand = hunter2":                          "mcp.json:2:11: not valid TOML",
		"[mcp_servers.a]\nargs = " + strings.Repeat("[", 1<<19):       "not valid TOML",
		"[mcp_servers.a]\n#" + strings.Repeat(" ", 1<<20):             "the limit for TOML",
		strings.Repeat("[", 1<<20):                                    "nested more than",
	} {
		_, _, err := load(t, text)
		if !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(`{"servers": {"a b": {"command": "x ${env:A} 'b c'", "env": {"K_KEY": "a${B:-c}d${"}}, /* c */}}`)
	f.Add(`{"mcpServers": {"a": {"url": "https://u:p@h/a?key=1", "headers": {"Authorization": "Bearer x"}}}}`)
	f.Add(`{"mcp": {"a": {"command": ["x", "{env:A}"]}}, "tools": {"a*": false}}`)
	newHome(f, nil)
	f.Fuzz(func(t *testing.T, text string) {
		root, err := jsonc.Parse([]byte(text))
		if err != nil || strings.Contains(root.String(), "envFile") || strings.Contains(root.String(), "{file:") {
			// These could make the importer read any file.
			return
		}
		client := &file{layer: layer{root: root}}
		if !client.detect() {
			return
		}
		im := importer{Config: &Config{client: client.client}, file: client}
		im.addAll(client.client.read(client))
		for _, v := range im.Variables {
			if whole := "${" + v.Name + "}"; lang.EnvReference().FindString(whole) != whole {
				t.Fatalf("%q is not a variable's name", v.Name)
			}
		}
	})
}
