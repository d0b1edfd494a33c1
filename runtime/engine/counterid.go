package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// counterID is the hash of a [counterSpec].
type counterID [sha256.Size]byte

// counterSpec says what a counter counts. It leaves out rule IDs, windows and limits, so that history survives a change
// to those. Stored keys are derived from its JSON, which must therefore not change.
type counterSpec struct {
	When       lang.Conditions `json:"when"`
	Permission bool            `json:"permission,omitzero"`
	Flagged    bool            `json:"flagged,omitzero"`
	Per        lang.Scope      `json:"per"`
	Sum        string          `json:"sum,omitempty"`
	By         string          `json:"by,omitempty"`
	After      []string        `json:"after,omitempty"` // the sequence of a rate's rule, which calls must follow
}

func (c counterSpec) id(hostLists map[string][]string) (counterID, error) {
	when := &c.When
	when.Tool, when.ExceptTool = sortedSet(when.Tool), sortedSet(when.ExceptTool)
	when.Skill, when.Caller, when.Surface = sortedSet(when.Skill), sortedSet(when.Caller), sortedSet(when.Surface)
	if e := when.Egress; e != nil {
		to, except := expandHostLists(e.To, hostLists), expandHostLists(e.Except, hostLists)
		when.Egress = &lang.Egress{To: to, Except: except, Arg: e.Arg, Optional: e.Optional}
	}
	// A permission differs from a restriction only if it tests arguments. Otherwise the two can share a counter.
	c.Permission = c.Permission && when.ReadsArguments()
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

// CounterUse is a counter that a rule reads, and how far back. Rules that read the same Key see the same calls.
type CounterUse struct {
	Rule   *lang.Rule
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
	for _, entry := range slices.Concat(p.rules.entries, p.guards.entries) {
		r := entry.item
		add := func(c *counter, within lang.Duration) {
			kept[key(c.id, c.per)] = c.retention
			read = append(read, CounterUse{r.source, key(c.id, c.per), time.Duration(within)})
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
			read = append(read, CounterUse{r.source, key(spendID, limit.Per), time.Duration(limit.Within)})
		}
	}
	return read, kept
}
