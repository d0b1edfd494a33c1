package lang

import (
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Surface is where a call was seen.
type Surface string

// The surfaces.
const (
	SurfaceMCP      Surface = "mcp"
	SurfaceInbound  Surface = "inbound"
	SurfaceResponse Surface = "response"
	SurfaceEgress   Surface = "egress"
)

// Surfaces lists every surface.
func Surfaces() []Surface {
	return []Surface{SurfaceMCP, SurfaceInbound, SurfaceResponse, SurfaceEgress}
}

// Call is the engine's input. It needs only Tool or Method.
type Call struct {
	Tool        string         `json:"tool"`
	Args        *jsonval.Value `json:"args,omitzero"`
	Surface     Surface        `json:"surface,omitempty"` // the default is SurfaceMCP
	Skill       string         `json:"skill,omitempty"`
	Destination string         `json:"destination,omitempty"`
	Caller      string         `json:"caller,omitempty"`
	Run         string         `json:"run,omitempty"`
	// CostCents can raise the price from `costs`, but cannot lower it.
	CostCents Amount    `json:"cost_cents,omitzero"`
	At        time.Time `json:"at,omitzero"`

	// Policy overrides the caller's policy, for eval and tests. No route reads it from an agent.
	Policy string `json:"-"`
	// Method is the method of an MCP message that calls no tool.
	Method string `json:"-"`
	// Inputs is the inputResponses object of a follow-up request, which is checked like arguments.
	Inputs *jsonval.Value `json:"-"`
	// Drifted says that the server's live definition of the tool differs from its pin.
	Drifted bool `json:"-"`
}

// Decision is the engine's answer.
type Decision struct {
	Verdict Verdict `json:"verdict"`
	Rule    string  `json:"rule"`
	Reason  string  `json:"reason"`
	Policy  string  `json:"policy"`
	Bundle  string  `json:"bundle"`
	// Would is the verdict without shadow mode, if that differs. WouldRule is the rule that gives it.
	Would     Verdict `json:"would,omitempty"`
	WouldRule string  `json:"would_rule,omitempty"`
	// Args is set if redaction changed the arguments.
	Args       *jsonval.Value `json:"args,omitzero"`
	Signals    []string       `json:"signals,omitempty"`
	ApprovalID string         `json:"approval_id,omitempty"`
}

// A decision that no rule made has one of these names, or one of these prefixes, in place of a rule's id.
const (
	RuleDefault  = "default"
	RulePins     = "pins"
	RuleSchema   = "schema"
	RuleMethods  = "methods"
	PresetPrefix = "preset:"
	SkillPrefix  = "skill:"
)

// InjectionSignal is the signal of the detector `injection`. Every other signal is its detector's name.
const InjectionSignal = "prompt_injection_signal"
