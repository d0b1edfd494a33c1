// Package lang defines the policy language as plain Go types.
//
// Start with [Document], which the compiler builds and a bundle stores. Everything in it is resolved, so the engine,
// lint and diff never need to apply a level, a priority or an `extends`. [Call] is the engine's input, and [Decision]
// is its output.
//
// These terms are used throughout mcpfw (docs/glossary.md has more):
//   - A policy's rules are tried in order, and the first match gives the verdict.
//   - A policy's guards are rules that can only make the verdict stricter. Every matching guard applies.
//   - A policy's base is the policy that it `extends`.
//   - A preset is a built-in set of guards, and a level is a built-in set of presets and defaults.
//   - A pin is a tool's definition as recorded in the lock file.
//   - A permission is a condition of a rule that lets calls through. By default every value that it selects must match.
//   - A restriction is a condition of any other rule, or of a guard. By default one matching value is enough.
//   - In shadow mode, a verdict is recorded but not enforced.
//
// The JSON form of these types is the bundle format. Encode it with github.com/go-json-experiment/json. A new field
// needs a new bundle format, and must be omitted when empty, so that old bundles keep their digests.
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
	// CodingAgents lists, sorted, the agents whose built-in tools are declared.
	CodingAgents []CodingAgent `json:"agents,omitempty"`
	// ReadOnlyTools lists, sorted, the built-in tools of those agents that are read-only. They are stored so that a
	// bundle decides alike in every release, whatever that release knows of the agents.
	ReadOnlyTools []string `json:"read_only_tools,omitempty"`
	// Observe makes the audit log mark each call that has no policy as a gap, which is a call that no rule decided. Such
	// calls are allowed whether or not it is set.
	Observe bool `json:"observe,omitzero"`
}

// Tool is a pinned tool.
type Tool struct {
	Hash       string         `json:"hash"` // as [Tool.HashDefinitions] returns it
	Definition *jsonval.Value `json:"definition"`
	// Forms has the definitions that other kinds of client get, where they differ from the default form's.
	Forms map[Form]*jsonval.Value `json:"forms,omitempty"`
	// OnlyInForms says that the default form lacks the tool. Definition is then the first of Forms.
	OnlyInForms bool `json:"only_in_forms,omitzero"`
	// ReadOnly says that every form has a readOnlyHint, unless the server's `read_only` setting overrides that.
	ReadOnly bool `json:"read_only,omitzero"`
	// MayBeReadOnly says that only some forms have the hint. The compiler makes restrictions match the tool either way.
	MayBeReadOnly bool `json:"may_be_read_only,omitzero"`
}

// Role decides which routes a caller may use.
type Role string

// The roles.
const (
	Agent     Role = "agent"
	Member    Role = "member"
	Developer Role = "developer"
)

// Caller is someone who may use the gateway.
type Caller struct {
	KeySHA256 []string `json:"key_sha256,omitempty"` // lower-case hex
	Claims    Claims   `json:"claims,omitempty"`
	Policy    string   `json:"policy,omitempty"`
	Role      Role     `json:"role"`
	// YieldsTo names callers from included directories that take precedence over this caller. If a token matches the
	// claims of both, it identifies the included caller.
	YieldsTo []string `json:"yields_to,omitempty"`
	// TrustedClient says that the caller's client, and not its model, reports each call's [Folders].
	TrustedClient bool `json:"trusted_client,omitzero"`
	// Subject is the subject of whoever has one of the keys. See [Document.KeySubject].
	Subject string `json:"subject,omitempty"`
	// Priority chooses among the callers that a token fits, and the lowest wins. See [Caller.Rank].
	Priority *int `json:"priority,omitzero"`
	// SlackUsers maps the IDs of Slack users who decide as this caller to their subjects.
	SlackUsers map[string]string `json:"slack_users,omitempty"`
}

// DefaultPriority is the `priority` of a rule or a caller that sets none.
const DefaultPriority = 100

// Rank returns the caller's priority, or the default.
func (c Caller) Rank() int {
	if c.Priority == nil {
		return DefaultPriority
	}
	return *c.Priority
}

// Cost is the price of each call to the tools that match Tool.
type Cost struct {
	Tool  []string `json:"tool"`
	Cents Amount   `json:"cents"`
}

// Provider is an LLM API that the relay, mcpfw's proxy for model traffic, forwards to.
type Provider struct {
	API     ProviderAPI       `json:"api"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Prices  []Price           `json:"prices,omitempty"` // the first entry that matches the model applies
}

// ProviderAPI is a family of wire formats.
type ProviderAPI string

// The provider APIs.
const (
	OpenAI    ProviderAPI = "openai"
	Anthropic ProviderAPI = "anthropic"
)

// Price is the cost of tokens for the models that match Model, in cents per million tokens.
type Price struct {
	Model      []string `json:"model"` // globs
	Input      Amount   `json:"input"`
	Output     Amount   `json:"output"`
	CacheRead  *Amount  `json:"cache_read,omitzero"`  // the default is Input
	CacheWrite *Amount  `json:"cache_write,omitzero"` // the default is Input
}

// SkillMode says how a skill tightens the verdicts of its calls.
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
	Reviewed string         `json:"reviewed,omitempty"` // the folder's hash when a person reviewed it
	Hash     string         `json:"hash"`
	Score    int            `json:"score"`
	Band     string         `json:"band"` // the score's range: low, medium, high or critical
	Findings []SkillFinding `json:"findings,omitempty"`
	Mode     SkillMode      `json:"mode"` // the declared mode, made stricter by the band and findings unless reviewed
}

// SkillFinding is one problem that the skill scanner found.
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
