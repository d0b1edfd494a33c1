// Package corpus tests a policy in three ways. It runs the policy's own test cases. It runs evasions:
// the same cases with a value spelled another way. And it aims the attack corpus at the pinned tools.
//
// Start with [Test]. The corpus consists of the payloads in data/: attacks, and benign values that only look like
// attacks. A target is a tool that payloads are tried on. survey.go lists them. For each one, search.go
// finds calls that the policy
// allows, argument.go finds the arguments of those calls that can take a payload, and attack.go puts each payload in
// and asks the engine for a verdict. destination.go does the same with the attacker's destinations.
//
// A permission is a rule that lets calls through. A poisoned result is a tool result that contains an attack.
//
// Payloads are only ever given to the engine. Nothing here runs a command, opens a path or dials an address.
package corpus

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// Options says what to run.
type Options struct {
	Tests  []lang.Test
	Accept []lang.Accept
	// Now decides which entries of Accept have expired, and nothing else. If it is zero, none has.
	Now time.Time
	// Run, if set, selects tests and payloads by name. The evasions of a selected test run too.
	Run      *regexp.Regexp
	NoCorpus bool
	// Set is the corpus. The default is the built-in one.
	Set *Set
}

// Test runs the tests, their evasions and the corpus against doc. Rules and policies in shadow mode count as enforced.
func Test(doc *lang.Document, digest string, options Options) (*Report, error) {
	r, err := newRunner(doc, digest, options)
	if err != nil {
		return nil, err
	}
	report := new(Report)
	decided := map[RuleID]bool{}
	for res := range r.runCases(decided) {
		report.addCase(res)
	}
	var targets []*target
	if !options.NoCorpus {
		r.baseline, err = tightBaseline(doc)
		if err != nil {
			return nil, fmt.Errorf("look for the presets that stop attacks: %w", err)
		}
		targets = r.runCorpus(report)
		if err := r.findOpenInShadow(report); err != nil {
			return nil, fmt.Errorf("look for destinations that shadow mode leaves open: %w", err)
		}
	}
	// A partial run cannot tell which rules are untested or which `accept` entries are unused.
	if options.Run == nil {
		report.Untested = untested(doc, decided)
		if !options.NoCorpus {
			report.UnusedAccept = r.accept.unused(r.Set)
		}
	}
	report.ExpiredAccept = r.accept.missed()
	report.Results = r.runAgain(targets)
	return report, nil
}

// runCases yields the result of each test, and then those of its evasions. It notes the rules that decide a call.
func (r *runner) runCases(decided map[RuleID]bool) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		for _, test := range r.Tests {
			if !r.includes(test.Name) {
				continue
			}
			res, calls := r.runCase(test)
			results := []Result{res}
			if res.OK {
				results = append(results, r.evasions(test, calls)...)
			}
			for _, t := range calls {
				decided[RuleID{t.got.Policy, t.got.Rule}] = true
				for _, id := range t.got.Requirements.Rules() {
					decided[RuleID{t.got.Policy, id}] = true
				}
			}
			if !yieldAll(results, yield) {
				return
			}
		}
	}
}

func (r *runner) runAgain(targets []*target) Results {
	return func(yield func(Result) bool) {
		for res := range r.runCases(map[RuleID]bool{}) {
			if !yield(res) {
				return
			}
		}
		for _, results := range r.attackAll(targets) {
			if !yieldAll(results, yield) {
				return
			}
		}
	}
}

func yieldAll(results []Result, yield func(Result) bool) bool {
	for _, res := range results {
		if !yield(res) {
			return false
		}
	}
	return true
}

// A runner evaluates tests and payloads against one document.
type runner struct {
	Options
	doc       *lang.Document
	engine    *engine.Engine
	presets   *engine.Engine // has only the document's presets; see presetsOnly
	baseline  *engine.Engine // see tightBaseline; nil if no fixes are wanted
	payloads  []payload      // those that Options.Run selects
	accept    acceptList
	builtIn   map[string]agenttools.Tool // of the declared agents
	rules     map[RuleID]*lang.Rule
	indexes   map[string]*scope.Index // by policy, for the tests
	testCalls map[string][]*lang.Call // the calls in the tests, by tool
}

func newRunner(doc *lang.Document, digest string, options Options) (r *runner, err error) {
	r = &runner{
		Options:   options,
		doc:       doc,
		builtIn:   agenttools.In(doc),
		accept:    newAcceptList(options.Accept, options.Now),
		indexes:   map[string]*scope.Index{},
		rules:     map[RuleID]*lang.Rule{},
		testCalls: map[string][]*lang.Call{},
	}
	r.engine, err = engine.New(doc, digest, engine.Options{Enforce: true})
	if err != nil {
		return nil, err
	}
	for name, policy := range doc.Policies {
		for rule := range policy.AllRules() {
			r.rules[RuleID{name, rule.ID}] = rule
		}
	}
	for _, test := range r.Tests {
		for _, step := range test.Steps {
			if step.Call != nil {
				r.testCalls[step.Call.Tool] = append(r.testCalls[step.Call.Tool], step.Call)
			}
		}
	}
	if r.NoCorpus {
		return r, nil
	}
	if r.Set == nil {
		r.Set, err = builtin()
		if err != nil {
			return nil, err
		}
	}
	r.payloads = slices.DeleteFunc(slices.Clone(r.Set.payloads), func(p payload) bool { return !r.includes(p.fullName) })
	r.presets, err = presetsOnly(r.engine)
	return r, err
}

// rule returns a rule or guard. It returns an empty one for the engine's own steps, such as `default`.
func (r *runner) rule(policy, id string) lang.Rule {
	return *cmp.Or(r.rules[RuleID{policy, id}], new(lang.Rule))
}

// includes reports whether Options.Run selects the name.
func (r *runner) includes(name string) bool { return r.Run == nil || r.Run.MatchString(name) }

var noArgs = jsonval.NewObject()

// validate checks a call's arguments against its tool's pinned schema, if it has one.
func (r *runner) validate(call lang.Call) error {
	if call.Surface == lang.SurfaceEgress || call.Surface == lang.SurfaceInbound {
		return nil
	}
	return r.engine.Validate(call.Tool, cmp.Or(call.Args, noArgs))
}
