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

// Surfaces lists them all.
func Surfaces() []Surface {
	return []Surface{SurfaceMCP, SurfaceInbound, SurfaceResponse, SurfaceEgress}
}

// Call is what the engine judges. Only Tool, or else Method, is required.
type Call struct {
	Tool        string         `json:"tool"`
	Args        *jsonval.Value `json:"args,omitzero"`
	Surface     Surface        `json:"surface,omitempty"` // SurfaceMCP unless set
	Skill       string         `json:"skill,omitempty"`
	Destination string         `json:"destination,omitempty"`
	Caller      string         `json:"caller,omitempty"`
	Run         string         `json:"run,omitempty"`
	// CostCents can raise the price that `costs` gives, never lower it.
	CostCents Amount    `json:"cost_cents,omitzero"`
	At        time.Time `json:"at,omitzero"`

	// Policy overrides the choice by caller, for eval and tests. No route reads it from an agent.
	Policy string `json:"-"`
	// Method is that of an MCP message which calls no tool.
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
	// Would is the verdict without shadow mode, where that differs, and WouldRule what gives it.
	Would     Verdict `json:"would,omitempty"`
	WouldRule string  `json:"would_rule,omitempty"`
	// Args is set if redaction changed the arguments.
	Args       *jsonval.Value `json:"args,omitzero"`
	Signals    []string       `json:"signals,omitempty"`
	ApprovalID string         `json:"approval_id,omitempty"`
}

// What a decision names in place of a rule's id.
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
