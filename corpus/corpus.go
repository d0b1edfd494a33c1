// Package corpus tests a policy in three ways. It runs the policy's own test cases. It runs evasions:
// the same cases with a value spelled another way. And it aims the attack corpus at the pinned tools.
//
// Start with [Test]. The corpus consists of the payloads in data/: attacks, and benign values that only look like
// attacks. A target is a tool that payloads are tried on. For each target, search.go finds calls that the policy
// allows, argument.go finds the arguments of those calls that can take a payload, and attack.go puts each payload in
// and asks the engine for a verdict.
//
// A permission is a rule that lets calls through. A poisoned result is a tool result that contains an attack.
//
// Payloads are only ever given to the engine. Nothing here runs a command, opens a path or dials an address.
package corpus

import (
	"cmp"
	"regexp"
	"slices"
	"sync"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// Options says what to run.
type Options struct {
	Tests  []lang.Test
	Accept []lang.Accept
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
	for _, test := range options.Tests {
		if !r.includes(test.Name) {
			continue
		}
		res, calls := r.runCase(test)
		report.Results = append(report.Results, res)
		if res.OK {
			report.Results = append(report.Results, r.evasions(test, calls)...)
		}
		for _, t := range calls {
			decided[RuleID{t.got.Policy, t.got.Rule}] = true
		}
	}
	if !options.NoCorpus {
		if err := r.runCorpus(report); err != nil {
			return nil, err
		}
	}
	// A partial run cannot tell which rules are untested or which `accept` entries are unused.
	if options.Run == nil {
		report.Untested = untested(doc, decided)
		if !options.NoCorpus {
			report.UnusedAccept = r.accept.unused(r.Set)
		}
	}
	report.count()
	return report, nil
}

// A runner is the state of one call of [Test].
type runner struct {
	Options
	doc     *lang.Document
	engine  *engine.Engine
	presets *engine.Engine // has only the document's presets; see presetsOnly
	accept  acceptList
	rules   map[RuleID]lang.Rule
	schemas map[string]func() (*toolschema.Schema, error)
}

func newRunner(doc *lang.Document, digest string, options Options) (r *runner, err error) {
	r = &runner{
		Options: options,
		doc:     doc,
		accept:  newAcceptList(options.Accept),
		schemas: map[string]func() (*toolschema.Schema, error){},
	}
	r.engine, err = engine.New(doc, digest, engine.Options{Enforce: true})
	if err != nil {
		return nil, err
	}
	r.rules = map[RuleID]lang.Rule{}
	for name, policy := range doc.Policies {
		for _, rule := range slices.Concat(policy.Rules, policy.Guards) {
			r.rules[RuleID{name, rule.ID}] = rule
		}
	}
	for serverName, server := range doc.Servers {
		for name, tool := range server.Tools {
			if schema := tool.InputSchema(); schema != nil {
				r.schemas[serverName+"."+name] = sync.OnceValues(func() (*toolschema.Schema, error) {
					return toolschema.Compile(schema)
				})
			}
		}
	}
	if r.Set == nil && !r.NoCorpus {
		r.Set, err = builtin()
	}
	return r, err
}

// includes reports whether Options.Run selects the name.
func (r *runner) includes(name string) bool { return r.Run == nil || r.Run.MatchString(name) }

var noArgs = jsonval.NewObject()

// validate checks a call's arguments against its tool's pinned schema, if it has one.
func (r *runner) validate(call lang.Call) error {
	compile, pinned := r.schemas[call.Tool]
	if !pinned || call.Surface == lang.SurfaceEgress || call.Surface == lang.SurfaceInbound {
		return nil
	}
	schema, err := compile()
	if err != nil {
		return err
	}
	return schema.Validate(cmp.Or(call.Args, noArgs))
}
