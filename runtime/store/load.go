package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
)

// Rules is what is kept of a bundle, by POLICY/RULE.
type Rules map[string]RuleVersion

const rulesSetting = "rules"

// RuleVersion changes when a rule is edited or moved.
type RuleVersion struct {
	Hash   string `json:"hash"`
	Policy string `json:"policy"`
	Place  int    `json:"place"` // 0 for a guard, whose place does not matter
}

// RecordLoad records that a bundle was loaded. It returns, as POLICY/RULE, the
// rules that were added, edited, moved or removed since the last recorded load.
func (s *Store) RecordLoad(ctx context.Context, doc *lang.Document, digest string) (changed []string, err error) {
	rules := RulesOf(doc)
	err = s.Update(ctx, Scope{Lane: rulesSetting, Locks: []Lock{lockOf(rulesSetting)}}, func(tx *Tx) error {
		changed = changedRules(readRules(tx.session), rules)
		tx.exec(`INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2`, rulesSetting, []byte(encode(rules)))
		tx.Append(Event{Kind: KindLoad, Time: time.Now(), Bundle: digest, Changed: changed}.Entry())
		return nil
	})
	return changed, err
}

// LoadedRules returns the rules of the last recorded load.
func (s *Store) LoadedRules(ctx context.Context) (rules Rules, err error) {
	err = s.read(ctx, func(c *session) { rules = readRules(c) })
	return rules, err
}

func readRules(c *session) Rules {
	var body []byte
	if !c.query(`SELECT value FROM settings WHERE name = $1`, rulesSetting).one(&body) {
		return nil
	}
	return decode[Rules](c, string(body))
}

// RulesOf returns a document's rules, guards, default verdicts and skills.
func RulesOf(doc *lang.Document) Rules {
	rules := Rules{}
	for name, policy := range doc.Policies {
		add := func(id, text string, place int) {
			id = name + "/" + id
			sum := sha256.Sum256([]byte(rules[id].Hash + text)) // a preset's guards share an id
			rules[id] = RuleVersion{hex.EncodeToString(sum[:8]), name, place}
		}
		for i, rule := range slices.Concat(policy.Rules, policy.Guards) {
			rule.NoLint = nil
			if i >= len(policy.Rules) {
				i = -1
			}
			add(rule.ID, fmt.Sprint(i < 0, encode(rule)), i+1)
		}
		add(lang.RuleDefault, string(policy.DefaultVerdict), 0)
		for skillName, skill := range doc.Skills {
			add(lang.SkillPrefix+skillName, encode(skill), 0)
		}
	}
	return rules
}

func changedRules(old, now Rules) []string {
	changed := map[string]bool{}
	kept := map[string][]string{} // by policy
	for id, rule := range old {
		if now[id].Hash != rule.Hash {
			changed[id] = true
		} else if rule.Place > 0 {
			kept[rule.Policy] = append(kept[rule.Policy], id)
		}
	}
	for id := range now {
		if _, existed := old[id]; !existed {
			changed[id] = true
		}
	}
	for _, ids := range kept {
		order := func(rules Rules) []string {
			return slices.SortedFunc(slices.Values(ids), func(a, b string) int { return rules[a].Place - rules[b].Place })
		}
		before := order(old)
		for i, id := range order(now) {
			if id != before[i] {
				changed[id] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(changed))
}
