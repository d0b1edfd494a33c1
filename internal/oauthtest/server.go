package oauthtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// UserHeader tells the handler behind a [Server] whose token a request had.
const UserHeader = "Oauthtest-User"

// ServerSettings say how a protected server behaves.
type ServerSettings struct {
	// OpenLists lets every request but a tool call in without a token.
	OpenLists bool
	// Scopes has the scope that a tool needs, by its name. By default `write` needs "write".
	Scopes map[string]string
	// Intercept sees each request first, and reports whether it has answered it.
	Intercept func(http.ResponseWriter, *http.Request) bool
}

// A Request is one that a server got, whether or not it was let in.
type Request struct {
	Method string // of JSON-RPC; that of HTTP if there is none
	Tool   string
	Token  string
	User   string // "" if the token was missing or bad
}

// A Server is an MCP server that needs a provider's tokens. Its metadata names the scope "read".
type Server struct {
	URL      string // ends in /mcp
	Origin   string
	provider *Provider
	inner    http.Handler

	mu       sync.Mutex
	settings ServerSettings
	requests []Request
}

// NewServer starts a server in front of an MCP handler, which gets the user in [UserHeader]. With nil it has three tools,
// in revision 2025-11-25 without sessions: `whoami` and `write` return the user, and `echo` the Authorization header.
func (p *Provider) NewServer(t Cleaner, inner http.Handler) *Server {
	if inner == nil {
		inner = http.HandlerFunc(serveTools)
	}
	s := &Server{provider: p, inner: inner, settings: ServerSettings{Scopes: map[string]string{"write": "write"}}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.Origin = "http://" + server.Listener.Addr().String()
	s.URL = s.Origin + "/mcp"
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return s
}

// Set changes the server's settings, at any time.
func (s *Server) Set(change func(*ServerSettings)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.settings)
}

// Received returns the requests with a method, such as "tools/call", or all for "".
func (s *Server) Received(method string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return method != "" && r.Method != method })
}

type message struct {
	ID     json.RawMessage
	Method string
	Params struct{ Name string }
}

// peek reads a request's message, and leaves its body to be read again.
func peek(r *http.Request) (m message) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	_ = json.Unmarshal(body, &m)
	return m
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	const metadataPath = "/.well-known/oauth-protected-resource/mcp"
	var settings ServerSettings
	s.Set(func(current *ServerSettings) { settings = *current })
	switch {
	case settings.Intercept != nil && settings.Intercept(w, r):
		return
	case r.URL.Path == metadataPath:
		JSON(w, http.StatusOK, map[string]any{
			"resource": s.URL, "authorization_servers": []string{s.provider.URL}, "scopes_supported": []string{"read"},
		})
		return
	case strings.HasPrefix(r.URL.Path, "/.well-known/"):
		http.NotFound(w, r)
		return
	}
	m, token := peek(r), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	user, scopes := s.provider.Verify(token, s.URL)
	s.Set(func(*ServerSettings) {
		s.requests = append(s.requests, Request{cmp.Or(m.Method, r.Method), m.Params.Name, token, user})
	})
	isCall, needed := m.Method == "tools/call", settings.Scopes[m.Params.Name]
	challenge := fmt.Sprintf("Bearer resource_metadata=%q", s.Origin+metadataPath)
	switch {
	case user == "" && token != "":
		w.Header().Set("WWW-Authenticate", challenge+`, error="invalid_token"`)
		w.WriteHeader(http.StatusUnauthorized)
	case user == "" && (isCall || !settings.OpenLists):
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	case isCall && needed != "" && !slices.Contains(scopes, needed):
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`%s, error="insufficient_scope", scope=%q`, challenge, needed))
		w.WriteHeader(http.StatusForbidden)
	default:
		r.Header.Set(UserHeader, user)
		s.inner.ServeHTTP(w, r)
	}
}

func serveTools(w http.ResponseWriter, r *http.Request) {
	type object = map[string]any
	m := peek(r)
	response := object{"jsonrpc": "2.0", "id": m.ID}
	switch {
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	case m.ID == nil || m.Method == "":
		w.WriteHeader(http.StatusAccepted)
		return
	case m.Method == "initialize":
		response["result"] = object{
			"protocolVersion": "2025-11-25", "capabilities": object{"tools": object{}},
			"serverInfo": object{"name": "protected", "version": "1"},
		}
	case m.Method == "tools/list":
		var tools []object
		for _, name := range []string{"whoami", "write", "echo"} {
			tools = append(tools, object{
				"name": name, "description": "A tool for tests.", "inputSchema": object{"type": "object"},
			})
		}
		response["result"] = object{"tools": tools}
	case m.Method == "tools/call":
		text := r.Header.Get(UserHeader)
		if m.Params.Name == "echo" {
			text = r.Header.Get("Authorization")
		}
		response["result"] = object{"content": []object{{"type": "text", "text": text}}}
	case m.Method == "ping":
		response["result"] = object{}
	default:
		response["error"] = object{"code": -32601, "message": "unknown method"}
	}
	JSON(w, http.StatusOK, response)
}
