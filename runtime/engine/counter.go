package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// counter counts the calls that match its conditions and go through, whichever rule decided them. Sequence steps and
// rates with the same [counterID] share one counter.
type counter struct {
	id            counterID
	per           lang.Scope
	callerID      *counterID    // for flagged results per subject: the counter that state schema 1 kept in its place
	retention     time.Duration // how long increments are kept: the longest window of any rule that uses it
	when          conditions
	after         *sequence // if set, a call is counted only if earlier calls match this sequence
	sum, by       *match.ArgPath
	previousSteps []*counter // the steps that come just before this one in any sequence
}

type sequence struct {
	steps  []step
	within lang.Duration
}

type step struct {
	*counter
	count int
}

// newCounter returns the policy's counter for spec, and creates it if there is none yet.
func (b policyBuilder) newCounter(spec counterSpec, within lang.Duration, after *sequence) (*counter, error) {
	if err := checkWindow(within, spec.Per); err != nil {
		return nil, err
	}
	spec = spec.with(b.use)
	id, err := spec.id(b.hostLists)
	if err != nil {
		return nil, err
	}
	c, ok := b.byID[id]
	if !ok {
		c = &counter{id: id, per: spec.Per, after: after}
		var errs [3]error
		c.when, errs[0] = b.compile(spec.When, spec.Permission)
		c.sum, errs[1] = optionalPath(spec.Sum)
		c.by, errs[2] = optionalPath(spec.By)
		if err := errors.Join(errs[:]...); err != nil {
			return nil, err
		}
		b.byID[id] = c
		if spec.Flagged && spec.Per == lang.PerSubject {
			spec.Per = lang.PerCaller
			callerID, _ := spec.id(b.hostLists) // it encoded above
			c.callerID = &callerID
		}
		if spec.Flagged {
			b.flagCounters.add(c, spec.When.Tool)
		} else {
			b.counters.add(c, spec.When.Tool)
		}
	}
	c.retention = max(c.retention, time.Duration(within))
	return c, nil
}

var scopes = [...]lang.Scope{lang.PerRun, lang.PerSubject, lang.PerCaller, lang.PerPolicy}

func checkWindow(within lang.Duration, per lang.Scope) error {
	if within <= 0 || !slices.Contains(scopes[:], per) {
		return fmt.Errorf("cannot count within %s per %q", within, per)
	}
	return nil
}

func optionalPath(text string) (*match.ArgPath, error) {
	if text == "" {
		return nil, nil
	}
	path, err := match.ParseArgPath(text)
	return &path, err
}

func (b policyBuilder) newSequence(source *lang.Sequence, permission bool) (*sequence, error) {
	if source == nil {
		return nil, nil
	}
	s := &sequence{within: source.Within}
	for i, written := range source.After {
		c, err := b.newCounter(stepSpec(written, source.Per, permission), source.Within, nil)
		if err != nil {
			return nil, fmt.Errorf("sequence.after[%d]: %w", i, err)
		}
		if i > 0 && s.steps[i-1].counter != c {
			c.previousSteps = append(c.previousSteps, s.steps[i-1].counter)
		}
		s.steps = append(s.steps, step{c, max(written.Count, 1)})
	}
	return s, nil
}

func (b policyBuilder) newRate(source *lang.Rule, after *sequence) (*counter, error) {
	if source.Rate == nil {
		return nil, nil
	}
	c, err := b.newCounter(rateSpec(source, b.use, b.hostLists), source.Rate.Within, after)
	if err != nil {
		return nil, fmt.Errorf("rate: %w", err)
	}
	return c, nil
}

// followsSequence reports whether the earlier calls contain the sequence s. It works back from the last step, and gives
// each step the newest calls that fit. That leaves the most calls for earlier steps, so it never has to backtrack.
func (ev *evaluation) followsSequence(s *sequence, h History) bool {
	if s == nil {
		return true
	}
	before, ok := Position(math.MaxInt64), true
	for i := len(s.steps) - 1; i >= 0 && ok; i-- {
		step := s.steps[i]
		before, ok = h.Latest(ev.key(step.counter, ""), windowStart(&ev.call, s.within), before, step.count)
	}
	return ok
}

func (ev *evaluation) key(c *counter, by string) Key {
	return ev.keyOf(c.id, c.callerID, c.per, by)
}

func (ev *evaluation) addSequenceKeys(s *sequence) {
	if s != nil {
		for _, step := range s.steps {
			ev.keys = append(ev.keys, ev.key(step.counter, ""))
		}
	}
}

// counterID is the hash of a [counterSpec].
type counterID [sha256.Size]byte

// counterSpec says what a counter counts. It leaves out rule IDs, windows and limits, so that editing them in a policy
// does not reset history. Stored keys are derived from the spec's JSON, which must therefore not change.
type counterSpec struct {
	When       lang.Conditions `json:"when"`
	Permission bool            `json:"permission,omitzero"`
	Flagged    bool            `json:"flagged,omitzero"`
	Per        lang.Scope      `json:"per"`
	Sum        string          `json:"sum,omitempty"`
	By         string          `json:"by,omitempty"`
	After      []string        `json:"after,omitempty"`    // for a rate: the sequence that must precede a counted call
	TrustOf    string          `json:"trust_of,omitempty"` // as [trustUse.base], if the conditions ask for trust
	// ExceptsTrusted is set if a trusted destination is an exception, which it is not in a permission's own steps.
	ExceptsTrusted bool `json:"excepts_trusted,omitzero"`
}

func (c counterSpec) with(use trustUse) counterSpec {
	if c.When.ReadsTrust() {
		c.TrustOf, c.ExceptsTrusted = use.base, use.inRestriction && c.When.Egress != nil && c.When.Egress.OrTrusted
	}
	return c
}

func stepSpec(written lang.SequenceStep, per lang.Scope, permission bool) counterSpec {
	return counterSpec{When: written.Conditions, Permission: permission, Flagged: written.Flagged, Per: per}
}

func rateSpec(r *lang.Rule, use trustUse, hostLists map[string][]string) counterSpec {
	spec := counterSpec{When: r.Conditions, Per: r.Rate.Per, Sum: r.Rate.Sum, By: r.Rate.By}
	if q := r.Sequence; q != nil {
		for _, written := range q.After {
			id, _ := stepSpec(written, q.Per, false).with(use).id(hostLists) // the sequence itself reports any error
			spec.After = append(spec.After, fmt.Sprintf("%d %x %s", max(written.Count, 1), id, q.Within))
		}
	}
	return spec
}

// CounterIDs identifies the counters of a rule's sequence and rate. Counters with the same ID count together.
type CounterIDs struct {
	Steps []string
	Rate  string
}

// CounterIDsOf returns those of a rule that the engine accepts.
func CounterIDsOf(r *lang.Rule, guard, permission bool, hostLists map[string][]string) (ids CounterIDs) {
	use := trustUseOf(r, guard)
	idOf := func(spec counterSpec) string {
		id, _ := spec.with(use).id(hostLists)
		return string(id[:])
	}
	if q := r.Sequence; q != nil {
		ids.Steps = mapSlice(q.After, func(step lang.SequenceStep) string { return idOf(stepSpec(step, q.Per, permission)) })
	}
	if r.Rate != nil {
		ids.Rate = idOf(rateSpec(r, use, hostLists))
	}
	return ids
}

func (c counterSpec) id(hostLists map[string][]string) (counterID, error) {
	when := &c.When
	when.Tool, when.ExceptTool = sortedSet(when.Tool), sortedSet(when.ExceptTool)
	when.Skill, when.Caller, when.Surface = sortedSet(when.Skill), sortedSet(when.Caller), sortedSet(when.Surface)
	when.Subject, when.ExceptSubject = sortedSet(when.Subject), sortedSet(when.ExceptSubject)
	when.ExceptCaller = sortedSet(when.ExceptCaller)
	if e := when.Egress; e != nil {
		when.Egress = new(*e)
		when.Egress.To, when.Egress.Except = expandHostLists(e.To, hostLists), expandHostLists(e.Except, hostLists)
	}
	// Doubt arises only from arguments and identities, so a permission and a restriction that test neither share a counter.
	c.Permission = c.Permission && (when.ReadsArguments() || when.ReadsIdentity())
	return hashOf(c)
}

func hashOf[T any](v T) ([sha256.Size]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return counterID{}, err
	}
	tree, err := jsonval.Parse(data, jsonval.Limits{})
	return sha256.Sum256(tree.Canonical()), err
}

func sortedSet[S ~string](list []S) []S { return slices.Compact(slices.Sorted(slices.Values(list))) }

// expandHostLists replaces the name of each `egress` list with the hosts in it.
func expandHostLists(entries []string, hostLists map[string][]string) []string {
	var all []string
	for _, entry := range entries {
		if list, ok := hostLists[entry]; ok {
			all = append(all, list...)
		} else {
			all = append(all, entry)
		}
	}
	return sortedSet(all)
}

// CounterUse says that a rule reads a counter, and over what window. Rules that read the same Key see the same calls.
type CounterUse struct {
	Rule   *lang.Rule
	Guard  bool
	Key    string
	Within time.Duration
}

// CounterUses lists the counters that a policy's sequences, rates and caps read, and how long the policy keeps each key.
// After a reload, a rule sees earlier calls only as far back as the old policy kept them.
func (e *Engine) CounterUses(policy string) (read []CounterUse, kept map[string]time.Duration) {
	p := e.policies[policy]
	if p == nil {
		return nil, nil
	}
	key := func(id counterID, per lang.Scope) string {
		sum := p.key(id, per, &lang.Call{}, "")
		return hex.EncodeToString(sum[:])
	}
	kept = map[string]time.Duration{}
	for per, keep := range p.spendRetention {
		kept[key(spendID, per)] = keep
	}
	for i, entry := range slices.Concat(p.rules.entries, p.guards.entries) {
		r, guard := entry.item, i >= len(p.rules.entries)
		add := func(c *counter, within lang.Duration) {
			kept[key(c.id, c.per)] = c.retention
			read = append(read, CounterUse{r.source, guard, key(c.id, c.per), time.Duration(within)})
		}
		if r.sequence != nil {
			for _, s := range r.sequence.steps {
				add(s.counter, r.sequence.within)
			}
		}
		if r.rate != nil {
			add(r.rate, r.source.Rate.Within)
		}
		if limit := r.source.Cap; limit != nil {
			read = append(read, CounterUse{r.source, guard, key(spendID, limit.Per), time.Duration(limit.Within)})
		}
	}
	return read, kept
}
