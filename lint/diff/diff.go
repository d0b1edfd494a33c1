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

// The kinds. Calls can show the first four.
const (
	Verdict   Kind = "verdict"
	Redaction Kind = "redaction"
	Approvers Kind = "approvers"
	Output    Kind = "output"
	Hosted    Kind = "hosted"
	Methods   Kind = "methods"
	Server    Kind = "server"
	Pins      Kind = "pins"
	Caller    Kind = "caller"
	Provider  Kind = "provider"
	Skill     Kind = "skill"
)

// Report is the meaning of a change. Its text may quote names from a server, so escape it for its medium.
type Report struct {
	Result Result `json:"result"`
	// Changes has the wider ones first.
	Changes []Change `json:"changes"`
	// Undecided is what could be neither proved harmless nor shown to be wider.
	Undecided []Undecided `json:"undecided"`
	// Resets names, as "policy/rule", the sequences and rates that a reload starts with no history.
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
	Policy  string   `json:"policy"`
	Kind    Kind     `json:"kind"`
	Message string   `json:"message"`
	Rules   []string `json:"rules,omitempty"`
	Tools   []string `json:"tools,omitempty"`
	Source  []string `json:"-"`
}

// The sides of a comparison.
const (
	before = 0
	after  = 1
)

type comparison struct {
	Report
	docs    [2]*lang.Document
	engines [2]*engine.Engine
	model   *prover.Model
	// mayBeNarrower says that sameness could not be proved, though nothing narrower was shown.
	mayBeNarrower bool
	replayed      int
}

// Compare says what the change from old to new means. With no old, all of new is new.
func Compare(old, new *bundle.Bundle) (*Report, error) {
	c := &comparison{Report: Report{Changes: []Change{}, Undecided: []Undecided{}, Resets: []string{}, Notes: []string{}}}
	if old == nil {
		c.Result = Wider
		c.Changes = []Change{{Direction: Wider, Kind: Verdict, Message: "there was no policy here, so all that this one lets through is new"}}
		return &c.Report, nil
	}
	for side, b := range []*bundle.Bundle{old, new} {
		e, err := engine.New(b.Document, b.Digest, engine.Options{})
		if err != nil {
			return nil, fmt.Errorf("load the %s policy: %w", []string{"old", "new"}[side], err)
		}
		c.docs[side], c.engines[side] = b.Document, e
	}
	if old.Digest != new.Digest {
		c.model = prover.New(c.docs[:]...)
		for _, p := range c.pairings() {
			p.compareCalls()
			p.compareOutput()
			p.compareMethods()
			p.compareHosted()
		}
		c.compareServers()
		c.compareCallers()
		c.compareProviders()
		c.compareSkills()
		c.findResets()
	}
	c.conclude()
	return &c.Report, nil
}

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

func (c *comparison) findResets() {
	kept := engine.HistoryKeys(c.docs[before])
	if len(kept) == 0 {
		return
	}
	counting := slices.Collect(maps.Values(kept))
	now := engine.HistoryKeys(c.docs[after])
	for key, rule := range now {
		if kept[key] == "" && slices.Contains(counting, rule) {
			c.Resets = append(c.Resets, rule)
		}
	}
	for key, rule := range kept {
		if now[key] == "" {
			c.Resets = append(c.Resets, rule)
		}
	}
	c.Resets = slices.Compact(slices.Sorted(slices.Values(c.Resets)))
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
