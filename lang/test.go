package lang

import "github.com/mcpfw/mcpfw/lang/jsonval"

// Test is a case in a *_test file. A case with a single `call` has one step.
type Test struct {
	Name  string
	Steps []Step // the test's `policy` is copied into each step's Call.Policy
	Place Place
}

// Step is a wait, a call, or a wait and then a call.
type Step struct {
	Wait    Duration
	Call    *Call
	Prompt  string         // what the user has just said, in the call's run
	Result  *jsonval.Value // the tool's result, if the call is allowed
	Repeat  int            // 0 counts as 1
	Approve bool           // a person approves the call if it is held
	Expect  Expect
	Place   Place
}

// Expect is a step's expected outcome. An empty field is not checked.
type Expect struct {
	Verdict     Verdict
	Rule        string
	Output      OutputOutcome
	Requirement *Requirement   // of a held call
	Args        *jsonval.Value // after redaction
	Result      *jsonval.Value // as it is delivered
	Signals     []string       // each must be among the signals of the decision or of the output
}

// Accept lists attacks from the built-in attack corpus that are an accepted risk, so that tests pass even if a policy
// allows them.
type Accept struct {
	Attack  []string // families of attacks, such as "path", or globs of attack names
	Tool    []string // globs; empty means every tool
	Policy  []string // empty means every policy
	Reason  string
	Expires Date // the last day, in UTC, on which the attacks are accepted; empty means no end
	Place   Place
}
