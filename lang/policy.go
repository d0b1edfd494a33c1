package lang

// Policy is a compiled policy. Its rules and guards include those from its level, presets and bases, in the order in
// which they are tried.
type Policy struct {
	Default        bool    `json:"default,omitzero"` // set in the source, or implied for the only policy
	Disabled       bool    `json:"disabled,omitzero"`
	Shadow         bool    `json:"shadow,omitzero"`
	Level          Level   `json:"level,omitempty"`
	DefaultVerdict Verdict `json:"default_verdict"`
	// Rules contains the policy's own rules by priority, then its base's.
	Rules []Rule `json:"rules,omitempty"`
	// Guards contains the policy's own guards, then its presets', then its base's.
	Guards []Rule `json:"guards,omitempty"`
	// Output has the policy's own settings for inspecting output, then the settings of each base. Every entry applies,
	// with its own exceptions. If the list is empty, the language's defaults apply.
	Output []Output `json:"output,omitempty"`
	// Trust contains the policy's own sources of trusted values, then its base's.
	Trust []TrustSource `json:"trust,omitempty"`
	// Methods contains globs of the allowed MCP methods. If it is empty, all the protocol's methods are allowed.
	Methods []string `json:"methods,omitempty"`
	// The Written field keeps the settings from the source, so that the compiler can rebuild the policy at another level.
	// The engine does not read it.
	Written Written `json:"written,omitzero"`
}

// Written contains a policy's settings as written, before its level and bases were applied.
type Written struct {
	Extends        string      `json:"extends,omitempty"`
	DefaultVerdict Verdict     `json:"default_verdict,omitempty"`
	Presets        []PresetUse `json:"presets,omitempty"`
	Output         Output      `json:"output,omitzero"`
	DisputedTools  []string    `json:"disputed_tools,omitempty"` // as in [Conditions]
}

// PresetUse is an entry of `presets`.
type PresetUse struct {
	Name       string   `json:"name"`
	Disabled   bool     `json:"disabled,omitzero"`
	Verdict    Verdict  `json:"verdict,omitempty"`
	ExceptTool []string `json:"except_tool,omitempty"`
	Except     []string `json:"except,omitempty"` // for ssrf, as in [Egress]
	Shadow     bool     `json:"shadow,omitzero"`
	Requirement
}

// Level is a named set of defaults.
type Level string

// The levels.
const (
	Tight      Level = "tight"
	Balanced   Level = "balanced"
	Permissive Level = "permissive"
)

// Output says how to inspect the messages that an upstream sends.
type Output struct {
	// An empty Secrets means Block, as it does in bundles of format 1. The compiler writes its default out.
	Secrets   OutputAction      `json:"secrets,omitempty"`
	PII       OutputAction      `json:"pii,omitempty"`
	Injection OutputAction      `json:"injection,omitempty"`
	Except    []OutputException `json:"except,omitempty"`
	Hide      []Hide            `json:"hide,omitempty"`
	// EnforcedByBase is set if the settings come from a base that is not in shadow mode. They are then enforced even if
	// the policy that inherits them is in shadow mode.
	EnforcedByBase bool `json:"firm,omitzero"`
}

// OutputAction says what to do when a detector finds something in an upstream's message.
type OutputAction string

// The actions, loosest first.
const (
	Ignore OutputAction = "ignore"
	Flag   OutputAction = "flag"
	Redact OutputAction = "redact"
	// Auto is for secrets only. It blocks what is surely a credential, and redacts the rest.
	Auto  OutputAction = "auto"
	Block OutputAction = "block"
)

// OutputException turns some detectors off for some tools' results.
type OutputException struct {
	Tool      []string `json:"tool"`
	Detectors []string `json:"detectors"`
	Reason    string   `json:"reason"`
}

// Hide replaces members of some tools' results, and what detectors find in them.
type Hide struct {
	Tool      []string `json:"tool"`
	Fields    []string `json:"fields,omitempty"`
	Detectors []string `json:"detectors,omitempty"`
}

// The signals of `output.hide`.
const (
	HiddenSignal  = "hidden:"  // before the path of a field that was found
	NotJSONSignal = "not_json" // a successful result cannot be searched for the fields
)

// UnknownTool is the relay's name for the tool of a result whose call it does not have.
const UnknownTool = "unknown"

// OutputOutcome is the result of inspecting a message.
type OutputOutcome string

// The outcomes, mildest first.
const (
	Clean    OutputOutcome = "clean"
	Flagged  OutputOutcome = "flagged"
	Redacted OutputOutcome = "redacted"
	Blocked  OutputOutcome = "blocked"
)

// NotSent is an outcome only in the audit log, for a call that was not denied, but that its server could not take.
const NotSent OutputOutcome = "not_sent"
