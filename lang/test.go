package lang

import "github.com/mcpfw/mcpfw/lang/jsonval"

// Test is a case of a *_test file. One written with a lone `call` has one step.
type Test struct {
	Name  string
	Steps []Step // each call carries the test's `policy`
	Place Place
}

// Step is a wait, a call, or a wait and then a call.
type Step struct {
	Wait    Duration
	Call    *Call
	Result  *jsonval.Value // what the tool answers, if the call is let through
	Repeat  int            // 0 counts as 1
	Approve bool           // a person approves the call if it is held
	Expect  Expect
	Place   Place
}

// Expect is what a step must give. An empty field is not checked.
type Expect struct {
	Verdict Verdict
	Rule    string
	Output  OutputOutcome
	Args    *jsonval.Value // after redaction
	Signals []string       // among the decision's or the output's
}

// Accept names corpus attacks that may get through.
type Accept struct {
	Attack []string // families, or globs of attack names
	Tool   []string // globs; with none, every tool
	Policy []string // with none, every policy
	Reason string
	Place  Place
}
