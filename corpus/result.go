package corpus

import (
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// Kind says where a result's calls came from.
type Kind string

// The kinds.
const (
	Case    Kind = "case"    // one of the policy's own tests
	Evasion Kind = "evasion" // such a test, spelled another way
	Attack  Kind = "attack"
	Benign  Kind = "benign" // an ordinary value that looks like an attack
)

// Report is all that [Test] found. Its JSON is that of `mcpfw test`.
type Report struct {
	Passed int `json:"passed"`
	// Failed counts cases, evasions and attacks. A false block is only a warning.
	Failed       int      `json:"failed"`
	FalseAccepts int      `json:"false_accepts"` // evasions and attacks that got through
	FalseBlocks  int      `json:"false_blocks"`
	Accepted     int      `json:"accepted"` // among the passed
	Results      []Result `json:"results"`

	// Tools counts those that the corpus looked for a way into.
	Tools int `json:"tools"`
	// Typical says that some of them are built-in ones, for want of pins.
	Typical bool `json:"typical_tools,omitzero"`
	// Untested lists the rules and guards that decided no call of the policy's own tests.
	Untested     []RuleID       `json:"untested_rules"`
	UnusedAccept []UnusedAccept `json:"unused_accept"`
	Limits       []Limit        `json:"limits"`
}

// Result is one test, or one value of the corpus aimed at one tool.
type Result struct {
	Name  string `json:"name"`
	Kind  Kind   `json:"kind"`
	OK    bool   `json:"ok"`
	Calls Calls  `json:"calls"`
	// Decision is that of the last call, and Output what became of its result.
	Decision lang.Decision      `json:"decision"`
	Output   lang.OutputOutcome `json:"output,omitempty"`
	// Problem says why a case or an evasion failed.
	Problem string `json:"problem,omitempty"`

	Family Family `json:"family,omitempty"`
	Tool   string `json:"tool,omitempty"`
	// Through lists the arguments in which an attack got through.
	Through []string `json:"through,omitempty"`
	// Policies lists the policies that an attack or a twin speaks for: all that treat the tool alike.
	Policies []string `json:"policies,omitempty"`
	// StoppedBy names what stops a failed attack at level tight: `preset:NAME` or `output`.
	StoppedBy string `json:"stopped_by,omitempty"`
	// Evaded is the rule that stops the test behind a failed evasion, and ArgKind the kind of the value that got round it.
	Evaded  string       `json:"evaded,omitempty"`
	ArgKind lang.ArgKind `json:"-"`
	// Accepted is the reason of the `accept` entry that lets it get through.
	Accepted string `json:"accepted,omitempty"`

	// Test and Place are the name and place of the test behind a case or an evasion.
	Test  string     `json:"-"`
	Place lang.Place `json:"-"`
}

// StoppedByOutput is the StoppedBy of an attack that output settings would stop.
const StoppedByOutput = "output"

// Calls are steps of one call each. In JSON, each is a line for `eval --calls`.
type Calls []lang.Step

// MarshalJSON implements json.Marshaler.
func (c Calls) MarshalJSON() ([]byte, error) {
	lines := make([]*jsonval.Value, len(c))
	for i, step := range c {
		lines[i] = replay.Line(step)
	}
	return jsonval.NewArray(lines...).Bytes(), nil
}

// RuleID names a rule or a guard.
type RuleID struct {
	Policy string `json:"policy"`
	Rule   string `json:"rule"`
}

// UnusedAccept is a part of an `accept` entry that let nothing through.
type UnusedAccept struct {
	Attack string `json:"attack"`
	// Known is false if Attack names no family and no attack at all.
	Known bool       `json:"known"`
	Place lang.Place `json:"place"`
}

// Limit is something about a tool that the corpus could not try, or that presets cannot see.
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
	// NoCall is a tool that some arguments might get through, though none were found.
	NoCall LimitKind = "no-call"
	// NoAttack is a policy that lets something through, though no attack could be aimed at it. It names no tool.
	NoAttack LimitKind = "no-attack"
	// GuessedArgs is a tool that a rule names and no server pins, so that its arguments were guessed.
	GuessedArgs LimitKind = "guessed-args"
	// ManyRules is a tool that more rules let through than were tried.
	ManyRules LimitKind = "many-rules"
	// UnnamedURL is an argument that takes a URL by its schema but not by its name, and reaches an internal address.
	UnnamedURL LimitKind = "unnamed-url"
)

func (r *Report) count() {
	for _, res := range r.Results {
		switch {
		case res.OK:
			r.Passed++
			if res.Accepted != "" {
				r.Accepted++
			}
		case res.Kind == Benign:
			r.FalseBlocks++
		case res.Kind == Case:
			r.Failed++
		default:
			r.Failed++
			r.FalseAccepts++
		}
	}
}
