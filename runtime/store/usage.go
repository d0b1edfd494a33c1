package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
)

// Coverage says whether a rule speaks of a tool.
type Coverage string

// A tool is a Gap if no rule covered some caller's latest call of it.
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

// Tools lists the tools seen, by name. Of the filter it takes Caller, Tool and the times.
func (s *Store) Tools(ctx context.Context, f Filter) ([]Tool, error) {
	s.fresh(ctx)
	until := int64(math.MaxInt64)
	if !f.Until.IsZero() {
		until = nanos(f.Until)
	}
	byName := map[string]*Tool{}
	err := s.read(ctx, func(c *session) {
		var caller, name string
		var sum toolSum
		v := &sum.verdicts
		for range c.query(`SELECT caller, tool, policy, gap, first_at, last_at, `+verdictColumns+` FROM tools
			WHERE $1 IN ('', caller) AND $2 IN ('', tool) AND last_at >= $3 AND first_at < $4`, clean(f.Caller, maxName), clean(f.Tool, maxName), nanos(f.Since), until,
		).each(&caller, &name, &sum.policy, &sum.gap, &sum.first, &sum.last, &v.Allow, &v.Audit, &v.Sanitize, &v.PendingApproval, &v.Deny) {
			t := entry(byName, name)
			if t.Tool = name; sum.gap {
				t.Status = Gap
			}
			t.Verdicts.add(*v)
			t.Status, t.Calls = cmp.Or(t.Status, Covered), t.Verdicts.Total()
			t.Callers, t.Policies = addName(t.Callers, caller), addName(t.Policies, sum.policy)
			t.FirstSeen, t.LastSeen = timeOf(min(cmp.Or(nanos(t.FirstSeen), sum.first), sum.first)), timeOf(max(nanos(t.LastSeen), sum.last))
		}
	})
	tools := values(byName)
	slices.SortFunc(tools, func(a, b Tool) int { return strings.Compare(a.Tool, b.Tool) })
	return tools, err
}

func values[K comparable, V any](m map[K]*V) []V {
	list := make([]V, 0, len(m))
	for _, v := range m {
		list = append(list, *v)
	}
	return list
}

// Bucket counts the calls of one step of time.
type Bucket struct {
	Time     time.Time `json:"time"` // its start
	Verdicts Verdicts  `json:"verdicts"`
}

// Timeline counts verdicts from since to until, with a bucket for every step, empty ones too.
func (s *Store) Timeline(ctx context.Context, since, until time.Time, step time.Duration) ([]Bucket, error) {
	if step < time.Minute || step%time.Minute != 0 || !since.Before(until) || until.Sub(since)/step > MaxLimit {
		return nil, fmt.Errorf("a timeline has from 1 to %d steps, each of whole minutes", MaxLimit)
	}
	s.fresh(ctx)
	since = since.UTC().Truncate(step)
	var buckets []Bucket
	for t := since; t.Before(until); t = t.Add(step) {
		buckets = append(buckets, Bucket{Time: t})
	}
	err := s.read(ctx, func(c *session) {
		var i int
		var v Verdicts
		for range c.query(`SELECT (at - $1) / $3 AS i, sum(allowed), sum(audited), sum(sanitized), sum(held), sum(denied) FROM minutes WHERE at >= $1 AND at < $2 GROUP BY i`,
			nanos(since), nanos(until), int64(step)).each(&i, &v.Allow, &v.Audit, &v.Sanitize, &v.PendingApproval, &v.Deny) {
			buckets[i].Verdicts = v
		}
	})
	return buckets, err
}

// Shadowed is what one rule would have done outside shadow mode.
type Shadowed struct {
	Policy   string       `json:"policy"`
	Rule     string       `json:"rule"`
	Would    lang.Verdict `json:"would"`
	Calls    int64        `json:"calls"`
	Tools    []string     `json:"tools"` // 50 at most
	LastSeen time.Time    `json:"last_seen"`
}

// Shadowed counts by rule, in whole hours, what shadow mode let pass. The rule with the most calls is first.
func (s *Store) Shadowed(ctx context.Context, since, until time.Time) ([]Shadowed, error) {
	s.fresh(ctx)
	if until.IsZero() {
		until = timeOf(math.MaxInt64)
	}
	byRule := map[shadowKey]*Shadowed{}
	err := s.read(ctx, func(c *session) {
		var key shadowKey
		var tool string
		var sum shadowSum
		for range c.query(`SELECT policy, rule, would, tool, sum(calls), max(last_at) FROM shadows WHERE last_at >= $1 AND at < $2 GROUP BY policy, rule, would, tool`,
			nanos(since), nanos(until)).each(&key.policy, &key.rule, &key.would, &tool, &sum.calls, &sum.last) {
			r := entry(byRule, key)
			*r = Shadowed{key.policy, key.rule, lang.Verdict(key.would), r.Calls + sum.calls, addName(r.Tools, tool), timeOf(max(nanos(r.LastSeen), sum.last))}
		}
	})
	rules := values(byRule)
	slices.SortFunc(rules, func(a, b Shadowed) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Would, b.Would))
	})
	return rules, err
}
