package lang

import (
	"cmp"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Surface is where a call was seen.
type Surface string

// The surfaces.
const (
	SurfaceMCP      Surface = "mcp"      // a call to an MCP server
	SurfaceInbound  Surface = "inbound"  // a tool offered to a model
	SurfaceResponse Surface = "response" // a call that a model asked for
	SurfaceEgress   Surface = "egress"   // a reported network destination
)

// Surfaces lists every surface.
func Surfaces() []Surface {
	return []Surface{SurfaceMCP, SurfaceInbound, SurfaceResponse, SurfaceEgress}
}

// Call is the engine's input. Tool or Method must be set, and all other fields are optional.
type Call struct {
	Tool        string         `json:"tool"`
	Args        *jsonval.Value `json:"args,omitzero"`
	Surface     Surface        `json:"surface,omitempty"` // the default is SurfaceMCP
	Skill       string         `json:"skill,omitempty"`
	Destination string         `json:"destination,omitempty"`
	Caller      string         `json:"caller,omitempty"`
	Subject     string         `json:"subject,omitempty"` // as in [Identity]: from a key or a token, never the request
	Claims      *jsonval.Value `json:"claims,omitzero"`
	Run         string         `json:"run,omitempty"`
	Folders
	// CostCents is a cost reported with the call. The call is charged the higher of this cost and the tool's price in
	// `costs`.
	CostCents Amount    `json:"cost_cents,omitzero"`
	At        time.Time `json:"at,omitzero"`

	// Policy overrides the caller's policy, for `mcpfw eval` and tests. An agent cannot set it.
	Policy string `json:"-"`
	// Method is set, instead of Tool, for an MCP message that is not a tool call.
	Method string `json:"-"`
	// Inputs is the inputResponses object of a follow-up request: the client's answers to a server that asked for more
	// input. It is checked like Args.
	Inputs *jsonval.Value `json:"-"`
	// Ambiguous is set if the agent's name for the tool may mean other tools than Tool. The call must pass as each.
	Ambiguous Spelling `json:"-"`
	// Part is set for a script of code mode that has been taken apart, and for the calls in it.
	Part ScriptPart `json:"-"`
	// Drifted says that the server's live definition of the tool differs from its pin.
	Drifted bool `json:"-"`
	// Reworded says that a drifted tool differs only in descriptions or titles.
	Reworded bool `json:"-"`
	// Form is the pinned form in which the server has listed the tool to this client. It is empty if that is not known.
	Form Form `json:"-"`
	// MayRunAsSent says that the route cannot make the call run with the arguments that `coerce` converts.
	MayRunAsSent bool `json:"-"`
	// Trusted has the engine's answers on which of the call's values are trusted. A request cannot set it.
	Trusted *Trusted `json:"-"`
	// MayRunElsewhere says that an agent's own tool is not known to run in Cwd. A server's tool never is.
	MayRunElsewhere bool `json:"may_run_elsewhere,omitzero"`
}

// Folders says where a call is made. Each is empty if it is not known.
type Folders struct {
	Cwd     string `json:"cwd,omitempty"`     // the agent's working directory
	Home    string `json:"home,omitempty"`    // the user's home directory
	Project string `json:"project,omitempty"` // the folder in which the agent's session started
}

// MapFolders applies a change to each folder that is known.
func (f Folders) MapFolders(change func(string) string) Folders {
	for _, folder := range []*string{&f.Cwd, &f.Home, &f.Project} {
		if *folder != "" {
			*folder = change(*folder)
		}
	}
	return f
}

// FoldersOr fills in the folders that are not known from the others.
func (f Folders) FoldersOr(other Folders) Folders {
	return Folders{cmp.Or(f.Cwd, other.Cwd), cmp.Or(f.Home, other.Home), cmp.Or(f.Project, other.Project)}
}

// NamesServer reports whether a tool's name has a server in it, as files.read and mcp__files__read do. The name of an
// agent's own tool, such as Bash, has none.
func NamesServer(tool string) bool {
	return strings.Contains(tool, ".") || strings.Contains(tool, "__")
}

// Decision is the engine's answer.
type Decision struct {
	Verdict Verdict `json:"verdict"`
	Rule    string  `json:"rule"`
	Reason  string  `json:"reason"`
	Policy  string  `json:"policy"`
	Bundle  string  `json:"bundle"`
	// The Would field is the verdict that the call would get with shadow mode off, and WouldRule is the rule that would
	// give it. Both are empty if shadow mode makes no difference.
	Would     Verdict `json:"would,omitempty"`
	WouldRule string  `json:"would_rule,omitempty"`
	// Args contains the arguments that must run, after coercion and redaction. It is nil if they are the call's own.
	Args       *jsonval.Value `json:"args,omitzero"`
	Coerced    []string       `json:"coerced,omitempty"` // what `coerce` converted before the call was judged
	Signals    []string       `json:"signals,omitempty"`
	ApprovalID string         `json:"approval_id,omitempty"`
	// Untrusted has values whose lack of trust counted against the call. It is for reviewers, and never for the agent.
	Untrusted []Untrusted `json:"-"`
}

// When no rule in the policy's source decides a call, Decision.Rule has one of these values. Each of the two prefixes
// is followed by the name of a preset or a skill.
const (
	RuleDefault  = "default"
	RulePins     = "pins"
	RuleSchema   = "schema"
	RuleMethods  = "methods"
	RuleRedacted = "output:redacted"
	RuleScript   = "script:doubt"
	RuleHeaders  = "server:headers"
	RuleOwnFiles = "mcpfw:own-files"
	PresetPrefix = "preset:"
	SkillPrefix  = "skill:"
)

// InjectionSignal is the entry in Decision.Signals for the detector `injection`. Other detectors appear there under
// their own names.
const InjectionSignal = "prompt_injection_signal"
