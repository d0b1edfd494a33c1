package lang

import "github.com/mcpfw/mcpfw/lang/jsonval"

// Verdict is a rule's decision on a call.
type Verdict string

// The verdicts. CapCost appears only in rules. A decision reports it as Deny.
const (
	Allow           Verdict = "allow"
	Audit           Verdict = "audit"
	Sanitize        Verdict = "sanitize"
	PendingApproval Verdict = "pending_approval"
	Deny            Verdict = "deny"
	CapCost         Verdict = "cap_cost"
)

// Strictness orders verdicts, from 0 for Allow. An unknown one is as strict as Deny.
func (v Verdict) Strictness() int {
	switch v {
	case Allow:
		return 0
	case Audit:
		return 1
	case Sanitize:
		return 2
	case PendingApproval:
		return 3
	default:
		return 4
	}
}

// Passes reports whether a call with this verdict goes ahead without approval.
func (v Verdict) Passes() bool { return v.Strictness() <= Sanitize.Strictness() }

// Rule is a rule or a guard.
type Rule struct {
	// ID is unique in its policy, except that all guards of a preset share `preset:NAME`.
	ID string `json:"id"`
	Conditions
	Sequence *Sequence `json:"sequence,omitzero"`
	Rate     *Rate     `json:"rate,omitzero"`

	Verdict     Verdict  `json:"verdict"`
	Reason      string   `json:"reason,omitempty"`
	Redact      []string `json:"redact,omitempty"`
	RedactRegex []string `json:"redact_regex,omitempty"`
	Cap         *Cap     `json:"cap,omitzero"` // set only if Verdict is CapCost
	Requirement
	Shadow bool `json:"shadow,omitzero"`

	// The From field names the base policy that an inherited rule was written in.
	From string `json:"from,omitempty"`
	// EnforcedByBase is set if the guard comes from a base that is not in shadow mode. The guard is then enforced even if
	// the policy that inherits it is in shadow mode.
	EnforcedByBase bool              `json:"firm,omitzero"`
	NoLint         map[string]string `json:"nolint,omitempty"`
}

// Conditions test a single call, without regard to earlier calls. Every condition that is set must match.
type Conditions struct {
	Tool       []string `json:"tool,omitempty"`
	ExceptTool []string `json:"except_tool,omitempty"`
	ReadOnly   *bool    `json:"read_only,omitzero"`
	// DisputedTools lists tools that satisfy the ReadOnly condition whether it asks for true or false. A tool is disputed
	// if an included directory's lock file and the lock file in use give it different readOnlyHints, or if it is read-only
	// only by an agent that the included directory does not declare. The field is set in the guards of included policies,
	// so that the including directory cannot escape a guard by pinning another hint or declaring an agent.
	DisputedTools []string  `json:"disputed_tools,omitempty"`
	Surface       []Surface `json:"surface,omitempty"`
	Skill         []string  `json:"skill,omitempty"`
	Caller        []string  `json:"caller,omitempty"`
	Args          []Clause  `json:"args,omitempty"`
	Egress        *Egress   `json:"egress,omitzero"`
	// OnlyArgs names the arguments that a call may have. If it is empty but not nil, the call may have none.
	OnlyArgs []string `json:"only_args,omitzero"`

	ExceptCaller  []string `json:"except_caller,omitempty"`
	Subject       []string `json:"subject,omitempty"`
	ExceptSubject []string `json:"except_subject,omitempty"`
	Claims        Claims   `json:"claims,omitempty"`
	ExceptClaims  Claims   `json:"except_claims,omitempty"`

	During  *During `json:"during,omitzero"`
	Expires Date    `json:"expires,omitempty"` // the last day, in UTC, on which the conditions can match
}

// Clause tests the values that Arg or Kind selects.
type Clause struct {
	Arg  []string `json:"arg,omitempty"`
	Kind ArgKind  `json:"kind,omitempty"`
	Op   Op       `json:"op"`
	// Values are the operands. An argument passes if it matches any of them. They are scalars for OpEq and OpIn, one
	// number for the comparisons and OpLongerThan, one boolean for OpExists and OpTrusted, none for OpSQL, and strings for
	// the rest.
	Values     []*jsonval.Value `json:"values"`
	SQL        *SQL             `json:"sql,omitzero"`        // set only for OpSQL
	OrTrusted  bool             `json:"or_trusted,omitzero"` // a trusted value passes, whatever the operator says
	Not        bool             `json:"not,omitzero"`
	Optional   bool             `json:"optional,omitzero"`
	IgnoreCase bool             `json:"ignore_case,omitzero"`
	Ancestors  bool             `json:"ancestors,omitzero"`
	Match      Quantifier       `json:"match,omitempty"`
	// Redirects and Sets have globs of the files that a line may redirect to, and of the variables that it may set.
	Redirects []string `json:"redirects,omitempty"`
	Sets      []string `json:"sets,omitempty"`
	// Writes limits OpTouches to the files that a line may write.
	Writes bool `json:"writes,omitzero"`
	// KnownWrites, beside Writes, leaves only the files that a line is known to write.
	KnownWrites bool `json:"known_writes,omitzero"`
	// Removes limits OpTouches to the files and folders that a line may remove, move or replace whole.
	Removes bool `json:"removes,omitzero"`
	// BestEffort says that a line that cannot be read matches only by what it shows.
	BestEffort bool `json:"best_effort,omitzero"`
	// Except has patterns of paths or commands that do not match the clause.
	Except []string `json:"except,omitempty"`
	// Expands says that not all operands are literal: one has a placeholder, such as {{project}}, or names a built-in
	// set. Without it, as in every bundle of format 1, such text means itself.
	Expands bool `json:"expands,omitzero"`
}

// Texts returns the operands as text.
func (c Clause) Texts() []string {
	texts := make([]string, len(c.Values))
	for i, v := range c.Values {
		texts[i] = v.Literal()
	}
	return texts
}

// ArgKind is the kind of value that an argument's name implies.
type ArgKind string

// The kinds.
const (
	KindPath    ArgKind = "path"
	KindURL     ArgKind = "url"
	KindCommand ArgKind = "command"
)

// Op is a clause's operator.
type Op string

// The operators.
const (
	OpEq          Op = "eq"
	OpIn          Op = "in"
	OpContains    Op = "contains"
	OpGlob        Op = "glob"
	OpRegex       Op = "regex"
	OpGt          Op = "gt"
	OpGte         Op = "gte"
	OpLt          Op = "lt"
	OpLte         Op = "lte"
	OpExists      Op = "exists"
	OpLongerThan  Op = "longer_than"
	OpPathGlob    Op = "path_glob"
	OpCIDR        Op = "cidr"
	OpEmailDomain Op = "email_domain"
	OpRuns        Op = "runs"
	OpTouches     Op = "touches"
	OpDetect      Op = "detect"
	OpSQL         Op = "sql"
	OpTrusted     Op = "trusted"
)

// ReadOnlyCommands is the operand of OpRuns that stands for the built-in set of commands that only read.
const ReadOnlyCommands = "@read-only"

// LoopbackCommands is the operand of OpRuns that stands for the built-in set of requests that stay on the machine.
const LoopbackCommands = "@loopback"

// Quantifier says how many of a clause's values must pass.
type Quantifier string

// The quantifiers. By default, a permission needs All and a restriction needs Any.
const (
	Any Quantifier = "any"
	All Quantifier = "all"
)

// Egress matches a call to a destination that is in To and not in Except. Both lists contain hosts and names of egress
// lists.
type Egress struct {
	To        []string `json:"to"` // "*" if only Except was written
	Except    []string `json:"except,omitempty"`
	Arg       []string `json:"arg,omitempty"`
	Optional  bool     `json:"optional,omitzero"`
	Links     bool     `json:"links,omitzero"`      // the destinations are the links inside each text
	OrTrusted bool     `json:"or_trusted,omitzero"` // a trusted destination is permitted too
}

// Scope says whose calls are counted. The compiler always sets it.
type Scope string

// The scopes.
const (
	PerCaller  Scope = "caller"
	PerSubject Scope = "subject" // whichever caller they use; a call with no subject counts for its caller
	PerPolicy  Scope = "policy"
	PerRun     Scope = "run"
)

// Sequence matches a call if earlier calls matched the steps in After, in order and within the time window.
type Sequence struct {
	After  []SequenceStep `json:"after"`
	Within Duration       `json:"within"`
	Per    Scope          `json:"per"`
}

// SequenceStep matches Count earlier calls. Count is at least 1.
type SequenceStep struct {
	Conditions
	Count   int  `json:"count"`
	Flagged bool `json:"flagged,omitzero"` // from `output: flagged`: only calls with injection in their result count
}

// Rate matches a call that would take the number of calls in the time window above Max. Sum and By are optional
// argument paths. With Sum, the limit is on the total of that argument instead. With By, each value of that argument is
// counted separately.
type Rate struct {
	Max    Amount   `json:"max"`
	Within Duration `json:"within"`
	Per    Scope    `json:"per"`
	Sum    string   `json:"sum,omitempty"`
	By     string   `json:"by,omitempty"`
}

// Cap matches a call that would take the spend above Cents.
type Cap struct {
	Cents  Amount   `json:"cents"`
	Within Duration `json:"within"`
	Per    Scope    `json:"per"`
}
