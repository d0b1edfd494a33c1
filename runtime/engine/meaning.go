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

// meaning is the hash of what a counter counts.
type meaning [sha256.Size]byte

// counted says what a counter counts. It leaves out ids, windows and limits,
// so that history outlives a change to those. Its JSON is part of the stored keys.
type counted struct {
	When       lang.Conditions `json:"when"`
	Permission bool            `json:"permission,omitzero"`
	Flagged    bool            `json:"flagged,omitzero"`
	Per        lang.Scope      `json:"per"`
	Sum        string          `json:"sum,omitempty"`
	By         string          `json:"by,omitempty"`
	After      []string        `json:"after,omitempty"` // a rate counts only calls that follow its rule's sequence
}

func (c counted) meaning(lists map[string][]string) (meaning, error) {
	w := &c.When
	w.Tool, w.ExceptTool, w.Skill, w.Caller = set(w.Tool), set(w.ExceptTool), set(w.Skill), set(w.Caller)
	w.Surface = set(w.Surface)
	if w.Egress != nil {
		w.Egress = &lang.Egress{To: hosts(w.Egress.To, lists), Except: hosts(w.Egress.Except, lists), Arg: w.Egress.Arg, Optional: w.Egress.Optional}
	}
	// Only the tests of values read differently as permissions.
	c.Permission = c.Permission && w.ReadsArguments()
	return hashOf(c)
}

func hashOf[T any](v T) ([sha256.Size]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return meaning{}, err
	}
	tree, err := jsonval.Parse(data, jsonval.Limits{})
	return sha256.Sum256(tree.Canonical()), err
}

func set[S ~string](list []S) []S { return slices.Compact(slices.Sorted(slices.Values(list))) }

// hosts replaces the names of lists by their entries.
func hosts(entries []string, lists map[string][]string) []string {
	var all []string
	for _, entry := range entries {
		if list, ok := lists[entry]; ok {
			all = append(all, list...)
		} else {
			all = append(all, entry)
		}
	}
	return set(all)
}

// Count is a part of the stored history that a rule reads. Rules whose counts have one Key read the same calls.
type Count struct {
	Rule   *lang.Rule
	Key    string
	Within time.Duration
}

// Counts lists what the sequences, rates and caps of a policy read, and says for how long the policy keeps each
// key. After a reload, a rule sees earlier calls only as far back as the old policy kept its keys.
func (e *Engine) Counts(policy string) (read []Count, kept map[string]time.Duration) {
	p := e.policies[policy]
	if p == nil {
		return nil, nil
	}
	key := func(what meaning, per lang.Scope) string {
		sum := p.key(what, per, &lang.Call{}, "")
		return hex.EncodeToString(sum[:])
	}
	kept = map[string]time.Duration{}
	for per, keep := range p.spend {
		kept[key(spending, per)] = keep
	}
	for _, entry := range slices.Concat(p.rules.entries, p.guards.entries) {
		r := entry.item
		add := func(c *counter, within lang.Duration) {
			kept[key(c.meaning, c.per)] = c.keep
			read = append(read, Count{r.source, key(c.meaning, c.per), time.Duration(within)})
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
			read = append(read, Count{r.source, key(spending, limit.Per), time.Duration(limit.Within)})
		}
	}
	return read, kept
}
