package clientconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// An entry is a server as a client's file has it, in terms that all clients share. Its texts still have that client's
// references.
type entry struct {
	fields
	name    string
	section []string
	folder  string // the project's, for an entry that a user's file has for one project

	command      []string
	env          []pair
	inherit      []string
	cwd, envFile string

	url        string
	headers    []pair
	envHeaders []pair // their values are in the gateway's syntax
	oauth      *lang.OAuth

	timeout  time.Duration
	switches []toolSwitches
	kept     []jsonval.Member
	notes    []string

	// Each of these is a reason, or "".
	off     string // the user has switched it off
	unsafe  string // behind the gateway it would run with less protection, or elsewhere
	leftOut string
}

const noAddress = `it has no "command" and no "url"`

func (f *file) newEntry(name string, value *jsonval.Value, section []string) *entry {
	place := fmt.Sprintf("%s: server %q", f.shown, name)
	return &entry{fields: fields{value: value, file: f, place: place}, name: name, section: section}
}

func (e *entry) notef(format string, args ...any) {
	switch note := fmt.Sprintf(format, args...); {
	case len(e.notes) == maxNotes:
		e.notes = append(e.notes, "it has more notes than these")
	case len(e.notes) < maxNotes && !slices.Contains(e.notes, note):
		e.notes = append(e.notes, note)
	}
}

func (e *entry) switchOffIf(isOff bool, format string, args ...any) {
	if isOff && e.off == "" {
		e.off = "it is turned off in the client, by " + fmt.Sprintf(format, args...)
	}
}

// keep takes settings that the client itself applies into the new entry.
func (e *entry) keep(keys ...string) {
	for _, key := range keys {
		if value := e.take(key); value != nil {
			e.kept = append(e.kept, jsonval.Field(key, value))
		}
	}
}

// readSwitches reads the ways in which an entry switches itself or its tools off. They count in any client's file, since
// people copy entries from one to another, and mean them all the same.
func (e *entry) readSwitches(from *fields) {
	e.switchOffIf(from.isTrue("disabled"), `"disabled"`)
	e.switchOffIf(from.isFalse("enabled"), `"enabled"`)
	for _, key := range []string{"includeTools", "enabled_tools", "enabledTools"} {
		e.includeTools(key, from.list(key))
	}
	for _, key := range []string{"excludeTools", "disabled_tools", "disabledTools"} {
		e.excludeTools(key, from.list(key))
	}
}

// finish settles whether the server is a command or an address, and notes each key that is not carried over.
func (e *entry) finish() {
	kind := e.text("type")
	switch {
	case e.leftOut != "":
	case e.url == "" && len(e.command) == 0:
		e.leftOut = noAddress
	case kind == "ws" || strings.HasPrefix(e.url, "ws://") || strings.HasPrefix(e.url, "wss://"):
		e.leftOut = "the gateway does not speak WebSocket to servers"
	}
	e.checkSwitches()
	dropped := e.unread()
	drop := func(isSet bool, key string) {
		if isSet {
			dropped = append(dropped, key)
		}
	}
	if client := e.file.client.name; kind == "" && (client == claudeCode || client == zed) { // the others try the address
		kind = "stdio"
	}
	if len(e.command) == 0 || e.url != "" && kind != "stdio" && kind != "local" {
		drop(len(e.command) > 0, "command")
		drop(len(e.command) == 0 && e.value.Get("args").Len() > 0, "args")
		drop(len(e.env) > 0, "env")
		drop(len(e.inherit) > 0, "env_vars")
		drop(e.cwd != "", "cwd")
		drop(e.envFile != "", "envFile")
		e.command, e.env, e.inherit = nil, nil, nil
	} else {
		drop(e.url != "", "url")
		drop(len(e.headers)+len(e.envHeaders) > 0, "headers")
		drop(e.oauth != nil, "oauth")
		e.url = ""
	}
	if dropped != nil {
		e.notef("not carried over: %s", strings.Join(dropped, ", "))
	}
}

// readCommand reads a command with its arguments and variables, under the keys that nearly all clients use.
func (e *entry) readCommand(from *fields, key string) {
	program, args := strings.TrimSpace(from.text(key)), from.list("args")
	if program != "" {
		e.command = append([]string{program}, args...)
	}
	e.env = from.pairs("env")
}

// signIn records that each person signs in to the server.
func (e *entry) signIn(clientID, clientSecret string, scopes []string) {
	e.oauth = &lang.OAuth{Flow: lang.UserSignIn, ClientID: clientID, ClientSecret: clientSecret, Scopes: scopes}
	if clientID == "" && clientSecret != "" {
		e.oauth.ClientSecret = ""
		e.notef("not carried over: the secret of its OAuth client, which has no ID")
	}
}

// readOAuth reads `oauth` as Claude Code, Gemini CLI, VS Code, Zed and opencode write it.
func (e *entry) readOAuth() {
	if kind := e.value.Get("oauth").Kind(); kind == jsonval.Bool || kind == jsonval.Null {
		if e.isTrue("oauth") {
			e.signIn("", "", nil)
		}
		return
	}
	if o := e.object("oauth"); o.value != nil && !o.isFalse("enabled") {
		e.signIn(cmp.Or(o.text("clientId"), o.text("client_id")), cmp.Or(o.text("clientSecret"), o.text("client_secret")),
			slices.Concat(o.words("scopes"), o.words("scope")))
	}
}

// readCommon reads the file of a client that keeps to the usual keys.
func readCommon(f *file) []*entry {
	entries := f.entries()
	for _, e := range entries {
		e.readUsualKeys()
		e.finish()
	}
	return entries
}

func readCursor(f *file) []*entry {
	entries := readCommon(f)
	f.compareLayers(f.withUserAndProject([]string{underHome("", ".cursor", "mcp.json")}, ".cursor/mcp.json"), entries)
	return entries
}

func (e *entry) readUsualKeys() {
	e.readCommand(&e.fields, "command")
	e.cwd, e.envFile, e.headers = e.text("cwd"), e.text("envFile"), e.pairs("headers")
	addressKeys := []string{"url", "serverUrl", "httpUrl"}
	if e.file.client.name == gemini {
		addressKeys = []string{"httpUrl", "url", "serverUrl"}
	}
	for _, key := range addressKeys {
		if address := e.text(key); e.url == "" {
			e.url = strings.TrimSpace(address)
		} else if address != "" {
			e.notef("not carried over: %s, since it has another address", key)
		}
	}
	e.readOAuth()
	if e.value.GetPath("auth", "CLIENT_ID") != nil { // Cursor
		auth := e.object("auth")
		e.signIn(auth.text("CLIENT_ID"), auth.text("CLIENT_SECRET"), auth.words("scopes"))
	}
	if id := e.text("oauthClientId"); id != "" { // Copilot CLI
		e.signIn(id, "", nil)
	}
	e.readSwitches(&e.fields)
	if e.value.Get("tools").Kind() == jsonval.Array && e.value.Get("tools").At(0).Kind() != jsonval.Object { // Copilot CLI
		e.includeTools("tools", e.list("tools"))
		e.kept = append(e.kept, jsonval.Field("tools", jsonval.NewStrings([]string{"*"})))
	}
	if e.isTrue("sandboxEnabled") { // VS Code
		e.unsafe = "the client runs it in a sandbox, and the gateway would not"
	}
	e.keep("timeout", "description", "trust", "autoApprove", "alwaysAllow", "alwaysLoad")
}
