// Package diff compares two bundles over all possible calls. It reports what the new one lets through that the
// old one stopped (wider), and the reverse (narrower). Start at [Compare].
//
// For each pair of policies and each tool, the package asks the prover for a call that one bundle treats more leniently
// than the other. The prover over-approximates the possible calls, so finding none proves that there is none. If the
// prover finds a call, the real engine replays it under both bundles, and the call is reported as a counterexample only
// if the two results differ. A possible widening that is neither refuted nor confirmed is "undecided": a person must
// review it.
//
// Servers, pins, callers, providers and skills are compared field by field. A change whose effect cannot be
// computed, such as a new address for a server, is undecided too.
//
// A side is the old or the new bundle. When looking for a wider change, the old side is called strict and the new
// one loose; for a narrower change, the reverse. A cause is a rule, guard or built-in check that can give a
// verdict. A hold is a rule that holds calls for approval.
package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// The sides of a comparison.
const (
	before = 0
	after  = 1
)

// comparison builds the report for two documents. Its arrays are indexed by side.
type comparison struct {
	Report
	docs    [2]*lang.Document
	digests [2]string
	now     time.Time // see [Options]
	engines [2]*engine.Engine
	model   *prover.Model // set by policyPairs
	edits   sharedEdits   // set by policyPairs
	// ignoresFolders marks a side that replays calls without their folders: see folders.go.
	ignoresFolders [2]bool
	// exhaustive turns off the shortcuts of affected.go and editApplies. Tests check them against the result.
	exhaustive bool
	// readOnlyExplained has the tools whose changed read-only status is already reported as the cause of a change.
	readOnlyExplained map[string]bool
	// mayBeNarrower is set if a narrowing was neither refuted nor confirmed.
	mayBeNarrower bool
	replayed      int // how many calls have been replayed
}

// Options are the inputs of a comparison that no result depends on.
type Options struct {
	// Now is the present. Examples are preferred from the next midnight in UTC on, so that they stay the same for a day. If
	// it is zero, a fixed time is used.
	Now time.Time
	// OldAccept and NewAccept are the `accept` entries of each side's tests.
	OldAccept, NewAccept []lang.Accept
}

// Compare reports what changes from old to new. If old is nil, the result is Wider.
func Compare(old, new *bundle.Bundle, options Options) (*Report, error) {
	if old == nil {
		r := emptyReport()
		r.Result = Wider
		r.Changes = []Change{{
			Direction: Wider, Kind: Verdict,
			Message: "there was no policy here, so all that this one lets through is new",
		}}
		return &r, nil
	}
	docs := withSortedPins([2]*lang.Document{old.Document, new.Document})
	c, err := newComparison(docs, [2]string{old.Digest, new.Digest}, options.Now)
	if err != nil {
		return nil, err
	}
	if old.Digest != new.Digest {
		if err := c.compare(); err != nil {
			return nil, err
		}
	}
	c.noteLongerAccepts(options.OldAccept, options.NewAccept)
	c.conclude()
	report := c.Report // a copy, so that the engines and the model can be freed
	return &report, nil
}

func (c *comparison) compare() error {
	c.findUnmodelled()
	for _, p := range c.policyPairs() {
		p.compare()
		p.findResets()
		p.findTrustReset()
		p.compareJudgedForms()
	}
	if err := c.compareWithoutShadow(); err != nil {
		return err
	}
	c.compareServers()
	c.compareCallers()
	c.compareTrustedClients()
	c.compareProviders()
	c.compareSkills()
	return nil
}

func emptyReport() Report {
	return Report{Changes: []Change{}, Undecided: []Undecided{}, Resets: []string{}, Notes: []string{}}
}

func newComparison(docs [2]*lang.Document, digests [2]string, now time.Time) (*comparison, error) {
	c := &comparison{Report: emptyReport(), docs: docs, digests: digests, now: now, readOnlyExplained: map[string]bool{}}
	for side, doc := range docs {
		var err error
		c.engines[side], err = engine.New(doc, digests[side], engine.Options{})
		if err != nil {
			return nil, fmt.Errorf("load the %s policy: %w", []string{"old", "new"}[side], err)
		}
	}
	return c, nil
}

// findUnmodelled adds an undecided entry if either side uses a part of the language that the prover does not know.
func (c *comparison) findUnmodelled() {
	unknown := slices.Concat(prover.Unmodelled(c.docs[before]), prover.Unmodelled(c.docs[after]))
	if len(unknown) > 0 {
		slices.Sort(unknown)
		c.addUndecided(Language, nil, "nothing is proved, because the prover does not model %s",
			quoteNames(slices.Compact(unknown)))
	}
}

// addChange records a change that has no example call.
func (c *comparison) addChange(direction Result, kind Kind, source []string, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	c.Changes = append(c.Changes, Change{Direction: direction, Kind: kind, Source: source, Message: message})
}

func (c *comparison) addUndecided(kind Kind, source []string, format string, args ...any) {
	c.Undecided = append(c.Undecided, Undecided{Kind: kind, Source: source, Message: fmt.Sprintf(format, args...)})
}

func (c *comparison) addNote(text string) {
	if !slices.Contains(c.Notes, text) {
		c.Notes = append(c.Notes, text)
	}
}

func quoteNames(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }

// conclude sorts the report and sets its result.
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

// sortedKeys lists the keys of two maps in order, each once.
func sortedKeys[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// A direction lets the same code look for both wider and narrower changes. That code looks for a call that the strict
// side stops and the loose side lets through. For a wider change, the strict side is the old one.
type direction struct {
	result        Result
	strict, loose int
}

var directions = []direction{{Wider, before, after}, {Narrower, after, before}}

// pick returns the wording for this direction.
func (d direction) pick(wider, narrower string) string {
	if d.result == Wider {
		return wider
	}
	return narrower
}
