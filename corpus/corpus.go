// Package corpus tests a policy: with its own cases, with those cases spelled
// in other ways, and with hostile values aimed at its pinned tools.
//
// Start with [Test]. The values are the files in data/. They are only ever
// judged by the engine: nothing here runs a command, opens a path or dials an address.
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
	// Run, if set, picks tests and corpus values by name. A test's evasions go with it.
	Run      *regexp.Regexp
	NoCorpus bool
	// Set is the corpus to aim; the built-in one unless set.
	Set *Set
}

// Test runs the tests, their evasions and the corpus against the real verdicts of doc, shadow or not.
func Test(doc *lang.Document, digest string, options Options) (*Report, error) {
	r, err := newRunner(doc, digest, options)
	if err != nil {
		return nil, err
	}
	report := new(Report)
	decided := map[RuleID]bool{}
	for _, test := range options.Tests {
		if !r.picks(test.Name) {
			continue
		}
		res, turns := r.runCase(test)
		report.Results = append(report.Results, res)
		if res.OK {
			report.Results = append(report.Results, r.evasions(test, turns)...)
		}
		for _, t := range turns {
			decided[RuleID{t.got.Policy, t.got.Rule}] = true
		}
	}
	if !options.NoCorpus {
		if err := r.attack(report); err != nil {
			return nil, err
		}
	}
	// What a partial run does not reach is not thereby untested or unused.
	if options.Run == nil {
		report.Untested = untested(doc, decided)
		if !options.NoCorpus {
			report.UnusedAccept = r.accept.unused(r.Set)
		}
	}
	report.count()
	return report, nil
}

type runner struct {
	Options
	doc     *lang.Document
	engine  *engine.Engine
	presets *engine.Engine // see presetsOnly
	accept  acceptance
	rules   map[RuleID]lang.Rule
	schemas map[string]func() (*toolschema.Schema, error)
}

func newRunner(doc *lang.Document, digest string, options Options) (r *runner, err error) {
	r = &runner{Options: options, doc: doc, accept: newAcceptance(options.Accept), schemas: map[string]func() (*toolschema.Schema, error){}}
	if r.engine, err = engine.New(doc, digest, engine.Options{Enforce: true}); err != nil {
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
				r.schemas[serverName+"."+name] = sync.OnceValues(func() (*toolschema.Schema, error) { return toolschema.Compile(schema) })
			}
		}
	}
	if r.Set == nil && !r.NoCorpus {
		r.Set, err = builtin()
	}
	return r, err
}

func (r *runner) picks(name string) bool { return r.Run == nil || r.Run.MatchString(name) }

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
