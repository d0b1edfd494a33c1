package witness

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// Finder builds calls for the policies of one engine. It is not for several goroutines.
//
// Its calls are valid for the tool's pinned schema, name their policy, and have
// whatever caller, skill or surface a rule asks for. A policy in shadow counts as enforced.
type Finder struct {
	engine *engine.Engine
	model  *prover.Model
	side   *prover.Side
	judged map[[2]string]*prover.Judgement
}

// NewFinder prepares to build calls for e's document.
func NewFinder(e *engine.Engine) *Finder {
	m := prover.New(e.Document().Enforced(nil))
	return &Finder{e, m, m.Sides[0], map[[2]string]*prover.Judgement{}}
}

func (f *Finder) judge(policy string, t *prover.Tool) *prover.Judgement {
	key := [2]string{policy, t.Name}
	if f.judged[key] == nil {
		f.judged[key] = f.side.Judge(t, policy)
	}
	return f.judged[key]
}

// find returns a call for the question that needs no history and that accept takes.
func (f *Finder) find(policy string, q prover.Question, accept func(lang.Call) bool) (call lang.Call, ok bool) {
	q.Goal = f.model.And(q.Goal, f.model.Plausible(q.Tool))
	answer := f.model.Example(q, func(c *prover.Case) bool {
		call, call.Policy = c.Call, policy
		return !c.NeedsHistory() && accept(call)
	})
	if answer != sat.Found {
		return lang.Call{}, false
	}
	return call, true
}

// Through returns a call of a tool that the policy lets pass, with no person and no history.
func (f *Finder) Through(policy, tool string) (lang.Call, bool) {
	return f.ThroughWith(policy, tool, nil)
}

// ThroughWith is [Finder.Through] for a call that has some value at a place.
func (f *Finder) ThroughWith(policy, tool string, at Path) (lang.Call, bool) {
	t, named := f.model.Tool(tool)
	q := prover.Question{Tool: t, Goal: f.model.And(named, f.judge(policy, t).Hold.Not()), Wanted: at}
	return f.find(policy, q, func(call lang.Call) bool {
		return at.Get(call.Args) != nil && replay.New(f.engine).Step(lang.Step{Call: &call}).Passed
	})
}

// Closed reports whether it is proved that the policy lets no call of a tool pass without a person, whatever the history.
func (f *Finder) Closed(policy, tool string) bool {
	t, named := f.model.Tool(tool)
	called := f.model.Or(f.model.On(lang.SurfaceMCP), f.model.On(lang.SurfaceResponse))
	goal := f.model.And(named, called, f.model.Plausible(t), f.judge(policy, t).Hold.Not())
	return f.model.Solve(prover.Question{Tool: t, Goal: goal}, func(*prover.Case) bool { return true }) == sat.None
}

// AllClosed reports whether it is proved that the policy lets nothing pass without a person:
// no call of any tool, no connection, and no method of a server's own.
func (f *Finder) AllClosed(policy string) bool {
	m := f.model
	return !slices.ContainsFunc(f.side.Doc.Policies[policy].Methods, func(glob string) bool {
		method := regular.GlobSamples(glob)[0]
		_, known := f.engine.Method(lang.Call{Policy: policy, Method: method})
		return known && !lang.IsProtocolMethod(method)
	}) && !slices.ContainsFunc(m.Tools, func(t *prover.Tool) bool {
		return !m.Impossible(t, m.And(m.On(lang.SurfaceInbound).Not(), m.Plausible(t), f.judge(policy, t).Hold.Not()))
	})
}

// Matching returns a call of a tool that meets c, read as a permission. It is not judged.
func (f *Finder) Matching(policy, tool string, c lang.Conditions) (lang.Call, bool) {
	t, named := f.model.Tool(tool)
	q := prover.Question{Tool: t, Goal: f.model.And(named, f.side.Conditions(t, &c, true))}
	return f.find(policy, q, func(lang.Call) bool { return true })
}
