// Package diff says what a change of policy lets through that was stopped
// before, and the reverse, for all calls. Start at [Compare].
//
// That nothing is wider is proved in a model of the engine. That something is,
// is shown by calls that the engine itself has judged under both bundles.
package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// Result is what a change comes to.
type Result string

// The results. Same and Narrower are proofs.
const (
	Same     Result = "same"
	Narrower Result = "narrower"
	Wider    Result = "wider"
	Unknown  Result = "unknown"
)

// Kind says what a change is about.
type Kind string

// The kinds. Calls can show the first six.
const (
	Verdict   Kind = "verdict"
	Redaction Kind = "redaction"
	Approvers Kind = "approvers"
	FollowUp  Kind = "follow_up"
	Output    Kind = "output"
	Methods   Kind = "methods"
	Hosted    Kind = "hosted"
	Server    Kind = "server"
	Pins      Kind = "pins"
	Caller    Kind = "caller"
	Provider  Kind = "provider"
	Skill     Kind = "skill"
	Language  Kind = "language"
)

// Report is the meaning of a change. Its text may quote names from a server, so escape it for its medium.
type Report struct {
	Result Result `json:"result"`
	// Changes has the wider ones first.
	Changes []Change `json:"changes"`
	// Undecided is what could be neither proved harmless nor shown to be wider.
	Undecided []Undecided `json:"undecided"`
	// Resets names, as "policy/rule", the sequences, rates and caps that a reload starts with no history.
	Resets []string `json:"resets"`
	// Notes tells of changes that are neither wider nor narrower, and still worth a look.
	Notes []string `json:"notes"`
}

// Change is one way in which the new bundle is wider or narrower.
type Change struct {
	Policy    string `json:"policy"`
	Direction Result `json:"direction"`
	Kind      Kind   `json:"kind"`
	Message   string `json:"message"`
	// OnceEnforced says that shadow mode hides the change for now. Old and New are then the decisions without it.
	OnceEnforced bool `json:"once_enforced,omitzero"`
	// Rules names the rules that make the difference.
	Rules []string `json:"rules,omitempty"`
	// Tools names each tool for which such a change was shown. Calls is for the first.
	Tools []string `json:"tools,omitempty"`
	// Calls holds the lines of a file for `eval --calls`, whose last gets Old and New.
	Calls []*jsonval.Value `json:"calls,omitempty"`
	Old   *Decision        `json:"old,omitzero"`
	New   *Decision        `json:"new,omitzero"`
	// Source is the key in [lang.Sources] of what to look at in the new policy.
	Source []string `json:"-"`
}

// Decision is what one bundle makes of a change's last call.
type Decision struct {
	lang.Decision
	Output    lang.OutputOutcome `json:"output,omitempty"`
	Approvers [][]string         `json:"approvers,omitempty"`
}

// Undecided is a change that a person must judge.
type Undecided struct {
	Policy       string   `json:"policy"`
	Kind         Kind     `json:"kind"`
	Message      string   `json:"message"`
	OnceEnforced bool     `json:"once_enforced,omitzero"`
	Rules        []string `json:"rules,omitempty"`
	Tools        []string `json:"tools,omitempty"`
	Source       []string `json:"-"`
}

// The sides of a comparison.
const (
	before = 0
	after  = 1
)

type comparison struct {
	Report
	docs    [2]*lang.Document
	digests [2]string
	engines [2]*engine.Engine
	model   *prover.Model // made by pairings
	// hintShown has the tools for which a change of verdict was traced to their being read-only or not.
	hintShown map[string]bool
	// mayBeNarrower says that sameness could not be proved, though nothing narrower was shown.
	mayBeNarrower bool
	replayed      int
}

// Compare says what the change from old to new means. With no old, all of new is new.
func Compare(old, new *bundle.Bundle) (*Report, error) {
	if old == nil {
		r := emptyReport()
		r.Result = Wider
		r.Changes = []Change{{Direction: Wider, Kind: Verdict, Message: "there was no policy here, so all that this one lets through is new"}}
		return &r, nil
	}
	c, err := newComparison([2]*lang.Document{old.Document, new.Document}, [2]string{old.Digest, new.Digest})
	if err != nil {
		return nil, err
	}
	if old.Digest != new.Digest {
		c.findUnmodelled()
		for _, p := range c.pairings() {
			p.compare()
			p.findResets()
		}
		if err := c.compareEnforced(); err != nil {
			return nil, err
		}
		c.compareServers()
		c.compareCallers()
		c.compareProviders()
		c.compareSkills()
	}
	c.conclude()
	return &c.Report, nil
}

func emptyReport() Report {
	return Report{Changes: []Change{}, Undecided: []Undecided{}, Resets: []string{}, Notes: []string{}}
}

func newComparison(docs [2]*lang.Document, digests [2]string) (*comparison, error) {
	c := &comparison{Report: emptyReport(), docs: docs, digests: digests, hintShown: map[string]bool{}}
	for side, doc := range docs {
		var err error
		if c.engines[side], err = engine.New(doc, digests[side], engine.Options{}); err != nil {
			return nil, fmt.Errorf("load the %s policy: %w", []string{"old", "new"}[side], err)
		}
	}
	return c, nil
}

// findUnmodelled keeps a result from being a proof if either side uses a part of the language that the prover lacks.
func (c *comparison) findUnmodelled() {
	if unknown := slices.Concat(prover.Unmodelled(c.docs[before]), prover.Unmodelled(c.docs[after])); len(unknown) > 0 {
		c.undecided(Language, nil, "nothing is proved, because the prover does not model %s", quoted(slices.Compact(slices.Sorted(slices.Values(unknown)))))
	}
}

// plain records a change that no call can show.
func (c *comparison) plain(direction Result, kind Kind, source []string, format string, args ...any) {
	c.Changes = append(c.Changes, Change{Direction: direction, Kind: kind, Source: source, Message: fmt.Sprintf(format, args...)})
}

func (c *comparison) undecided(kind Kind, source []string, format string, args ...any) {
	c.Undecided = append(c.Undecided, Undecided{Kind: kind, Source: source, Message: fmt.Sprintf(format, args...)})
}

func quoted(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }

func (c *comparison) conclude() {
	rank := func(ch Change) (n int) {
		if ch.Direction != Wider {
			n += 2
		}
		if ch.Calls == nil {
			n++
		}
		return n
	}
	slices.SortStableFunc(c.Changes, func(a, b Change) int { return rank(a) - rank(b) })
	c.Resets = append([]string{}, slices.Compact(slices.Sorted(slices.Values(c.Resets)))...)
	switch {
	case len(c.Changes) > 0 && c.Changes[0].Direction == Wider:
		c.Result = Wider
	case len(c.Undecided) > 0:
		c.Result = Unknown
	case len(c.Changes) > 0:
		c.Result = Narrower
	case c.mayBeNarrower:
		c.Result = Narrower
		c.Notes = append(c.Notes, "no call was found that is stopped now and passed before, but there may be one")
	default:
		c.Result = Same
	}
}

// keys lists the keys of two maps in order, each once.
func keys[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// way is a direction, with the side that is stricter if a change goes that way.
type way struct {
	direction     Result
	strict, loose int
}

var ways = []way{{Wider, before, after}, {Narrower, after, before}}
