package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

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

// HistoryKeys maps each thing that doc's sequences and rates count to the first
// "policy/rule" that counts it. What a new document lacks, a reload forgets.
func HistoryKeys(doc *lang.Document) map[string]string {
	keys := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(doc.Policies)) {
		p, err := newPolicy(name, doc.Policies[name], doc.Egress, Options{})
		if err != nil {
			continue // such a document cannot be loaded, so it counts nothing
		}
		for _, e := range slices.Concat(p.rules.entries, p.guards.entries) {
			for _, c := range e.item.counters() {
				key := hex.EncodeToString(c.meaning[:])
				if c.per == lang.PerPolicy {
					key += " " + name
				}
				if keys[key] == "" {
					keys[key] = fmt.Sprintf("%s/%s", name, e.item.source.ID)
				}
			}
		}
	}
	return keys
}

func (r *rule) counters() []*counter {
	var all []*counter
	if r.sequence != nil {
		all = each(r.sequence.steps, func(s step) *counter { return s.counter })
	}
	if r.rate != nil {
		all = append(all, r.rate)
	}
	return all
}
