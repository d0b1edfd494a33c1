//go:build unix

package clientconfig

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpfw/mcpfw/lang/match"
)

const userAndLocal = `{
	"mcpServers": {"db": {"command": "production"}, "notes": {"command": "notes"}},
	"projects": {
		"HOME_DIR/app": {"mcpServers": {"db": {"command": "staging"}}},
		"HOME_DIR/other": {"mcpServers": {"db": {"command": "other"}}, "disabledMcpServers": ["notes"]}}}`

func TestScopes(t *testing.T) {
	local := func(name, in string, more files) example {
		more[".claude.json"] = userAndLocal
		return example{
			name: name, files: more, from: ".claude.json", in: in,
			servers: `notes={"command":["notes"]} db={"command":["staging"]}`,
			entries: []string{`{"mcpServers":{"notes":{`, `"projects":{"HOME_DIR/app":{"mcpServers":{"db":{`},
			notes:   []string{"HOME_DIR/other were left out (db)", "db is this project's server"},
		}
	}
	check(t, []example{
		local("local wins", "app", files{}),
		local("in a subfolder", "app/sub", files{}),
		local("in a worktree", "tree", files{"tree/.git": "gitdir: HOME_DIR/app/.git/worktrees/tree\n"}),
		{
			name: "outside any project", files: files{".claude.json": userAndLocal}, in: ".",
			servers: `db={"command":["production"]} notes={"command":["notes"]}`, notes: []string{"app were", "other were"},
		},
		{
			name: "the project's file wins over the user's", from: ".claude.json", in: "app/sub",
			files: files{
				".claude.json": `{"mcpServers": {"db": {"command": "production"}, "b": {"command": "b"}}}`,
				"app/.mcp.json": `{"mcpServers": {"db": {"command": "staging"},
					"b": {"command": "rejected"}, "c": {"url": "x"}}}`,
				"app/.claude/settings.local.json": `{"disabledMcpjsonServers": ["b"]}`,
			},
			servers: `b={"command":["b"]}`,
			notes:   []string{"not protected: c", `"db" was left out: here, Claude Code uses the one in HOME_DIR/app/.mcp.json`},
		},
		{
			name: "local wins over the project's file", from: "app/.mcp.json",
			files:   files{".claude.json": userAndLocal, "app/.mcp.json": `{"mcpServers": {"db": {"command": "team"}}}`},
			servers: `db={"command":["team"]}`,
			notes:   []string{"not protected: notes", "db: the local scope of HOME_DIR/.claude.json defines it too, and wins"},
		},
		{
			name: "Gemini CLI", from: ".gemini/settings.json",
			files: files{
				".gemini/settings.json":     `{"mcpServers": {"db": {"command": "production"}, "b": {"command": "b"}}}`,
				"app/.gemini/settings.json": `{"mcpServers": {"db": {"command": "staging"}}}`,
			},
			servers: `b={"command":["b"]}`, notes: []string{`"db" was left out: here, Gemini CLI uses`},
		},
		{
			name: "Codex merges key by key", from: "app/.codex/config.toml",
			files: files{
				".codex/config.toml":     "[mcp_servers.db]\ncommand = 'db'\nargs = ['production']\ndisabled_tools = ['write']",
				"app/.codex/config.toml": "[mcp_servers.db]\nargs = ['staging']",
			},
			servers: `db={"command":["db","staging"]}`, on: "db.read db.get.all", notes: []string{"Codex merges it"},
		},
		{
			name: "a project switches a user's server off, but not on", from: ".config/opencode/opencode.json",
			files: files{
				".config/opencode/opencode.json": `{"mcp": {"a": {"command": ["a"]}, "b": {"command": ["b"], "enabled": false}}}`,
				"app/opencode.json":              `{"mcp": {"a": {"enabled": false}, "b": {"enabled": true}}}`,
			},
			servers: `a={"command":["a"],"disabled":true} b={"command":["b"],"disabled":true}`,
		},
	})
}

func TestProjectBehindALink(t *testing.T) {
	for _, c := range []struct{ key, in string }{{"app", "link"}, {"link", "app"}} {
		home := newHome(t, files{"app/a": "", ".claude.json": `{"mcpServers": {"db": {"command": "production"}},
			"projects": {"HOME_DIR/` + c.key + `/": {"mcpServers": {"db": {"command": "staging"}}}}}`})
		if err := os.Symlink("app", filepath.Join(home, "link")); err != nil {
			t.Fatal(err)
		}
		t.Chdir(filepath.Join(home, c.in))
		config, err := Load("../.claude.json", "policy")
		if err != nil || len(config.Servers) != 1 || config.Servers[0].Command[0] != "staging" {
			t.Errorf("%v: got %+v, %v", c, config, err)
		}
	}
}

func TestSwitches(t *testing.T) {
	check(t, []example{
		{
			name: "Claude Code", from: "app/.mcp.json",
			files: files{
				"app/.mcp.json": `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}, "c": {"command": "c"},
					"d": {"command": "d", "args": ["1"]}, "e": {"url": "https://e.example/mcp"}, "f": {"command": "f"},
					"g.h": {"command": "g"}}}`,
				".claude.json": `{"projects": {"HOME_DIR/app": {"disabledMcpServers": ["a"], "disabledMcpjsonServers": ["b"]}}}`,
				".claude/settings.json": `{"disabledMcpjsonServers": ["c"],
					"deniedMcpServers": [{"serverCommand": ["d", "1"]}, {"serverUrl": "https://e.*"}]}`,
				"app/.claude/settings.json": `{"permissions":
					{"deny": ["Bash(rm *)", "mcp__f", "mcp__g_h__get_all", "mcp__*__wr*"]}}`,
			},
			on: "g-h.read", entries: []string{`"g.h":{`, `"--server","g-h"`}, notes: []string{`"g.h" is named g-h`},
		},
		{
			name: "a list beside the servers", on: "b.read b.write b.get.all",
			files: files{"a.json": `{"disabledMcpServers": ["a"], "mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}}`},
		},
		{
			name: "Claude Code's list of allowed servers", from: "app/.mcp.json",
			files: files{
				"app/.mcp.json":         `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}}`,
				".claude/settings.json": `{"allowedMcpServers": [{"serverName": "b"}]}`,
			},
			on: "b.read b.write b.get.all",
		},
		{
			name: "Gemini CLI", from: "app/.gemini/settings.json",
			files: files{
				"app/.gemini/settings.json": `{"mcp": {"allowed": ["A", "b", "c", "e", "f"]}, "tools": {"exclude": ["mcp_f_write"]},
					"mcpServers": {"a": {"command": "a", "includeTools": ["read(x)", "write"], "excludeTools": ["write"]},
					"b": {"command": "b"}, "C": {"command": "c"}, "d": {"command": "d"},
					"e": {"command": "e", "includeTools": []}, "f": {"command": "f"}}}`,
				".gemini/settings.json":              `{"mcp": {"excluded": ["b"]}}`,
				".gemini/mcp-server-enablement.json": `{"c": {"enabled": false}}`,
			},
			on: "a.read f.read f.get.all",
		},
		{
			name: "Codex",
			files: files{"config.toml": "[mcp_servers]\na = {command = 'a', enabled = false}\n" +
				"b = {command = 'b', enabled_tools = ['read', 'write', 'get*'], disabled_tools = ['write']}"},
			on: "b.read", notes: []string{`"get*" in enabled_tools lets no tool through`},
		},
		{
			name: "Cline, Roo and Kiro", on: "a.read a.get.all", entries: []string{`"autoApprove":["read"]`},
			files: files{"app/.roo/mcp.json": `{"mcpServers": {"b": {"command": "b", "disabled": true},
				"a": {"command": "a", "disabledTools": ["write"], "autoApprove": ["read"]}}}`},
		},
		{
			name: "Copilot CLI", on: "a.read b.read b.write b.get.all", entries: []string{`"tools":["*"]`},
			files: files{".copilot/mcp-config.json": `{"mcpServers": {"a": {"type": "local", "command": "a", "tools": ["read"]},
				"b": {"command": "b", "tools": ["*"]}}}`},
		},
		{
			name: "Zed's default profile", on: "a.read",
			files: files{"settings.json": `{"context_servers": {"a": {"command": "a"}, "b": {"command": "b"}},
				"agent": {"default_profile": "mine", "profiles": {
					"mine": {"context_servers": {"a": {"tools": {"read": true, "write": false}}}},
					"yours": {"context_servers": {"b": {"tools": {"read": true}}}}}}}`},
			notes: []string{"b: the policy has the tools of the default profile, mine. The profile yours"},
		},
		{
			name: "Zed's built-in profile and permissions", on: "a.read",
			files: files{"settings.json": `{"context_servers": {"a": {"command": "a"}, "b": {"command": "b", "enabled": false}},
				"agent": {"profiles": {"write": {"context_servers": {"a": {"tools": {"write": false}}}}},
					"tool_permissions": {"tools": {"mcp:a:get.all": {"default": "deny"}}}}}`},
		},
		{
			name: "opencode", on: "ab.read ac.get.all c.read c.get.all",
			files: files{"app/opencode.jsonc": `{
				"mcp": {"ab": {"command": ["a"]}, "ac": {"command": ["a"]}, "b": {"command": ["b"]}, "c": {"command": ["c"]}},
				"tools": {"a?_*": false, "b": false, "write": false},
				"permission": {"ab_*": "ask", "*_write": "deny", "ab_get_all": {"*": "deny"}, "ac_get_all": "allow"},
				"agent": {"mine": {"tools": {"b_*": true}}}}`},
			notes: []string{"b: the agent mine switches tools on"},
		},
	})
}

func TestAfterPrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		glob := rapid.StringMatching(`[ab_*?]{0,6}`).Draw(t, "glob")
		prefix, tool := rapid.StringMatching(`[ab]{1,2}_`).Draw(t, "prefix"), rapid.StringMatching(`[ab_]{1,3}`).Draw(t, "tool")
		globs := afterPrefix(glob, prefix)
		if got := slices.ContainsFunc(globs, func(g string) bool { return match.NewGlob(g).Match(tool) }); got !=
			match.NewGlob(glob).Match(prefix+tool) {
			t.Fatalf("got %q, which gives %v", globs, got)
		}
	})
}

func TestReferences(t *testing.T) {
	check(t, []example{
		{
			name: "Claude Code",
			files: files{"app/.mcp.json": `{"mcpServers": {
				"a": {"type": "sse", "url": "${BASE:-http://localhost:80/a}/sse", "headers": {"X-Region": "${REGION:-eu}"}},
				"b": {"command": "b", "args": ["$PLAIN", "${E:-}"], "env": {"DB_PASSWORD": "${P:-hunter2}"}}}}`},
			servers: `a={"url":"${BASE:-http://localhost:80/a}/sse","headers":{"X-Region":"${REGION:-eu}"}} ` +
				`b={"command":["b","$PLAIN","${E:-}"],"env":{"DB_PASSWORD":"${P}"}}`,
			variables: "P=hunter2",
		},
		{
			name: "Gemini CLI",
			files: files{"app/.gemini/settings.json": `{"mcpServers": {"a": {"httpUrl": "https://a.example/${V:-v1}",
				"headers": {"Authorization": "Bearer $A_TOKEN"}, "trust": true, "timeout": 90000}}}`},
			servers: `a={"url":"https://a.example/${V:-v1}","headers":{"Authorization":"Bearer ${A_TOKEN}"},"timeout":"90s"}`,
			entries: []string{`"env":{"A_TOKEN":"$A_TOKEN","V":"${V:-}"},"timeout":90000,"trust":true`},
		},
		{
			name: "Codex",
			files: files{"app/.codex/config.toml": `
				[mcp_servers."a b"]
				command = "a"
				args = ["${TEXT}"]
				env_vars = ["ONE", {name = "TWO"}]
				startup_timeout_sec = 20
				tool_timeout_sec = 120.5
				tools.read.approval_mode = "approve"
				[mcp_servers.b]
				url = "https://b.example"
				bearer_token_env_var = "B_TOKEN"
				http_headers = {Accept = "a/b"}
				env_http_headers = {X-Team = "TEAM", X-Key = "not a name"}`},
			servers: `a-b={"command":["a","${DOLLAR_SIGN:-$}{TEXT}"],"inherit_env":["ONE","TWO"],"timeout":"121s"} ` +
				`b={"url":"https://b.example","headers":{"Accept":"a/b","Authorization":"Bearer ${B_TOKEN}","X-Team":"${TEAM}"}}`,
			entries: []string{
				"[mcp_servers.\"a b\"]\ncommand = \"mcpfw\"\n", `env_vars = ["ONE", "TWO", "XDG_STATE_HOME"]`,
				"startup_timeout_sec = 20\ntool_timeout_sec = 120.5\n", `tools = { read = { approval_mode = "approve" } }`,
				`env_vars = ["B_TOKEN", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "TEAM", `,
			},
			notes: []string{"is named a-b", "keeps it as text", "the header X-Key"},
		},
		{
			name: "opencode", from: "app/opencode.json",
			files: files{"app/key.txt": "hunter2\n", "app/opencode.json": `{"mcp": {
				"a": {"type": "local", "command": ["a", "{env:MODE}"], "environment": {"KEY": "{file:key.txt}"}}}}`},
			servers: `a={"command":["a","${MODE}"],"env":{"KEY":"${FILE_KEY_TXT}"}}`, variables: "MODE= FILE_KEY_TXT=hunter2",
			entries: []string{`{"mcp":{"a":{"type":"local","command":["mcpfw",`,
				`"environment":{"FILE_KEY_TXT":"{file:key.txt}"}`},
			notes: []string{"the new entry has {file:key.txt}"},
		},
		{
			name: "VS Code goes on asking its user",
			files: files{"app/.vscode/mcp.json": `{"servers": {"a": {"command": "a",
				"env": {"A": "${input:my-key}", "B": "${input:my_key}"}}}}`},
			entries: []string{`"env":{"MY_KEY":"${input:my-key}","MY_KEY_2":"${input:my_key}"}`},
			notes:   []string{"as MY_KEY", "as MY_KEY_2"},
		},
		{
			name: "a program expands its own variable",
			files: files{"claude_desktop_config.json": `{"mcpServers": {"a": {"command": "npx",
				"args": ["mcp-remote", "--header", "Authorization:${AUTH}"], "env": {"AUTH": "Bearer hunter2"}}}}`},
			servers: `a={"command":["npx","mcp-remote","--header","Authorization:${DOLLAR_SIGN:-$}{AUTH}"],` +
				`"env":{"AUTH":"${A_AUTH}"}}`,
			notes: []string{"keeps it as text"},
		},
	})
}

func TestPaths(t *testing.T) {
	const entry = `{"mcpServers": {"a": {"command": "./run", "args": ["--root=${workspaceFolder}/x"]},
		"b": {"command": "b", "cwd": "sub"}}}`
	check(t, []example{
		{
			name: "in a project",
			files: files{"app/.gemini/settings.json": `{"mcpServers": {"a": {"command": "a", "cwd": "./"},
				"b": {"command": "HOME_DIR/bin/b", "args": ["HOME_DIR/app/sub:/in", "HOME_DIR/apple", "~/x", "~x",
					"type=bind,src=HOME_DIR/app,dst=/mntHOME_DIR", "sqlite:///HOME_DIR/app/a.db"],
					"cwd": "HOME_DIR/app/sub", "env": {"KEY_FILE": "~/key.json"}}}}`},
			servers: `a={"command":["a"],"dir":"."} b={"command":["${HOME}/bin/b","${PWD}/sub:/in","${HOME}/apple",` +
				`"${HOME}/x","~x","type=bind,src=${PWD},dst=/mntHOME_DIR","sqlite:///${PWD}/a.db"],` +
				`"env":{"KEY_FILE":"${HOME}/key.json"},"dir":"sub"}`,
			entries: []string{`"command":"mcpfw","args":["serve","--stdio","--applied=policy",`},
		},
		{
			name: "from a subfolder", files: files{"app/.cursor/mcp.json": entry}, in: "app/sub",
			servers: `a={"command":["./run","--root=${PWD}/x"],"dir":"."} b={"command":["b"],"dir":"sub"}`,
			entries: []string{`"--applied=sub/policy","--applied-from","${workspaceFolder}"`},
		},
		{
			name: "with the policy elsewhere", files: files{"app/.cursor/mcp.json": entry}, in: ".",
			servers: `a={"command":["./run","--root=HOME_DIR/app/x"],"dir":"HOME_DIR/app"} ` +
				`b={"command":["b"],"dir":"HOME_DIR/app/sub"}`,
		},
		{
			name: "in Claude Code's folder", files: files{"app/.claude/mcp.json": entry},
			servers: `a={"command":["./run","--root=${PWD}/x"],"dir":"."} b={"command":["b"],"dir":"sub"}`,
		},
		{
			name: "a user's file has no folder", files: files{".cursor/mcp.json": entry},
			servers: `a={"command":["./run","--root=${WORKSPACE_FOLDER:-.}/x"]} b={"command":["b"],"dir":"sub"}`,
			entries: []string{`"env":{"WORKSPACE_FOLDER":"${workspaceFolder}"}`},
		},
		{
			name:    "a plugin",
			files:   files{"app/.mcp.json": `{"a": {"command": "${CLAUDE_PLUGIN_ROOT}/run", "args": ["${user_config.team}"]}}`},
			servers: `a={"command":["${CLAUDE_PLUGIN_ROOT}/run","${TEAM}"]}`, variables: "CLAUDE_PLUGIN_ROOT=HOME_DIR/app TEAM=",
			entries: []string{
				`{"a":{"command":"mcpfw"`, `=${CLAUDE_PLUGIN_ROOT}/policy"`, `"env":{"TEAM":"${user_config.team}"}`,
			},
			notes: []string{"as TEAM"},
		},
	})
}

func TestInheritEnv(t *testing.T) {
	const servers = `{"mcpServers": {"cloud": {"command": "uvx", "args": ["awslabs.core"]},
		"linear": {"command": "sh", "args": ["-c", "x $MODE"], "env": {"AWS_SECRET_ACCESS_KEY": "hunter2"}}}}`
	env := map[string]string{"AWS_PROFILE": "staging", "KUBECONFIG": "/k", "LINEAR_API_KEY": "a", "OTHER_TOKEN": "b"}
	check(t, []example{
		{
			name: "the whole environment", files: files{"app/.mcp.json": servers}, env: env,
			// The secret's variable is not among those that the other server inherits.
			servers: `cloud={"command":["uvx","awslabs.core"],"inherit_env":["AWS_*","KUBECONFIG"]} ` +
				`linear={"command":["sh","-c","x $MODE"],"env":{"AWS_SECRET_ACCESS_KEY":"${SERVER_AWS_SECRET_ACCESS_KEY}"},` +
				`"inherit_env":["AWS_PROFILE","KUBECONFIG","LINEAR_API_KEY","MODE"]}`,
			notes: []string{"OTHER_TOKEN"},
		},
		{
			name: "Copilot CLI has no need to pass a reference on", env: map[string]string{"LINEAR_API_KEY": "a"},
			files:   files{".copilot/mcp-config.json": `{"mcpServers": {"linear": {"command": "a", "args": ["$B"]}}}`},
			servers: `linear={"command":["a","${B}"],"inherit_env":["LINEAR_API_KEY"]}`, entries: []string{`"linear"]}`},
		},
		{
			name: "without credentials", env: env,
			files:   files{"app/.gemini/settings.json": `{"mcpServers": {"linear": {"command": "a"}}}`},
			servers: `linear={"command":["a"],"inherit_env":["AWS_PROFILE","KUBECONFIG"]}`,
		},
		{
			name: "only what is named", env: env, files: files{"a.toml": "[mcp_servers.aws]\ncommand = 'a'"},
			servers: `aws={"command":["a"]}`,
		},
	})
}

func TestOAuth(t *testing.T) {
	const want = `a={"url":"https://a.example","oauth":{"flow":"user","client_id":"id",` +
		`"client_secret":"${A_CLIENT_SECRET}","scopes":["x","y"]}}`
	const url, client = `"url": "https://a.example", `, `"clientId": "id", "clientSecret": "hunter2", `
	check(t, []example{
		{
			name: "Claude Code", servers: want, notes: []string{"a: not carried over: oauth.callbackPort"},
			files: files{"app/.mcp.json": `{"mcpServers": {"a": {` + url + `"oauth": {` + client +
				`"scopes": "x y", "callbackPort": 80}}}}`},
		},
		{
			name: "Gemini CLI", servers: want + ` b={"url":"https://a.example"}`,
			files: files{"settings.json": `{"mcpServers": {"a": {` + url + `"oauth": {` + client +
				`"scopes": ["x", "y"], "enabled": true}},
				"b": {` + url + `"oauth": {"enabled": false}}}}`},
		},
		{
			name:    "opencode",
			servers: want + ` b={"url":"https://a.example"} c={"url":"https://a.example","oauth":{"flow":"user"}}`,
			files: files{"a.json": `{"mcp": {"a": {` + url + `"oauth": {` + client + `"scope": "x y"}},
				"b": {` + url + `"oauth": false}, "c": {` + url + `"oauth": {}}}}`},
		},
		{
			name: "Cursor", servers: want,
			files: files{".cursor/mcp.json": `{"mcpServers": {"a": {` + url +
				`"auth": {"CLIENT_ID": "id", "CLIENT_SECRET": "hunter2", "scopes": ["x", "y"]}}}}`},
		},
		{
			name: "Codex",
			files: files{"a.toml": "[mcp_servers.a]\nurl = 'https://a.example'\nscopes = ['x']\n" +
				"oauth_resource = 'r'\noauth.client_id = 'id'"},
			servers: `a={"url":"https://a.example","oauth":{"flow":"user","client_id":"id","scopes":["x"],"resource":"r"}}`,
		},
	})
}

func TestWhatIsNotCarriedOver(t *testing.T) {
	check(t, []example{
		{
			name: "keys",
			files: files{"app/.mcp.json": `{"mcpServers": {"a": {"url": "https://a.example", "headersHelper": "x",
				"env": {"A": "b"}},
				"b": {"command": "b", "new": 1, "headers": {"A": "b"}}, "c": {"type": "ws", "url": "wss://c.example"}}}`},
			notes: []string{"a: not carried over: headersHelper, env", "b: not carried over: new, headers", "WebSocket"},
		},
		{
			name: "Zed's shapes",
			files: files{"settings.json": `{"context_servers": {
				"old": {"command": {"path": "a", "args": ["b"], "env": null}, "settings": {}},
				"new": {"source": "custom", "command": "a", "args": ["b"], "env": {"C": "$D"}},
				"far": {"url": "https://a.example"}, "ext": {"settings": {"token": "hunter2"}}}}`},
			servers: `old={"command":["a","b"]} new={"command":["a","b"],"env":{"C":"$D"}} far={"url":"https://a.example"}`,
			entries: []string{`{"context_servers":{"old":{"command":"."`}, notes: []string{`"ext" was left out: an extension`},
		},
		{
			name: "a sandbox", servers: `a={"command":["a"],"disabled":true}`,
			files: files{"app/.vscode/mcp.json": `{"servers": {"a": {"command": "a", "sandboxEnabled": true}}}`},
		},
	})
}
