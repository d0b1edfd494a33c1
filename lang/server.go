package lang

// Server is an upstream MCP server. ${NAME} environment references in its fields are not yet expanded.
type Server struct {
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// ExpandsHeaders says that a header has a placeholder. Without it, as in every bundle of format 1, such text means
	// itself.
	ExpandsHeaders bool   `json:"expands_headers,omitzero"`
	OAuth          *OAuth `json:"oauth,omitzero"`
	CAFile         string `json:"ca_file,omitempty"`
	// CACertificates has CAFile's certificates in PEM, if the file is kept with the policy. Otherwise the gateway reads it.
	CACertificates string            `json:"ca_certificates,omitempty"`
	Command        []string          `json:"command,omitempty"`
	Env            map[string]string `json:"env,omitempty"`
	InheritEnv     []string          `json:"inherit_env,omitempty"` // globs of more variables for the child
	Dir            string            `json:"dir,omitempty"`
	Timeout        Duration          `json:"timeout,omitzero"`
	Disabled       bool              `json:"disabled,omitzero"`
	// Pinned says that the lock file fixes the server's tools. Only the tools in the Tools map can be called, even if
	// that map is empty.
	Pinned       bool            `json:"pinned,omitzero"`
	Instructions string          `json:"instructions,omitempty"`
	Tools        map[string]Tool `json:"tools,omitempty"` // by tool name, without the server prefix
	// KeepPinnedText has globs of the tools for which a change of descriptions or titles alone is no drift.
	KeepPinnedText []string `json:"keep_pinned_text,omitempty"`
	// Coerce converts a call's arguments to fit the pinned schema, before the call is judged.
	Coerce bool `json:"coerce,omitzero"`
}

// OAuth says how the gateway gets an access token for a server.
type OAuth struct {
	Flow         OAuthFlow `json:"flow,omitempty"`
	TokenURL     string    `json:"token_url,omitempty"`
	ClientID     string    `json:"client_id,omitempty"`
	ClientSecret string    `json:"client_secret,omitempty"`
	Scopes       []string  `json:"scopes,omitempty"`
	Audience     string    `json:"audience,omitempty"`
	// Resource is sent in place of the server's URL, as the `resource` of RFC 8707. If it is empty, none is sent.
	Resource *string `json:"resource,omitzero"`
}

// OAuthFlow says whose token a server gets.
type OAuthFlow string

// The flows.
const (
	ClientCredentials OAuthFlow = ""         // the gateway's own token
	UserSignIn        OAuthFlow = "user"     // the token of each person's sign-in
	TokenExchange     OAuthFlow = "exchange" // a token for which the caller's was exchanged (RFC 8693)
)

// UsesFlow reports whether the server has `oauth` with that flow.
func (s Server) UsesFlow(flow OAuthFlow) bool { return s.OAuth != nil && s.OAuth.Flow == flow }
