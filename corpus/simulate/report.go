package simulate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Report is what a simulation found. Its JSON is that of `mcpfw simulate`.
type Report struct {
	Calls int `json:"calls"`
	// Compared says whether there was a before.
	Compared bool `json:"compared"`
	Changed  int  `json:"changed"`
	Wider    int  `json:"wider"`
	Narrower int  `json:"narrower"`
	Unjudged int  `json:"unjudged"`
	// Before and After count the verdicts of the calls that were judged.
	Before map[lang.Verdict]int `json:"before"`
	After  map[lang.Verdict]int `json:"after"`

	Changes   []Change   `json:"changes"`
	Decisions []Decision `json:"decisions"`
	NotJudged []Doubt    `json:"not_judged"`
}

// Outcome is what became of a call on one side.
type Outcome struct {
	Verdict lang.Verdict       `json:"verdict"`
	Rule    string             `json:"rule"`
	Would   lang.Verdict       `json:"would,omitempty"`
	Output  lang.OutputOutcome `json:"output,omitempty"`
}

// OutcomeOf returns the outcome of a decision. In shadow, it names the rule that would decide.
func OutcomeOf(d lang.Decision) Outcome {
	return Outcome{Verdict: d.Verdict, Rule: cmp.Or(d.WouldRule, d.Rule), Would: d.Would}
}

func (o Outcome) String() string {
	s := string(o.Verdict)
	if o.Would != "" {
		s += fmt.Sprintf(" (would %s)", o.Would)
	}
	if s += " by " + o.Rule; o.Output != "" {
		s += fmt.Sprintf(", output %s", o.Output)
	}
	return s
}

// Direction says whether a change lets more through. Between allow and audit, or only in shadow, it is Level.
type Direction string

// The directions.
const (
	Wider    Direction = "wider"
	Narrower Direction = "narrower"
	Level    Direction = "same"
)

var outputs = []lang.OutputOutcome{lang.Clean, lang.Flagged, lang.Redacted, lang.Blocked}

func direction(before, after Outcome) Direction {
	width := func(o Outcome) int { return max(o.Verdict.Strictness(), lang.Audit.Strictness()) }
	order := width(after) - width(before)
	if order == 0 && before.Output != "" && after.Output != "" {
		order = slices.Index(outputs, after.Output) - slices.Index(outputs, before.Output)
	}
	switch {
	case order < 0:
		return Wider
	case order > 0:
		return Narrower
	}
	return Level
}

// Change is the calls of one tool that went from one outcome to another.
type Change struct {
	Tool      string    `json:"tool"`
	Kind      string    `json:"kind,omitempty"`
	Direction Direction `json:"direction"`
	Before    Outcome   `json:"old"`
	After     Outcome   `json:"new"`
	Count     int       `json:"count"`
	Examples  []Example `json:"examples"`
}

// Example is one of the calls that were counted.
type Example struct {
	Name string         `json:"name,omitempty"`
	Call *jsonval.Value `json:"call"` // a line for `eval --calls`
}

// Decision counts the calls of one tool that have one outcome afterwards, changed or not.
type Decision struct {
	Tool string `json:"tool"`
	Outcome
	Count int `json:"count"`
}

// Doubt counts the calls of one tool that could not be judged without their arguments.
type Doubt struct {
	Tool string `json:"tool"`
	// Needs names the rules and guards that read them.
	Needs []string `json:"needs"`
	// Before is the verdict before, and AtLeast the mildest that any arguments could get afterwards, where they are known.
	Before  lang.Verdict `json:"old,omitempty"`
	AtLeast lang.Verdict `json:"at_least,omitempty"`
	Count   int          `json:"count"`
}
