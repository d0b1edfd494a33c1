package analytics

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// Coverage says whether some rule covers a tool.
type Coverage string

// A tool is a Gap if, for at least one caller, no rule covered the latest call of the tool.
const (
	Covered Coverage = "covered"
	Gap     Coverage = "gap"
)

// Tool is a tool that was called. Its counts go back to when it was first seen.
type Tool struct {
	Tool      string    `json:"tool"`
	Status    Coverage  `json:"status"`
	Calls     int64     `json:"calls"`
	Verdicts  Verdicts  `json:"verdicts"`
	Callers   []string  `json:"callers"` // 50 at most
	Policies  []string  `json:"policies"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
}

// Tools lists the tools that were called, sorted by name. It uses only the filter's Caller, Tool, Since and Until.
func (s *Store) Tools(ctx context.Context, f audit.Filter) ([]Tool, error) {
	byName := map[string]*Tool{}
	err := s.read(ctx, func(c *database.Conn) {
		rows := c.Query(`SELECT caller, tool, policy, gap, first_at, last_at, `+verdictColumns+` FROM tools
			WHERE $1 IN ('', caller) AND $2 IN ('', tool) AND last_at >= $3 AND first_at < $4`,
			database.CleanName(f.Caller), database.CleanName(f.Tool), database.Nanos(f.Since), database.Until(f.Until))
		var caller, name, policy string
		var gap bool
		var first, last time.Time
		var v Verdicts
		for range rows.Each(&caller, &name, &policy, &gap, database.ScanTime(&first), database.ScanTime(&last),
			&v.Allow, &v.Audit, &v.Sanitize, &v.PendingApproval, &v.Deny) {
			t := getOrAdd(byName, name)
			t.Verdicts.add(v)
			t.Tool, t.Status, t.Calls = name, cmp.Or(t.Status, Covered), t.Verdicts.total()
			if gap {
				t.Status = Gap
			}
			t.Callers, t.Policies = addNames(t.Callers, caller), addNames(t.Policies, policy)
			t.FirstSeen, t.LastSeen = earliest(cmp.Or(t.FirstSeen, first), first), latest(t.LastSeen, last)
		}
	})
	return sortedValues(byName, func(a, b Tool) int { return cmp.Compare(a.Tool, b.Tool) }), err
}

// HasCaller reports whether the caller has called any tool.
func (s *Store) HasCaller(ctx context.Context, caller string) (bool, error) {
	if err := s.log.CatchUp(ctx); err != nil {
		return false, err
	}
	return s.db.Exists(ctx, `SELECT 1 FROM tools WHERE caller = $1`, caller)
}

func sortedValues[K comparable, V any](m map[K]*V, compare func(a, b V) int) []V {
	list := make([]V, 0, len(m))
	for _, v := range m {
		list = append(list, *v)
	}
	slices.SortFunc(list, compare)
	return list
}

// Bucket counts the calls of one interval of a timeline.
type Bucket struct {
	Time     time.Time `json:"time"` // its start
	Verdicts Verdicts  `json:"verdicts"`
}

// Timeline counts verdicts in a time range, with one bucket per step, even if empty. The step must be whole minutes.
func (s *Store) Timeline(ctx context.Context, since, until time.Time, step time.Duration) ([]Bucket, error) {
	since = since.UTC().Truncate(step)
	var buckets []Bucket
	for t := since; t.Before(until); t = t.Add(step) {
		buckets = append(buckets, Bucket{Time: t})
	}
	err := s.read(ctx, func(c *database.Conn) {
		rows := c.Query(`SELECT (at - $1) / $3 AS i, sum(allowed), sum(audited), sum(sanitized), sum(held), sum(denied)
			FROM minutes WHERE at >= $1 AND at < $2 GROUP BY i`, database.Nanos(since), database.Nanos(until), int64(step))
		var i int
		var v Verdicts
		for range rows.Each(&i, &v.Allow, &v.Audit, &v.Sanitize, &v.PendingApproval, &v.Deny) {
			buckets[i].Verdicts = v
		}
	})
	return buckets, err
}

// ShadowRule counts the calls to which one rule would have given the verdict Would, had shadow mode been off.
type ShadowRule struct {
	Policy   string       `json:"policy"`
	Rule     string       `json:"rule"`
	Would    lang.Verdict `json:"would"`
	Calls    int64        `json:"calls"`
	Tools    []string     `json:"tools"` // 50 at most
	LastSeen time.Time    `json:"last_seen"`
}

// ShadowRules returns the rules that shadow mode overrode, most calls first. The range is rounded to whole hours.
func (s *Store) ShadowRules(ctx context.Context, since, until time.Time) ([]ShadowRule, error) {
	byRule := map[shadowKey]*ShadowRule{}
	err := s.read(ctx, func(c *database.Conn) {
		rows := c.Query(`SELECT policy, rule, would, tool, sum(calls), max(last_at) FROM shadows
			WHERE last_at >= $1 AND at < $2 GROUP BY policy, rule, would, tool`,
			database.Nanos(since), database.Until(until))
		var key shadowKey
		var tool string
		var calls int64
		var last time.Time
		for range rows.Each(&key.policy, &key.rule, &key.would, &tool, &calls, database.ScanTime(&last)) {
			r := getOrAdd(byRule, key)
			r.Policy, r.Rule, r.Would = key.policy, key.rule, lang.Verdict(key.would)
			r.Calls, r.Tools, r.LastSeen = r.Calls+calls, addNames(r.Tools, tool), latest(r.LastSeen, last)
		}
	})
	return sortedValues(byRule, func(a, b ShadowRule) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls),
			cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Would, b.Would))
	}), err
}
