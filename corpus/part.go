package corpus

import (
	"iter"
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lang/match"
)

// A part has at most this many policies, rules and tools. A policy with more rules gets a part to itself.
const partPolicies, partRules, partTools = 32, 1000, 32

// Part is the corpus as it is aimed at a few policies and tools of some documents.
type Part struct {
	// Documents has each document, cut down to what the part's calls are decided by.
	Documents []*lang.Document
	Tools     []string

	surveys []*survey
}

// Split aims a corpus, or the built-in one if set is nil, at each document. It works a part at a time, and on one
// processor, so that its memory does not grow with the number of policies or tools. Only the latest part may be used.
func Split(docs []*lang.Document, set *Set) iter.Seq2[*Part, error] {
	return func(yield func(*Part, error) bool) {
		var wholes []*whole
		for _, doc := range docs {
			r := &runner{doc: doc, builtIn: agenttools.In(doc)}
			wholes = append(wholes, r.newWhole())
		}
		tools := toolNames(wholes)
		index := match.NewToolSet(tools)
		for policies := range policyBatches(wholes) {
			var globs []string
			for _, w := range wholes {
				for _, policy := range policies {
					if w.agents[policy] != nil {
						globs = append(globs, unblockedTools(w.policies[policy])...)
					}
				}
			}
			for indexes := range slices.Chunk(index.Matching(globs...), partTools) {
				part := new(Part)
				for _, i := range indexes {
					part.Tools = append(part.Tools, tools[i])
				}
				err := part.prepare(docs, wholes, policies, set)
				if !yield(part, err) || err != nil {
					return
				}
			}
		}
	}
}

// Results yields the results for one of the part's tools, in each document in turn. Ask for the tools in their order.
func (p *Part) Results(name string) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		for _, s := range p.surveys {
			for _, t := range s.targetsOf(name) {
				for res := range s.attack(t) {
					if !yield(res) {
						return
					}
				}
			}
		}
	}
}

// toolNames lists the tools of all documents, read-only ones first.
func toolNames(wholes []*whole) (names []string) {
	var tools []tool
	for _, w := range wholes {
		tools = append(tools, w.tools...)
	}
	slices.SortFunc(tools, compareTools)
	seen := map[string]bool{}
	for _, t := range tools {
		if !seen[t.name] {
			names, seen[t.name] = append(names, t.name), true
		}
	}
	return names
}

func policyBatches(wholes []*whole) iter.Seq[[]string] {
	sizes := map[string]int{}
	for _, w := range wholes {
		for name := range w.agents {
			p := w.policies[name]
			sizes[name] = max(sizes[name], len(p.Rules)+len(p.Guards))
		}
	}
	return func(yield func([]string) bool) {
		for names := slices.Sorted(maps.Keys(sizes)); len(names) > 0; {
			n, rules := 1, sizes[names[0]]
			for ; n < min(len(names), partPolicies) && rules+sizes[names[n]] <= partRules; n++ {
				rules += sizes[names[n]]
			}
			if !yield(names[:n]) {
				return
			}
			names = names[n:]
		}
	}
}

func (p *Part) prepare(docs []*lang.Document, wholes []*whole, policies []string, set *Set) error {
	// Each document must decide the calls that are built for the others too.
	tools, callers := slices.Clone(p.Tools), []string{""}
	for _, w := range wholes {
		for _, policy := range policies {
			tools, callers = append(tools, w.sources[policy].call.Tool), append(callers, w.agents[policy]...)
			for _, t := range slices.Concat(w.helperGroups(policy)...) {
				tools = append(tools, t.name)
			}
		}
	}
	for i, w := range wholes {
		doc := narrowed(docs[i], policies, callers, tools)
		r, err := newRunner(doc, "", Options{Set: set})
		if err != nil {
			return err
		}
		s := r.newSurvey(new(Report), w)
		for _, t := range w.tools {
			if slices.Contains(p.Tools, t.name) {
				s.partTools = append(s.partTools, t)
			}
		}
		for _, policy := range policies {
			if w.agents[policy] != nil {
				s.partPolicies = append(s.partPolicies, s.newPolicySearch(policy))
			}
		}
		p.Documents, p.surveys = append(p.Documents, doc), append(p.surveys, s)
	}
	return nil
}

// narrowed returns a document that decides as doc does, for the given callers or policies, and the given tools.
func narrowed(doc *lang.Document, policies, callers, tools []string) *lang.Document {
	out := *doc
	out.Policies, out.Callers = map[string]lang.Policy{}, map[string]lang.Caller{}
	policies = append(slices.Clone(policies), doc.PolicyFor(""))
	for _, name := range callers {
		if caller, declared := doc.Callers[name]; declared {
			out.Callers[name], policies = caller, append(policies, caller.Policy)
		}
	}
	for _, name := range policies {
		if policy, declared := doc.Policies[name]; declared {
			out.Policies[name] = policy
		}
	}
	out.Servers = map[string]lang.Server{}
	for _, name := range tools {
		serverName, tool := lang.SplitTool(name)
		server, declared := doc.Servers[serverName]
		if _, added := out.Servers[serverName]; declared && !added {
			server.Tools = map[string]lang.Tool{}
			out.Servers[serverName] = server
		}
		if pin, pinned := doc.Tool(name); pinned {
			out.Servers[serverName].Tools[tool] = pin
		}
	}
	return &out
}
