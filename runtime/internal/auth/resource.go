package auth

import (
	"net/http"
	"strings"

	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

// MetadataPath serves protected-resource metadata (RFC 9728), alone or followed by the path of an MCP endpoint.
const MetadataPath = "/.well-known/oauth-protected-resource"

type resourceMetadata struct {
	Resource             string   `json:"resource"`
	ResourceName         string   `json:"resource_name"`
	AuthorizationServers []string `json:"authorization_servers"`
	BearerMethods        []string `json:"bearer_methods_supported"`
	Scopes               []string `json:"scopes_supported,omitempty"`
}

func IsMCP(path string) bool { return path == "/mcp" || strings.HasPrefix(path, "/mcp/") }

// ServeMetadata tells a client where to get a token. Clients compare `resource` with the URL that they called, so
// `resource` is built from the request's path.
func (g *Gate) ServeMetadata(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.EscapedPath(), MetadataPath)
	if g.Issuer == nil || path != "" && !IsMCP(path) {
		reply.Error(w, r, http.StatusNotFound,
			"there is no OAuth metadata here; the gateway serves it for /mcp when started with --oidc-issuer")
		return
	}
	reply.JSON(w, http.StatusOK, resourceMetadata{
		Resource: g.Site.origin(r) + path, ResourceName: "mcpfw",
		AuthorizationServers: []string{g.Issuer.url}, BearerMethods: []string{"header"}, Scopes: g.Issuer.scopes,
	})
}

var quoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// challenge is the WWW-Authenticate value of a 401, or of a 403 that more scopes would fix.
func (g *Gate) challenge(r *http.Request, refused *refusal) string {
	value := `Bearer realm="mcpfw"`
	add := func(name, text string) { value += ", " + name + `="` + quoter.Replace(text) + `"` }
	if refused.scopes != nil {
		add("error", "insufficient_scope")
	} else if refused != errNoKey {
		add("error", "invalid_token")
	}
	if g.Issuer == nil {
		return value
	}
	location := g.Site.origin(r) + MetadataPath
	if path := r.URL.EscapedPath(); IsMCP(path) {
		location += path
	}
	add("resource_metadata", location)
	scopes := g.Issuer.scopes
	if refused.scopes != nil {
		scopes = refused.scopes
	}
	if len(scopes) > 0 {
		add("scope", strings.Join(scopes, " "))
	}
	return value
}
