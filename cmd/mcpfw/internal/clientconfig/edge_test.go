//go:build unix

package clientconfig

import (
	"fmt"
	"strings"
	"testing"
)

func TestAValueGoesOnlyWhereItWent(t *testing.T) {
	check(t, []example{
		{
			name: "an envFile sets nothing for the gateway or the other servers", from: "app/.vscode/mcp.json",
			files: files{
				"app/.vscode/mcp.json": `{"servers": {"a": {"command": "a", "envFile": ".env"}}}`,
				"app/.env":             "HTTPS_PROXY=proxy.example\nDATABASE_URL=staging",
			},
			variables: "A_DATABASE_URL=staging A_HTTPS_PROXY=proxy.example", notes: []string{"are copied"},
		},
		{
			name:      "nor does a secret",
			files:     files{"a.json": `{"mcpServers": {"a": {"command": "a", "env": {"ALL_PROXY": "token:a"}}}}`},
			variables: "SERVER_ALL_PROXY=token:a",
		},
		{
			name: "an input takes no other variable's place",
			files: files{"app/.vscode/mcp.json": `{"servers": {"a": {"command": "a",
				"args": ["${input:path}", "${input:token}", "${env:TOKEN}"]}}}`},
			servers: `a={"command":["a","${SERVER_PATH}","${TOKEN_2}","${TOKEN}"]}`,
			entries: []string{`{"SERVER_PATH":"${input:path}","TOKEN":"${env:TOKEN}","TOKEN_2":"${input:token}"}`},
			notes:   []string{"as SERVER_PATH", "as TOKEN_2"},
		},
		{
			name: "a default is no value for other uses",
			files: files{"app/.mcp.json": `{"mcpServers": {
				"a": {"command": "a", "env": {"A": "${API_KEY:-one}", "B": "${GH_TOKEN:-two}", "C": "${OWN_KEY:-t\"hree}"}},
				"b": {"url": "https://b.example", "headers": {"X-Key": "${API_KEY}"}}, "github": {"command": "c"}}}`},
			variables: `API_KEY= GH_TOKEN= OWN_KEY=t"hree`,
			notes:     []string{"the default of API_KEY", "the default of GH_TOKEN"},
		},
		{
			name: "a secret in the command itself",
			files: files{"a.json": `{"mcpServers": {"a": {"command": "C:\\a.exe --token one"},
				"b": {"command": "API_KEY=two b"}}}`},
			servers: `a={"command":["C:\\a.exe --token ${A_TOKEN}"]} b={"command":["API_KEY=${API_KEY}","b"]}`,
		},
	})
}

func TestANameLeadsWhereItLed(t *testing.T) {
	check(t, []example{
		{
			name: "Cursor's project wins", from: ".cursor/mcp.json",
			files: files{
				".cursor/mcp.json":     `{"mcpServers": {"db": {"command": "production"}, "b": {"command": "b"}}}`,
				"app/.cursor/mcp.json": `{"mcpServers": {"db": {"command": "staging"}}}`,
			},
			servers: `b={"command":["b"]}`, notes: []string{`"db" was left out: here, Cursor uses`},
		},
		{
			name: "Claude Code takes the command, and knows no httpUrl",
			files: files{"app/.mcp.json": `{"mcpServers": {"a": {"command": "a", "url": "https://a.example"},
				"b": {"type": "http", "url": "https://b.example", "httpUrl": "https://c.example"}}}`},
			servers: `a={"command":["a"]} b={"url":"https://b.example"}`,
			notes:   []string{"a: not carried over: url", "b: not carried over: httpUrl"},
		},
	})
}

func TestNoSwitchIsLost(t *testing.T) {
	check(t, []example{
		{
			name: "the user's and the project's lists both count", from: ".codex/config.toml",
			files: files{
				".codex/config.toml":     "[mcp_servers.a]\ncommand = 'a'\ndisabled_tools = ['write']",
				"app/.codex/config.toml": "[mcp_servers.a]\ndisabled_tools = ['get.all']",
			},
			on: "a.read",
		},
		{
			name: "Zed's user switches a project's server off", from: "app/.zed/settings.json",
			files: files{
				"app/.zed/settings.json": `{"context_servers": {"a": {"command": "a"}, "b": {"command": "b"}}}`,
				".config/zed/settings.json": `{"context_servers": {"a": {"command": "a", "enabled": false},
					"b": {"command": "another", "enabled": false}}}`,
			},
			on: "b.read b.write b.get.all",
		},
		{
			name: "names that are no globs",
			files: files{"a.json": `{"mcpServers": {"a": {"command": "a", "includeTools": ["read", "w|ite", "get.all"],
				"excludeTools": ["get,all"]}}}`},
			on: "a.read", notes: []string{`"w|ite" in includeTools`, `"get,all" in excludeTools`},
		},
	})
}

func TestLimits(t *testing.T) {
	many := func(n int, format string) string {
		var items []string
		for i := range n {
			items = append(items, fmt.Sprintf(format, i))
		}
		return strings.Join(items, ",")
	}
	secrets := func(name string) string {
		return `"` + name + `": {"command": "a", "env": {` + many(600, `"`+name+`%d_KEY": "x"`) + `}}`
	}
	for _, c := range [][2]string{
		{`{"servers": {` + many(201, `"s%d": {}`) + `}}`, "has 201 servers"},
		{`{"servers": {"` + strings.Repeat("a", 201) + `": {}}}`, "name is longer"},
		{`{"servers": {"a": {"command": "` + strings.Repeat("a", maxSettingsBytes) + `"}}}`, "bytes of servers"},
		{`{"servers": {` + secrets("a") + "," + secrets("b") + `}}`, "secrets and variables"},
		{`{"mcp": {"a": {"command": ["a"]}}, "tools": {` + many(5001, `"a_%d": false`) + `}}`, "switches for tools"},
	} {
		if _, _, err := load(t, c[0]); !strings.Contains(fmt.Sprint(err), c[1]) {
			t.Errorf("got %v, want %q", err, c[1])
		}
	}
}
