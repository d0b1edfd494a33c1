// Package lang holds the policy language as plain Go types.
//
// Start with [Document], which is what the compiler makes and a bundle holds:
// everything is resolved, so the engine, lint and diff never see a level, a
// priority or an `extends`. [Call] and [Decision] are what the engine takes
// and gives.
//
// The types' JSON is the bundle format. Encode it with
// github.com/go-json-experiment/json. A new field must be omitted when unset,
// so that old bundles keep their digests, and it takes a new bundle format.
package lang

import "github.com/mcpfw/mcpfw/lang/jsonval"

// Version is the language version that this release reads.
const Version = 1

// Document is a compiled policy directory.
type Document struct {
	Version   int                 `json:"version"`
	Servers   map[string]Server   `json:"servers,omitempty"`
	Policies  map[string]Policy   `json:"policies,omitempty"`
	Callers   map[string]Caller   `json:"callers,omitempty"`
	Egress    map[string][]string `json:"egress,omitempty"` // an entry may be a built-in list's name
	Costs     []Cost              `json:"costs,omitempty"`
	Skills    map[string]Skill    `json:"skills,omitempty"`
	Providers map[string]Provider `json:"providers,omitempty"`
	// Observe says whether a call with no policy, which is allowed, is recorded as a gap.
	Observe bool `json:"observe,omitzero"`
}

// Server is an upstream MCP server. Its fields keep their ${NAME} references.
type Server struct {
	URL      string            `json:"url,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	OAuth    *OAuth            `json:"oauth,omitzero"`
	Command  []string          `json:"command,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	Dir      string            `json:"dir,omitempty"`
	Timeout  Duration          `json:"timeout,omitzero"`
	Disabled bool              `json:"disabled,omitzero"`
	// Pinned says that calls must name one of Tools, which may be empty.
	Pinned       bool            `json:"pinned,omitzero"`
	Instructions string          `json:"instructions,omitempty"`
	Tools        map[string]Tool `json:"tools,omitempty"` // by the server's own name for each
}

// OAuth holds client credentials for a server.
type OAuth struct {
	TokenURL     string   `json:"token_url"`
	ClientID     string   `json:"client_id"`
	ClientSecret string   `json:"client_secret"`
	Scopes       []string `json:"scopes,omitempty"`
}

// Tool is a pinned tool.
type Tool struct {
	Hash       string         `json:"hash"` // ToolHash of Definition
	Definition *jsonval.Value `json:"definition"`
	// ReadOnly is the definition's readOnlyHint after the server's `read_only` corrections.
	ReadOnly bool `json:"read_only,omitzero"`
}

// InputSchema returns the schema of the tool's arguments.
func (t Tool) InputSchema() *jsonval.Value { return t.Definition.Get("inputSchema") }

// Role says which routes a caller's key opens.
type Role string

// The roles.
const (
	Agent     Role = "agent"
	Member    Role = "member"
	Developer Role = "developer"
)

// Caller is someone who may use the gateway.
type Caller struct {
	KeySHA256 []string                  `json:"key_sha256,omitempty"` // lower-case hex
	Claims    map[string]*jsonval.Value `json:"claims,omitempty"`
	Policy    string                    `json:"policy,omitempty"`
	Role      Role                      `json:"role"`
	// YieldsTo names the callers of included directories. A token that also fits one of them is that one's.
	YieldsTo []string `json:"yields_to,omitempty"`
}

// Cost prices the calls of some tools.
type Cost struct {
	Tool  []string `json:"tool"`
	Cents Amount   `json:"cents"`
}

// Provider is an LLM API behind the relay.
type Provider struct {
	API     ProviderAPI       `json:"api"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Prices  []Price           `json:"prices,omitempty"` // the first match prices an answer
}

// ProviderAPI is a family of wire formats.
type ProviderAPI string

// The provider APIs.
const (
	OpenAI    ProviderAPI = "openai"
	Anthropic ProviderAPI = "anthropic"
)

// Price is what the tokens of some models cost, in cents a million.
type Price struct {
	Model      []string `json:"model"` // globs
	Input      Amount   `json:"input"`
	Output     Amount   `json:"output"`
	CacheRead  *Amount  `json:"cache_read,omitzero"`  // Input unless set
	CacheWrite *Amount  `json:"cache_write,omitzero"` // Input unless set
}

// SkillMode is what a skill lays over its calls' verdicts.
type SkillMode string

// The modes, loosest first.
const (
	SkillAllow      SkillMode = "allow"
	SkillQuarantine SkillMode = "quarantine"
	SkillBlock      SkillMode = "block"
)

// Skill is a declared skill with the result of its scan.
type Skill struct {
	Tools    []string       `json:"tools,omitempty"`
	Network  []string       `json:"network,omitempty"`
	Reviewed string         `json:"reviewed,omitempty"`
	Hash     string         `json:"hash"`
	Score    int            `json:"score"`
	Band     string         `json:"band"`
	Findings []SkillFinding `json:"findings,omitempty"`
	Mode     SkillMode      `json:"mode"` // in force: after band, findings and review
}

// SkillFinding is one thing that the scanner saw.
type SkillFinding struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	File     string   `json:"file,omitempty"` // within the skill's folder, with slashes
	Line     int      `json:"line,omitzero"`
}

// Severity grades a finding of lint or the skill scanner.
type Severity string

// The severities.
const (
	Info    Severity = "info"
	Warning Severity = "warning"
	Error   Severity = "error"
)
