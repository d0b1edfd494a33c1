package mcp

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/transport"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file has what the tests of sign-in share: a hosted server, gateways on one state, and clients of every kind.

const (
	hostedTools = `[{"name":"whoami","inputSchema":{"type":"object"}},{"name":"write","inputSchema":{"type":"object"}},` +
		`{"name":"send","inputSchema":{"type":"object"}},{"name":"delete","inputSchema":{"type":"object"}}]`
	hostedRules = `policies: {p: {default_verdict: allow, rules: [` +
		`{id: no, tool: "*.delete", verdict: deny}, {id: ask, tool: "*.send", verdict: pending_approval}]}}`
	linkPrefix = "https://gateway.example/link/"
	opensLinks = `{"elicitation":{"url":{}}}`
)

// A hosted is an MCP server behind OAuth, whose results name the user. It fails the test if two share a session.
type hosted struct {
	*oauthtest.Server
	t         *testing.T
	stateless bool

	mu       sync.Mutex
	sessions map[string]string // each one's user
	tools    map[string]string // for a user who does not get hostedTools
	reply    string            // if set, the body of a call's response
}

func (h *hosted) set(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *hosted) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	user := r.Header.Get(oauthtest.UserHeader)
	if id := r.Header.Get(wire.HeaderSession); id != "" && h.sessions[id] != user {
		h.t.Errorf("%s has used a session of %s", user, h.sessions[id])
	}
	body, _ := io.ReadAll(r.Body)
	value, _ := jsonval.Parse(body, jsonval.Limits{})
	m, result := wire.Message{Value: value}, ""
	const capabilities = `"capabilities":{"tools":{},"prompts":{},"resources":{}}`
	switch method := m.Method(); {
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	case !m.IsRequest():
		w.WriteHeader(http.StatusAccepted)
		return
	case method == lang.Initialize && !h.stateless:
		id := rand.Text()
		h.sessions[id] = user
		w.Header().Set(wire.HeaderSession, id)
		result = fmt.Sprintf(`{"protocolVersion":%q,%s}`, sessionRevision, capabilities)
	case h.stateless != (m.Revision() != ""):
	case method == lang.Discover:
		result = fmt.Sprintf(`{"supportedVersions":[%q],%s}`, wire.Latest, capabilities)
	default:
		result = map[string]string{
			lang.Ping: `{}`, lang.ToolsList: `{"tools":` + cmp.Or(h.tools[user], hostedTools) + `}`,
			lang.ToolsCall: textResult("you are " + user), "acme/status": fmt.Sprintf(`{"text":"you are %s"}`, user),
			lang.PromptsList:   fmt.Sprintf(`{"prompts":[{"name":"for-%s"}]}`, user),
			lang.PromptsGet:    fmt.Sprintf(`{"description":"you are %s","messages":[]}`, user),
			lang.ResourcesList: `{"resources":[{"name":"me","uri":"crm://me"}]}`,
			lang.ResourcesRead: fmt.Sprintf(`{"contents":[{"uri":"crm://me","text":"you are %s"}]}`, user),
		}[method]
	}
	if h.stateless && result != "" {
		result = strings.Replace(result, "{", `{"resultType":"complete","ttlMs":0,"cacheScope":"private",`, 1)
	}
	reply := `"result":` + result
	if result == "" {
		reply = `"error":{"code":-32601,"message":"Method not found"}`
	} else if m.Method() == lang.ToolsCall {
		reply = cmp.Or(h.reply, reply)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.ID(), reply)
}

// A path is one way from a client to the hosted server, crm.
type path struct {
	stdio, merged             bool
	statelessClient           bool
	statelessServer, unpinned bool
	shadow                    bool
	oauth, rules              string // the defaults are `flow: user` and hostedRules
}

func (p path) String() string {
	pick := func(second bool, a, b string) string { return map[bool]string{false: a, true: b}[second] }
	return pick(p.stdio, "http", "stdio") + "," + pick(p.merged, "alone", "merged") + "," +
		pick(p.statelessClient, "session", "stateless") + "-to-" + pick(p.statelessServer, "session", "stateless")
}

// A world is two gateways on one state, in fake time. Besides crm they have the child a.
type world struct {
	path
	t        *testing.T
	provider *oauthtest.Provider
	crm      *hosted
	gateways [2]*fixture
	log      lockedBuffer
	linking  chan struct{} // if set, making a link waits until it is closed
}

type lockedBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

// onPaths runs a test on each path that `adjust`, which may change it, accepts.
func onPaths(t *testing.T, adjust func(*path) bool, test func(t *testing.T, w *world)) {
	t.Parallel()
	for i := range 16 {
		p := path{stdio: i&8 != 0, merged: i&4 != 0, statelessClient: i&2 != 0, statelessServer: i&1 != 0}
		if adjust(&p) {
			t.Run(p.String(), func(t *testing.T) { inWorld(t, p, test) })
		}
	}
}

func everyPath(*path) bool  { return true }
func overHTTP(p *path) bool { return !p.stdio }

// untranslated picks the paths over HTTP on which client and server speak the same revision.
func untranslated(p *path) bool { return !p.stdio && p.statelessClient == p.statelessServer }

func inWorld(t *testing.T, p path, test func(t *testing.T, w *world)) {
	w := &world{path: p, provider: oauthtest.NewProvider(t)}
	w.crm = &hosted{t: t, stateless: p.statelessServer, sessions: map[string]string{}, tools: map[string]string{}}
	w.crm.Server = w.provider.NewServer(t, w.crm)
	// Fake time stands still while a connection is open.
	hangUp := func(w http.ResponseWriter, _ *http.Request) bool { w.Header().Set("Connection", "close"); return false }
	w.provider.Set(func(s *oauthtest.Settings) { s.Intercept = hangUp })
	w.crm.Set(func(s *oauthtest.ServerSettings) { s.Intercept = hangUp })
	w.provider.AddClient("gateway", "secret")

	catalogs, oauth := []string{"a=" + tools}, strings.ReplaceAll(cmp.Or(p.oauth, "flow: user"), "PROVIDER", w.provider.URL)
	if !p.unpinned {
		catalogs = append(catalogs, "crm="+hostedTools)
	}
	text := fmt.Sprintf("servers: {crm: {url: %q, pinned: %t, oauth: {%s}}}\n%s",
		w.crm.URL, !p.unpinned, oauth, cmp.Or(p.rules, hostedRules))
	bundle := compilertest.Compile(t, text, catalogs...).Bundle
	e := must.Get(engine.New(bundle.Document, bundle.Digest, engine.Options{Shadow: p.shadow}))
	synctest.Test(t, func(t *testing.T) {
		w.t = t
		state := t.TempDir()
		for i := range w.gateways {
			w.gateways[i] = w.newGateway(e, state)
			defer w.gateways[i].Close()
		}
		test(t, w)
		w.wantNoLeak()
	})
}

func (w *world) newGateway(e *engine.Engine, state string) *fixture {
	f := &fixture{t: w.t, a: &fakeServer{tools: tools}, store: must.Get(store.Open(w.t.Context(), state, store.Options{}))}
	w.t.Cleanup(func() { f.store.Close() })
	f.approvals = must.Get(approval.New(w.t.Context(), f.store, approval.Options{}))
	enforcer := enforce.New(f.store, f.approvals, enforce.Options{ApprovalWait: time.Minute, Engine: func() *engine.Engine {
		return f.Catalog().Engine
	}})
	f.Proxy = New(e, Options{
		Enforcer: enforcer, Notes: f.store.Notes,
		Upstream: upstream.Options{
			SignIn: signin.New(f.store.Tokens), Budget: budget.New(1<<30, 2), Log: slog.New(slog.NewTextHandler(&w.log, nil)),
			StartProcess: func(*exec.Cmd) (upstream.Process, error) { return f.a.start(), nil },
		},
		Link: func(id lang.Identity, server string) (string, error) {
			if w.linking != nil {
				<-w.linking
			}
			return linkPrefix + server + "/" + id.Subject, nil
		},
		LoginCommand: func(server string) string { return "mcpfw login " + server },
	})
	return f
}

// wantNoLeak also checks that the log has no warning, since nothing in these tests is the server's fault.
func (w *world) wantNoLeak() {
	log := w.log.String()
	written := log + fmt.Sprintf("%+v", w.events(audit.KindAll, ""))
	for _, secret := range append(w.provider.Secrets(), linkPrefix, "caller-token") {
		if strings.Contains(written, secret) {
			w.t.Errorf("the log or an event has %s:\n%s", secret, written)
		}
	}
	if strings.Contains(log, "server is down") || strings.Contains(log, "left out") {
		w.t.Errorf("the log has:\n%s", log)
	}
}

// events returns events, oldest first.
func (w *world) events(kind audit.Kind, tool string) []audit.Event {
	events := must.Get(w.gateways[0].store.Audit.Search(w.t.Context(), audit.Filter{Kind: kind, Tool: tool})).Events
	slices.Reverse(events)
	return events
}

func (w *world) wantCalls(want int) {
	w.t.Helper()
	if got := w.crm.Received(lang.ToolsCall); len(got) != want {
		w.t.Errorf("the server got the calls %+v, want %d", got, want)
	}
}

// oauthClient is the second gateway's, so that the first learns of a sign-in only from the state.
func (w *world) oauthClient() *signin.Client {
	return must.Get(w.gateways[1].Catalog().Server("crm").Upstream.OAuth())
}

func (w *world) signInAs(owner signin.Owner, account string) {
	pass(time.Millisecond) // Real sign-ins are never made at the same instant.
	address, pending, err := w.oauthClient().Begin(w.t.Context(), owner, signin.Redirect{URI: "http://127.0.0.1/back"})
	must.Succeed(w.t, err)
	back := must.Get(w.provider.Approve(address, account))
	must.Get(w.oauthClient().Finish(w.t.Context(), owner, pending, back.Query()))
}

// An agent is a client of one gateway, on the world's path.
type agent struct {
	*world
	gateway      *fixture
	subject      string
	token        string // the caller's own
	capabilities string
	takesJSON    bool // and no event streams
	toStdio      io.Writer
	session      string
	lastID       int64
	inbox        chan wire.Message // responses and requests
	notified     lockedBuffer
}

// connect returns an agent that has made its handshake, and listens for notifications.
func (w *world) connect(gateway int, subject, capabilities string) *agent {
	w.t.Helper()
	a := w.newAgent(gateway, subject, capabilities)
	params, method := fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s}`, sessionRevision, capabilities), lang.Initialize
	if w.statelessClient {
		params, method = `{}`, lang.Discover
	}
	if response := a.request(method, params); response.Result() == nil {
		w.t.Fatalf("%s cannot connect: %s", subject, response)
	}
	if w.statelessClient {
		a.send(wire.NewRequest(jsonval.NewString("listen"), lang.Listen, jsonval.MustParse(`{"notifications":`+
			`{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}}`)))
	} else {
		a.send(wire.NewRequest(nil, lang.Initialized, nil))
		if !w.stdio {
			a.send(wire.Message{})
		}
	}
	pass(3 * time.Second)
	for len(a.inbox) > 0 { // The server may have refused the subscription.
		<-a.inbox
	}
	return a
}

func (w *world) newAgent(gateway int, subject, capabilities string) *agent {
	a := &agent{
		world: w, gateway: w.gateways[gateway], subject: subject, token: "caller-token-" + subject,
		capabilities: capabilities, inbox: make(chan wire.Message, 100),
	}
	if w.stdio {
		in, toProxy := io.Pipe()
		fromProxy, out := io.Pipe()
		a.toStdio = toProxy
		w.t.Cleanup(func() { toProxy.Close() })
		go a.read(fromProxy)
		go func() {
			defer out.Close()
			id := lang.Identity{Caller: auth.Anonymous, Subject: subject}
			_ = a.gateway.ServeStdio(w.t.Context(), transport.Stdio{In: in, Out: out, Identity: id, Server: a.endpoint()})
		}()
	}
	return a
}

// withoutToken returns a stateless agent that has a key or, with no subject, nothing.
func (w *world) withoutToken(subject string) *agent {
	a := w.newAgent(0, subject, opensLinks)
	a.token, a.world = "", &world{path: path{merged: w.merged, statelessClient: true}, t: w.t}
	return a
}

func (a *agent) endpoint() string { return map[bool]string{false: "crm"}[a.merged] }

// name returns the client's name for a tool or prompt of crm.
func (a *agent) name(own string) string { return map[bool]string{true: "crm__"}[a.merged] + own }

func (a *agent) owner() signin.Owner {
	if a.stdio {
		return signin.Login()
	}
	return signin.Subject(a.subject)
}

func (a *agent) signIn() { a.signInAs(a.owner(), a.subject) }

func (a *agent) signOut() { must.Get(a.oauthClient().SignOut(a.t.Context(), a.owner())) }

// read takes messages in lines, as JSON or in an event stream.
func (a *agent) read(from io.Reader) {
	for lines := bufio.NewScanner(from); lines.Scan(); {
		line := strings.TrimPrefix(lines.Text(), "data: ")
		if !strings.HasPrefix(line, "{") {
			continue
		}
		if m := (wire.Message{Value: jsonval.MustParse(line)}); m.ID() != nil {
			a.inbox <- m
		} else {
			fmt.Fprintln(&a.notified, line)
		}
	}
}

// A pipedResponse passes a response's body on as it is written.
type pipedResponse struct {
	*httptest.ResponseRecorder
	body io.Writer
}

func (r pipedResponse) Write(p []byte) (int, error)       { return r.body.Write(p) }
func (r pipedResponse) WriteString(s string) (int, error) { return r.body.Write([]byte(s)) }

// send returns once the gateway has done all that it can without time passing. Without a message, it sends a GET.
func (a *agent) send(m wire.Message) {
	defer synctest.Wait()
	if a.statelessClient && m.IsRequest() {
		m = m.Set(jsonval.NewString(string(wire.Latest)), "params", "_meta", wire.MetaRevision)
		m = m.Set(jsonval.MustParse(a.capabilities), "params", "_meta", wire.MetaCapabilities)
	}
	if a.stdio {
		fmt.Fprintln(a.toStdio, m)
		return
	}
	id := auth.NewIdentity(auth.Anonymous, a.subject, lang.Agent)
	if a.token != "" {
		id.Claims = jsonval.NewObject(jsonval.TextField("sub", a.subject))
	}
	ctx, method := auth.WithToken(auth.With(a.t.Context(), id), a.token), http.MethodPost
	if m.Value == nil {
		method = http.MethodGet
	}
	req := httptest.NewRequestWithContext(ctx, method, "/mcp", strings.NewReader(m.String()))
	req.SetPathValue("server", a.endpoint())
	req.Header.Set("Content-Type", "application/json")
	if !a.takesJSON {
		req.Header.Set("Accept", "application/json, text/event-stream")
	}
	if a.statelessClient {
		wire.SetHeaders(req.Header, m, wire.Latest)
	} else if a.session != "" {
		req.Header.Set(wire.HeaderSession, a.session)
	}
	fromProxy, body := io.Pipe()
	go a.read(fromProxy)
	go func() {
		defer body.Close()
		response := pipedResponse{httptest.NewRecorder(), body}
		a.gateway.ServeHTTP(response, req)
		if id := response.Header().Get(wire.HeaderSession); id != "" {
			a.session = id
		}
	}()
}

func (a *agent) start(method, params string) {
	a.lastID++
	a.send(wire.NewRequest(jsonval.NewInt(a.lastID), method, jsonval.MustParse(params)))
}

// next returns the next response or request. No call waits for as long as it does.
func (a *agent) next() wire.Message {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), 11*time.Minute)
	defer cancel()
	select {
	case m := <-a.inbox:
		return m
	case <-ctx.Done():
		a.t.Fatal("the gateway has sent nothing")
		return wire.Message{}
	}
}

func (a *agent) request(method, params string) wire.Message {
	a.t.Helper()
	a.start(method, params)
	m := a.next()
	if a.statelessClient && m.IsResponse() {
		a.wantValid(method, m)
	}
	return m
}

func (a *agent) named(own string) string { return fmt.Sprintf(`{"name":%q}`, a.name(own)) }

func (a *agent) call(tool string) wire.Message {
	a.t.Helper()
	return a.request(lang.ToolsCall, a.named(tool))
}

// listed returns the names of crm's tools.
func (a *agent) listed() string {
	var names []string
	for _, tool := range a.request(lang.ToolsList, `{}`).Result().Get("tools").Elems() {
		if own, ok := strings.CutPrefix(tool.Get("name").Text(), a.name("")); ok {
			names = append(names, own)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// wantWayToSignIn checks that a response says in words how the agent's own user signs in.
func (a *agent) wantWayToSignIn(response wire.Message) {
	a.t.Helper()
	way := linkPrefix + "crm/" + a.subject
	if a.stdio {
		way = "`mcpfw login crm`"
	}
	text := response.Get("error").Get("message").Text()
	if response.Result().Get("isError").True() {
		text = response.Result().Get("content").At(0).Get("text").Text()
	}
	if !strings.HasPrefix(text, "firewall sign-in: server crm: ") || !strings.Contains(text, way) {
		a.t.Errorf("got %s, want a refusal with %s", response, way)
	}
}

// elicited makes a request that must bring the user's link as a URL elicitation, and returns the way to answer that.
func (a *agent) elicited(method, params string) (link *jsonval.Value, answer func(action string)) {
	a.t.Helper()
	m := a.request(method, params)
	key, request := "", m.Value
	for _, input := range m.Result().Get("inputRequests").Members() {
		key, request = input.Key, input.Value
	}
	link = request.Get("params")
	if request.Get("method").Text() != "elicitation/create" || link.Get("mode").Text() != "url" ||
		link.Get("url").Text() != linkPrefix+"crm/"+a.subject || (link.Get("elicitationId") == nil) != a.statelessClient {
		a.t.Fatalf("got %s, want a URL elicitation", m)
	}
	return link, func(action string) {
		result := jsonval.NewObject(jsonval.TextField("action", action))
		if !a.statelessClient {
			a.send(wire.NewResult(m.ID(), result))
			return
		}
		again := jsonval.MustParse(params).With("requestState", m.Result().Get("requestState"))
		a.start(method, again.WithPath(result, "inputResponses", key).String())
	}
}

var (
	schemasLock sync.Mutex
	schemas     = jsonschema.NewCompiler()
	resultTypes = map[string]string{
		lang.Discover: "DiscoverResult", lang.ToolsList: "ListToolsResult", lang.ToolsCall: "CallToolResult",
		lang.PromptsList: "ListPromptsResult", lang.PromptsGet: "GetPromptResult", lang.ResourcesRead: "ReadResourceResult",
	}
)

// wantValid checks a response against the schema of 2026-07-28, if that is at hand.
func (w *world) wantValid(method string, m wire.Message) {
	w.t.Helper()
	kind, value := cmp.Or(resultTypes[method], "Result"), m.Result()
	if value == nil {
		kind, value = "JSONRPCErrorResponse", m.Value
	} else if value.Get("inputRequests") != nil {
		kind = "InputRequiredResult"
	}
	shared := os.Getenv("MCPFW_TEST_SHARED")
	if shared == "" {
		return
	}
	schemasLock.Lock()
	defer schemasLock.Unlock()
	schema := must.Get(schemas.Compile(filepath.Join(shared, "data", "mcp-2026-07-28", "schema.json") + "#/$defs/" + kind))
	if err := schema.Validate(must.Get(jsonschema.UnmarshalJSON(strings.NewReader(value.String())))); err != nil {
		w.t.Errorf("%s is no %s: %v", m, kind, err)
	}
}
