package witness

import (
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// Finder builds calls for the policies of one engine. It is not safe for concurrent use.
//
// Each call is valid for the tool's pinned schema, names its policy, and has whatever caller, skill or surface a
// rule asks for. A policy in shadow mode counts as enforced.
type Finder struct {
	engine      *engine.Engine
	model       *prover.Model
	side        *prover.Side
	evaluations map[[2]string]*prover.Evaluation // by policy and tool
}

// NewFinder prepares to build calls for e's document.
func NewFinder(e *engine.Engine) *Finder {
	m := prover.New(e.Document().WithoutShadow(nil))
	return &Finder{e, m, m.Sides[0], map[[2]string]*prover.Evaluation{}}
}

func (f *Finder) evaluate(policy string, t *prover.Tool) *prover.Evaluation {
	key := [2]string{policy, t.Name}
	if f.evaluations[key] == nil {
		f.evaluations[key] = f.side.Evaluate(t, policy)
	}
	return f.evaluations[key]
}

// find returns a well-formed call that satisfies the query, needs no history, and for which the accept function returns
// true.
func (f *Finder) find(policy string, q prover.Query, accept func(lang.Call) bool) (call lang.Call, ok bool) {
	q.Goal = f.model.And(q.Goal, f.model.WellFormed(q.Tool))
	answer := f.model.FindWitness(q, func(c *prover.Candidate) bool {
		call, call.Policy = c.Call, policy
		return !c.NeedsHistory() && accept(call)
	})
	if answer != sat.Found {
		return lang.Call{}, false
	}
	return call, true
}

// AllowedCall returns a call of the tool that the policy lets through with no approval and no history.
func (f *Finder) AllowedCall(policy, tool string) (lang.Call, bool) {
	return f.AllowedCallWith(policy, tool, nil)
}

// AllowedCallWith is like [Finder.AllowedCall], but the call must have a value at the given path.
func (f *Finder) AllowedCallWith(policy, tool string, at Path) (lang.Call, bool) {
	t, named := f.model.Tool(tool)
	q := prover.Query{Tool: t, Goal: f.model.And(named, f.evaluate(policy, t).HoldOrDeny.Not()), Wanted: at}
	return f.find(policy, q, func(call lang.Call) bool {
		return at.Get(call.Args) != nil && replay.New(f.engine).Step(lang.Step{Call: &call}).Passed
	})
}

// StopsTool reports whether the policy provably holds or denies every well-formed call of the tool on the surfaces
// `mcp` and `response`, after any history.
func (f *Finder) StopsTool(policy, tool string) bool {
	t, named := f.model.Tool(tool)
	called := f.model.Or(f.model.On(lang.SurfaceMCP), f.model.On(lang.SurfaceResponse))
	goal := f.model.And(named, called, f.model.WellFormed(t), f.evaluate(policy, t).HoldOrDeny.Not())
	acceptAny := func(*prover.Candidate) bool { return true }
	return f.model.Solve(prover.Query{Tool: t, Goal: goal}, acceptAny) == sat.Unsatisfiable
}

// StopsAll reports whether the policy provably lets nothing through without approval: no tool call, no egress
// connection, and no custom method of a server.
func (f *Finder) StopsAll(policy string) bool {
	m := f.model
	for _, glob := range f.side.Doc.Policies[policy].Methods {
		method := regular.GlobSamples(glob)[0]
		_, known := f.engine.Method(lang.Call{Policy: policy, Method: method})
		if known && !lang.IsProtocolMethod(method) {
			return false
		}
	}
	for _, t := range append(m.PinnedMatching(f.side.Doc.Policies[policy].UnblockedTools()), m.Unpinned()) {
		passes := m.And(m.On(lang.SurfaceInbound).Not(), m.WellFormed(t), f.evaluate(policy, t).HoldOrDeny.Not())
		if !m.Impossible(t, passes) {
			return false
		}
	}
	return true
}

// MatchingCall returns a call of the tool that meets the conditions, read as those of a rule that allows calls. The
// policy may still deny the call.
func (f *Finder) MatchingCall(policy, tool string, c lang.Conditions) (lang.Call, bool) {
	t, named := f.model.Tool(tool)
	q := prover.Query{Tool: t, Goal: f.model.And(named, f.side.Conditions(t, &c, true))}
	return f.find(policy, q, func(lang.Call) bool { return true })
}
