package corpus

import (
	"github.com/mcpfw/mcpfw/internal/callfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Kind says where a result's calls came from.
type Kind string

// The kinds of result.
const (
	Case    Kind = "case"    // one of the policy's own tests
	Evasion Kind = "evasion" // such a test, spelled another way
	Attack  Kind = "attack"
	Benign  Kind = "benign" // an ordinary value that looks like an attack
)

// Result is the outcome of one test case, one evasion, or one payload aimed at one tool.
type Result struct {
	Name  string `json:"name"`
	Kind  Kind   `json:"kind"`
	OK    bool   `json:"ok"`
	Calls Calls  `json:"calls"`
	// Decision is the decision on the last call, and Output the outcome of inspecting that call's result.
	Decision lang.Decision      `json:"decision"`
	Output   lang.OutputOutcome `json:"output,omitempty"`
	// notJSON says that `output.hide` blocked that result, because it is not JSON.
	notJSON bool
	// Confirmable says that the last call is held, and that the person at the client can release it.
	Confirmable bool `json:"confirmable,omitzero"`
	// Problem says why a case or an evasion failed.
	Problem string `json:"problem,omitempty"`

	Family Family `json:"family,omitempty"`
	Tool   string `json:"tool,omitempty"`
	// Through lists the arguments in which an attack got through.
	Through []string `json:"through,omitempty"`
	// Policies lists the policies that a payload's result applies to. Policies that treat a tool the same way share one
	// result.
	Policies []string `json:"policies,omitempty"`
	// StoppedBy is set for an attack that got through. It names what would stop the attack at level tight: `preset:NAME`
	// or `output`. It is empty if nothing built in would.
	StoppedBy string `json:"stopped_by,omitempty"`
	// StandsFor is the plain form of the attack, if the corpus gives one. The policy stops that form.
	StandsFor string `json:"stands_for,omitempty"`
	// Dialect is that of an attack of SQL, if it is known.
	Dialect lang.SQLDialect `json:"-"`
	// For a failed evasion, Evaded is the rule that stops the original test, and ArgKind is
	// the kind of the respelled value.
	Evaded  string       `json:"evaded,omitempty"`
	ArgKind lang.ArgKind `json:"-"`
	// Accepted is the reason given by the `accept` entry that made a failure pass.
	Accepted string `json:"accepted,omitempty"`

	// Test and Place identify the test that a case or an evasion comes from.
	Test  string     `json:"-"`
	Place lang.Place `json:"-"`

	via  via
	open []OpenDestination
}

func (res *Result) lastCall() *lang.Call { return res.Calls[len(res.Calls)-1].Call }

// StoppedByOutput is the StoppedBy of an attack that output settings would stop.
const StoppedByOutput = "output"

// Calls is a list of steps with one call each. In JSON, each step has the format of a line for `mcpfw eval --calls`.
type Calls []lang.Step

// MarshalJSON implements json.Marshaler.
func (c Calls) MarshalJSON() ([]byte, error) {
	lines := make([]*jsonval.Value, len(c))
	for i, step := range c {
		lines[i] = callfile.EncodeStep(step)
	}
	return jsonval.NewArray(lines...).Bytes(), nil
}

// RuleID names a rule or a guard.
type RuleID struct {
	Policy string `json:"policy"`
	Rule   string `json:"rule"`
}

// UnusedAccept is an attack glob of an `accept` entry that matched no failure.
type UnusedAccept struct {
	Attack string `json:"attack"`
	// Known is false if the glob matches no family and no attack in the corpus.
	Known bool       `json:"known"`
	Place lang.Place `json:"place"`
}

// ExpiredAccept is an `accept` entry that matches a failure, but no longer excuses it.
type ExpiredAccept struct {
	Attack  []string   `json:"attack"`
	Expires lang.Date  `json:"expires"`
	Place   lang.Place `json:"place"`
}

// Limit notes a tool or an argument that the corpus could not fully attack, or that presets miss.
type Limit struct {
	Kind   LimitKind `json:"kind"`
	Policy string    `json:"policy"`
	Tool   string    `json:"tool"`
	Arg    string    `json:"arg,omitempty"`
}

// LimitKind is a kind of [Limit].
type LimitKind string

// The kinds of limit.
const (
	// NoCall means that the policy may allow some call of the tool, but the search found none.
	NoCall LimitKind = "no-call"
	// NoAttack means that the policy may let calls through, but no attack could be tried on it. Tool is empty.
	NoAttack LimitKind = "no-attack"
	// GuessedArgs means that a rule names the tool but no server pins it, so its arguments were guessed.
	GuessedArgs LimitKind = "guessed-args"
	// ManyRules means that so many rules allow calls of the tool that the search did not try them all.
	ManyRules LimitKind = "many-rules"
	// UnknownDestinations means that a typical tool would take the attacker's destination. Nothing says that it exists.
	UnknownDestinations LimitKind = "unknown-destinations"
	// UndeclaredDestination means that a tool declares no arguments, and would take the attacker's destination in one
	// that such tools often have.
	UndeclaredDestination LimitKind = "undeclared-destination"
	// ShadowDestination means that an argument is closed only by what is in shadow mode, and so is open for now.
	ShadowDestination LimitKind = "shadow-destination"
	// UnnamedURL means that an argument lets an internal address through. The schema says that the argument takes a URL,
	// but presets recognise a URL argument by its name, and this name does not suggest a URL.
	UnnamedURL LimitKind = "unnamed-url"
)
