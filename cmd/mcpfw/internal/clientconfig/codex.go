package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/jsonc"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

func codexHome() string { return underHome("CODEX_HOME", ".codex") }

func readCodex(f *file) []*entry {
	layers := f.withUserAndProject([]string{filepath.Join(codexHome(), "config.toml")}, ".codex/config.toml")
	entries := f.entries()
	f.mergeLayers(layers, entries)
	for _, e := range entries {
		e.readCommand(&e.fields, "command")
		e.cwd, e.url, e.headers = e.text("cwd"), e.text("url"), e.pairs("http_headers")
		for _, v := range e.typed("env_vars", jsonval.Array).Elems() {
			e.inherit = append(e.inherit, cmp.Or(v.Get("name").Text(), v.Text()))
		}
		for _, h := range e.pairs("env_http_headers") {
			e.envHeaders = append(e.envHeaders, pair{h.name, "${" + h.value + "}"})
		}
		if name := e.text("bearer_token_env_var"); name != "" {
			e.envHeaders = append(e.envHeaders, pair{"Authorization", "Bearer ${" + name + "}"})
		}
		e.readCodexOAuth()
		e.readSwitches(&e.fields)
		if where := cmp.Or(e.text("environment_id"), e.text("experimental_environment")); where != "" && where != "local" {
			e.unsafe = "Codex runs it in another environment, and the gateway would run it on this machine"
		}
		e.timeout = e.duration("tool_timeout_sec", time.Second)
		if e.timeout > 0 {
			e.timeout = max(e.timeout, e.duration("startup_timeout_sec", time.Second),
				e.duration("startup_timeout_ms", time.Millisecond))
		}
		e.keep("startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec", "required", "supports_parallel_tool_calls",
			"default_tools_approval_mode", "tools")
		e.finish()
	}
	f.compareLayers(layers, entries)
	return entries
}

func (e *entry) readCodexOAuth() {
	client, scopes, resource := e.object("oauth"), e.list("scopes"), e.text("oauth_resource")
	if client.value == nil && scopes == nil && resource == "" {
		return
	}
	e.signIn(client.text("client_id"), client.text("client_secret"), scopes)
	if resource != "" {
		e.oauth.Resource = &resource
	}
}

// parseTOML returns the tables that list servers as JSON. Its error starts with a line and a column.
func parseTOML(text []byte) (*jsonval.Value, error) {
	if len(text) > maxTOMLBytes {
		return nil, fmt.Errorf("1:1: the file has more than %d bytes, which is the limit for TOML", maxTOMLBytes)
	}
	var tables map[string]any
	err := toml.Unmarshal(text, &tables)
	if err != nil { // its own text may quote a secret
		line, column := 1, 1
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column = bad.Position()
		}
		return nil, fmt.Errorf("%d:%d: not valid TOML\n  hint: check the quotes and brackets here, and that no key or "+
			"table comes twice; a Windows path goes in single quotes", line, column)
	}
	for key := range tables {
		if !strings.HasPrefix(strings.ToLower(key), "mcp") {
			delete(tables, key)
		}
	}
	asJSON, err := json.Marshal(tables, json.Deterministic(true))
	if err != nil {
		return nil, errors.New("1:1: a server has a value such as inf or nan, or one that is nested too deep")
	}
	return jsonc.Parse(asJSON)
}

var bareTOMLKey = lazyregexp.New(`^[A-Za-z0-9_-]+$`)

// tomlText writes a table for each server. A JSON string or number is also one of TOML.
func tomlText(servers *jsonval.Value) string {
	var tables []string
	for _, server := range servers.Members() {
		tables = append(tables,
			"[mcp_servers."+tomlKey(server.Key)+"]\n"+strings.Join(tomlItems(server.Value), "\n")+"\n")
	}
	return strings.Join(tables, "\n")
}

func tomlKey(key string) string {
	if bareTOMLKey().MatchString(key) {
		return key
	}
	return tomlValue(jsonval.NewString(key))
}

func tomlItems(v *jsonval.Value) (items []string) {
	for _, m := range v.Children() {
		if v.Kind() == jsonval.Object {
			items = append(items, tomlKey(m.Key)+" = "+tomlValue(m.Value))
		} else {
			items = append(items, tomlValue(m.Value))
		}
	}
	return items
}

func tomlValue(v *jsonval.Value) string {
	if v.Kind() == jsonval.Object {
		return "{ " + strings.Join(tomlItems(v), ", ") + " }"
	}
	if v.Kind() == jsonval.Array {
		return "[" + strings.Join(tomlItems(v), ", ") + "]"
	}
	return plain.Line(v.String())
}
