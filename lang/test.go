package lang

import "github.com/mcpfw/mcpfw/lang/jsonval"

// Test is a case in a *_test file. A case with a single `call` has one step.
type Test struct {
	Name  string
	Steps []Step // each call carries the test's `policy`
	Place Place
}

// Step is a wait, a call, or a wait and then a call.
type Step struct {
	Wait    Duration
	Call    *Call
	Result  *jsonval.Value // the tool's result, if the call is allowed
	Repeat  int            // 0 counts as 1
	Approve bool           // a person approves the call if it is held
	Expect  Expect
	Place   Place
}

// Expect is a step's expected outcome. An empty field is not checked.
type Expect struct {
	Verdict Verdict
	Rule    string
	Output  OutputOutcome
	Args    *jsonval.Value // after redaction
	Signals []string       // among the decision's or the output's
}

// Accept lists attacks from the built-in attack corpus that are an accepted risk, so that tests pass even if a policy
// allows them.
type Accept struct {
	Attack []string // families, or globs of attack names
	Tool   []string // globs; with none, every tool
	Policy []string // with none, every policy
	Reason string
	Place  Place
}
