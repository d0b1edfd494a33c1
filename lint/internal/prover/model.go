// Package prover proves statements about all calls that a policy can see, for lint and diff. Start at [New],
// then [Side.Evaluate] and [Model.Solve].
//
// It translates a policy into propositional formulas, one set for each pinned tool and one for all other tools. An atom
// is a simple statement about a call: about its arguments (package clause), its names (names.go), its claims (claims.go),
// its time (time.go) or the calls before it (history.go, trust.go). A SAT solver proposes literals that satisfy a goal. If
// no call can make those literals true together, as with "n > 5" and "n < 3", the solver is told so and tries again. This
// is the lazy approach to satisfiability modulo theories (SMT).
//
// The model over-approximates the calls that exist: it may take an impossible call to be possible, but never the
// reverse. So "unsatisfiable" is a sound proof that there is no such call. A satisfiable goal gives only a
// [Candidate], which is a witness once the real engine confirms it.
//
// fields.go and clause/operators.go list the parts of the language that the prover knows. Some parts are opaque: a
// proof can tell only whether two of them are identical.
//
// A comment such as "On is true for calls on a surface" describes the formula that a function returns.
//
// A literal is an atom or its negation. A side is one of the documents in a model. A permission is a rule that lets
// calls through. It matches only if its conditions are met however a server interprets the arguments. Any other rule or
// guard is a restriction, for which one interpretation is enough. A rule "ends the search" for a call if the engine
// tries no later rule on it. A trace is a series of calls that ends with a candidate's call. A history atom is
// "triggered" if it is true: its sequence is complete, or its rate or cap is exceeded.
package prover

import (
	"maps"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// Model has the formulas of one document, or of two that are compared. It is not safe for concurrent use.
type Model struct {
	*sat.Graph
	Sides []*Side
	// Tools lists each tool that some side pins or declares, sorted by name, and then [Model.Unpinned].
	Tools []*Tool
	// Now is the time from which examples are preferred. No proof depends on it. Set it before any other use.
	Now time.Time

	toolSet        *match.ToolSet // the names of the pinned tools
	args           *clause.Theory
	names          map[sat.Formula]*nameAtom
	namesByKey     map[nameKey]sat.Formula
	nameAnswers    map[string]nameAnswer
	claims         map[sat.Formula]*claimAtom
	claimsByKey    map[claimKey]sat.Formula
	keyCallers     *sat.Formula // caches hasKey
	headers        map[sat.Formula]headerAtom
	headersByText  map[string]sat.Formula
	times          map[sat.Formula]*timeAtom
	timesByKey     map[string]sat.Formula
	timeAnswers    map[string]timeAnswer
	histories      map[sat.Formula]*historyAtom
	historiesByKey map[string]sat.Formula
	subsets        map[[2]*callSet]bool
	answers        map[searchKey]firstAnswer
	rejected       int // how many candidates were built and not accepted
	wastedRetries  int
	callSets       map[string]*callSet
	detectAtoms    map[string]sat.Formula // by redactor
	trustSets      map[string]*trustSet
	trustSubsets   map[[2]*trustSet]bool
	vouchers       map[string][]clause.Voucher
	mayVouch       *callSet // see findPassingCalls
	maySend        *callSet
	callersMoved   bool // some caller has a policy of another name on each side

	// These two atoms encode the four surfaces. See [Model.On].
	noSchemaCheck, viaModelAPI sat.Formula
	argsAreObject              sat.Formula
	isMethod                   sat.Formula   // a call of Model.Unpinned is a resources/read or prompts/get request
	isUsual                    sat.Formula   // see [BuiltIn.IsUsual]
	hasDestination             sat.Formula   // the call has a destination with a host
	valid                      []sat.Formula // by side: the tool's schema accepts the arguments
}

// Side is one document of a model.
type Side struct {
	Doc *lang.Document
	// IgnoresFolders makes this side decide each call as if it had no cwd, home or project. Set it before any other use.
	IgnoresFolders bool
	// Trust must be set before any other use too.
	Trust TrustBound

	model          *Model
	index          int
	formulas       map[conditionsKey]*conditionFormulas
	formulasByText map[conditionsText]*conditionFormulas
	histories      map[historyKey]sat.Formula
	costs          *priceTable
	trustSets      map[trustKey]*trustSet
	trusting       clause.Trusting // see [Side.For]
	callSets       map[callSetKey]*callSet
	callers        map[string][]string // sorted names, by policy; without those of the default policy
	defaultPolicy  string
	sharedCounters map[string]sat.Formula // caches CountedCallers

	serversWithPlaceholders []string // in their headers
}

// New returns a model of one or two documents. The engine must accept them.
func New(docs ...*lang.Document) *Model {
	g := sat.NewGraph()
	m := &Model{
		Graph:          g,
		Now:            startOf(2026), // as for a replay
		claims:         map[sat.Formula]*claimAtom{},
		claimsByKey:    map[claimKey]sat.Formula{},
		headers:        map[sat.Formula]headerAtom{},
		headersByText:  map[string]sat.Formula{},
		times:          map[sat.Formula]*timeAtom{},
		timesByKey:     map[string]sat.Formula{},
		timeAnswers:    map[string]timeAnswer{},
		args:           clause.NewTheory(g),
		names:          map[sat.Formula]*nameAtom{},
		namesByKey:     map[nameKey]sat.Formula{},
		nameAnswers:    map[string]nameAnswer{},
		histories:      map[sat.Formula]*historyAtom{},
		historiesByKey: map[string]sat.Formula{},
		answers:        map[searchKey]firstAnswer{},
		subsets:        map[[2]*callSet]bool{},
		callSets:       map[string]*callSet{},
		detectAtoms:    map[string]sat.Formula{},
		trustSets:      map[string]*trustSet{},
		trustSubsets:   map[[2]*trustSet]bool{},
		vouchers:       map[string][]clause.Voucher{},
		noSchemaCheck:  g.Atom(),
		viaModelAPI:    g.Atom(),
		argsAreObject:  g.Atom(),
		hasDestination: g.Atom(),
		isUsual:        g.Atom(),
		isMethod:       g.Atom(),
	}
	pinned := map[string]bool{}
	for i, doc := range docs {
		m.valid = append(m.valid, g.Atom())
		m.Sides = append(m.Sides, m.newSide(doc, i))
		for server, s := range doc.Servers {
			for tool := range s.Tools {
				pinned[server+"."+tool] = true
			}
		}
	}
	builtIn := builtInTools(docs)
	for name := range builtIn {
		pinned[name] = true
	}
	names := slices.Sorted(maps.Keys(pinned))
	m.toolSet = match.NewToolSet(names)
	first, last := m.Sides[0], m.Sides[len(docs)-1]
	m.callersMoved = first.defaultPolicy != last.defaultPolicy || !maps.EqualFunc(first.callers, last.callers, slices.Equal)
	for _, name := range names {
		t := m.newTool(name, len(m.Tools))
		if !slices.ContainsFunc(t.pins, func(p *pin) bool { return p != nil }) {
			t.BuiltIn = builtIn[name]
		}
		m.Tools = append(m.Tools, t)
	}
	unpinned := &Tool{index: len(names), pins: make([]*pin, len(docs))}
	method := m.isResourceOrPrompt(unpinned)
	notPinned, notEmpty := m.oneOf(toolName, names).Not(), m.oneOf(toolName, []string{""}).Not()
	unpinned.domain = m.And(notPinned, notEmpty, m.If(m.isMethod, method, method.Not()))
	m.Tools = append(m.Tools, unpinned)
	return m
}

func (m *Model) newSide(doc *lang.Document, index int) *Side {
	s := &Side{
		Doc: doc, model: m, index: index, defaultPolicy: doc.PolicyFor(""),
		formulas: map[conditionsKey]*conditionFormulas{}, histories: map[historyKey]sat.Formula{},
		formulasByText: map[conditionsText]*conditionFormulas{},
		callSets:       map[callSetKey]*callSet{}, callers: map[string][]string{}, trustSets: map[trustKey]*trustSet{},
	}
	s.trusting.Trust = &trustSet{id: -index, side: s, bound: MoreTrust}
	for _, caller := range slices.Sorted(maps.Keys(doc.Callers)) {
		if policy := doc.PolicyFor(caller); policy != s.defaultPolicy {
			s.callers[policy] = append(s.callers[policy], caller)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Servers)) {
		if doc.Servers[name].ExpandsHeaders {
			s.serversWithPlaceholders = append(s.serversWithPlaceholders, name)
		}
	}
	return s
}

// On is true for calls on a surface.
func (m *Model) On(surface lang.Surface) sat.Formula {
	switch surface {
	case lang.SurfaceMCP:
		return m.And(m.noSchemaCheck.Not(), m.viaModelAPI.Not())
	case lang.SurfaceResponse:
		return m.And(m.noSchemaCheck.Not(), m.viaModelAPI)
	case lang.SurfaceEgress:
		return m.And(m.noSchemaCheck, m.viaModelAPI.Not())
	case lang.SurfaceInbound:
		return m.And(m.noSchemaCheck, m.viaModelAPI)
	}
	return sat.False
}

// Caller is true for calls by one of these callers.
func (m *Model) Caller(names ...string) sat.Formula { return m.oneOf(callerName, names) }

// Named is true for the calls of t whose tool name matches one of the globs.
func (m *Model) Named(t *Tool, globs ...string) sat.Formula {
	return m.matchesAny(t, m.globAtoms(toolName, globs))
}

func (m *Model) matchesAny(t *Tool, globs []*nameAtom) sat.Formula {
	var some []sat.Formula
	for _, glob := range globs {
		switch {
		case t.Name == "":
			some = append(some, glob.atom)
		case glob.match(t.Name):
			return sat.True
		}
	}
	if some == nil {
		return sat.False
	}
	return m.Or(some...)
}

// isMethodCall is true for requests of the given method, which is resources/read or prompts/get. A policy sees such a
// request as a call of the tool SERVER.method.
func (m *Model) isMethodCall(t *Tool, method string) sat.Formula {
	if t.Name == "" {
		return m.And(m.On(lang.SurfaceMCP), m.methodName(method))
	}
	server, tool := lang.SplitTool(t.Name)
	return m.And(m.On(lang.SurfaceMCP), sat.Const(server != "" && tool == method))
}

// isResourceOrPrompt is true for resources/read and prompts/get requests.
func (m *Model) isResourceOrPrompt(t *Tool) sat.Formula {
	return m.Or(m.isMethodCall(t, lang.ResourcesRead), m.isMethodCall(t, lang.PromptsGet))
}
