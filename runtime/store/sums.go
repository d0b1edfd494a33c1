package store

import (
	"time"

	"github.com/mcpfw/mcpfw/lang"
)

// Verdicts counts calls by their verdict.
type Verdicts struct {
	Allow           int64 `json:"allow"`
	Audit           int64 `json:"audit"`
	Sanitize        int64 `json:"sanitize"`
	PendingApproval int64 `json:"pending_approval"`
	Deny            int64 `json:"deny"`
}

func (v *Verdicts) counters() [5]*int64 {
	return [5]*int64{&v.Allow, &v.Audit, &v.Sanitize, &v.PendingApproval, &v.Deny}
}

func (v *Verdicts) count(verdict lang.Verdict) { *v.counters()[verdict.Strictness()]++ }

func (v *Verdicts) add(more Verdicts) {
	for i, n := range more.counters() {
		*v.counters()[i] += *n
	}
}

// Total returns the number of calls.
func (v Verdicts) Total() int64 { return v.Allow + v.Audit + v.Sanitize + v.PendingApproval + v.Deny }

const verdictColumns = `allowed, audited, sanitized, held, denied`

func addVerdicts(table string) string {
	return `allowed = ` + table + `.allowed + excluded.allowed, audited = ` + table + `.audited + excluded.audited, sanitized = ` + table +
		`.sanitized + excluded.sanitized, held = ` + table + `.held + excluded.held, denied = ` + table + `.denied + excluded.denied`
}

// sums is what some events add to each roll-up.
type sums struct {
	minutes map[int64]*Verdicts
	tools   map[[2]string]*toolSum // by caller and tool
	hours   map[hourKey]*hourSum
	shadows map[shadowKey]*shadowSum
	groups  map[groupKey]*group
}

type toolSum struct {
	policy      string
	gap         bool
	first, last int64
	verdicts    Verdicts
}

type hourKey struct {
	at           int64
	caller, tool string
}

type hourSum struct {
	calls int64
	cents float64
}

type shadowKey struct {
	policy, rule, would, tool string
	at                        int64
}

type shadowSum struct{ calls, last int64 }

// entry returns a map's value, making it if it is missing.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	v := m[key]
	if v == nil {
		v = new(V)
		m[key] = v
	}
	return v
}

// sumUp takes events in the order of time.
func sumUp(events []*Event) *sums {
	s := &sums{map[int64]*Verdicts{}, map[[2]string]*toolSum{}, map[hourKey]*hourSum{}, map[shadowKey]*shadowSum{}, map[groupKey]*group{}}
	for _, e := range events {
		if e.Run != "" {
			entry(s.groups, groupKey{ByRun, e.Caller, e.Run}).add(e, ByRun)
		}
		if e.Conversation != "" {
			entry(s.groups, groupKey{ByConversation, e.Caller, e.Conversation}).add(e, ByConversation)
		}
		if e.Kind == KindCall {
			s.addCall(e)
		}
		if e.Would != "" && !e.Repeat {
			shadow := entry(s.shadows, shadowKey{e.Policy, e.WouldRule, string(e.Would), e.Tool, nanos(e.Time.Truncate(time.Hour))})
			shadow.calls, shadow.last = shadow.calls+1, nanos(e.Time)
		}
		if e.Kind == KindSpend || e.isAttempt() {
			hour := entry(s.hours, hourKey{nanos(e.Time.Truncate(time.Hour)), e.Caller, e.Tool})
			if e.Kind == KindCall {
				hour.calls++
			}
			if e.spends() {
				cents, _ := e.CostCents.Rat().Float64()
				hour.cents += cents
			}
		}
	}
	return s
}

// isAttempt leaves out what is only a second sight of a call, and tools that were only offered.
func (e *Event) isAttempt() bool {
	return e.Kind == KindCall && !e.Repeat && e.Surface != lang.SurfaceInbound
}

func (e *Event) spends() bool {
	return !e.CostCents.IsZero() && (e.Kind == KindSpend || e.Passed() && !e.Repeat)
}

func (s *sums) addCall(e *Event) {
	at := nanos(e.Time)
	entry(s.minutes, nanos(e.Time.Truncate(time.Minute))).count(e.Verdict)
	if e.Rule != lang.RuleMethods {
		tool := entry(s.tools, [2]string{e.Caller, e.Tool})
		if tool.first == 0 {
			tool.first = at
		}
		tool.policy, tool.gap, tool.last = e.Policy, e.Gap, at
		tool.verdicts.count(e.Verdict)
	}
}

func (s *sums) write(c *session) {
	var minutes, tools, hours, shadows []any
	for at, v := range s.minutes {
		minutes = append(minutes, at, v.Allow, v.Audit, v.Sanitize, v.PendingApproval, v.Deny)
	}
	c.insert(`INSERT INTO minutes (at, `+verdictColumns+`) VALUES %s ON CONFLICT (at) DO UPDATE SET `+addVerdicts("minutes"), 6, minutes)

	for key, t := range s.tools {
		v := t.verdicts
		tools = append(tools, key[0], key[1], t.policy, t.gap, t.first, t.last, v.Allow, v.Audit, v.Sanitize, v.PendingApproval, v.Deny)
	}
	c.insert(`INSERT INTO tools (caller, tool, policy, gap, first_at, last_at, `+verdictColumns+`) VALUES %s ON CONFLICT (caller, tool) DO UPDATE SET
		policy = CASE WHEN excluded.last_at >= tools.last_at THEN excluded.policy ELSE tools.policy END,
		gap = CASE WHEN excluded.last_at >= tools.last_at THEN excluded.gap ELSE tools.gap END,
		first_at = `+lesser("tools.first_at", "excluded.first_at")+`, last_at = `+greater("tools.last_at", "excluded.last_at")+`, `+addVerdicts("tools"), 11, tools)

	for key, h := range s.hours {
		hours = append(hours, key.at, key.caller, key.tool, h.calls, h.cents)
	}
	c.insert(`INSERT INTO hours (at, caller, tool, calls, cents) VALUES %s ON CONFLICT (at, caller, tool) DO UPDATE SET
		calls = hours.calls + excluded.calls, cents = hours.cents + excluded.cents`, 5, hours)

	for key, sum := range s.shadows {
		shadows = append(shadows, key.policy, key.rule, key.would, key.tool, key.at, sum.calls, sum.last)
	}
	c.insert(`INSERT INTO shadows (policy, rule, would, tool, at, calls, last_at) VALUES %s ON CONFLICT (policy, rule, would, tool, at) DO UPDATE SET
		calls = shadows.calls + excluded.calls, last_at = `+greater("shadows.last_at", "excluded.last_at"), 7, shadows)

	writeGroups(c, s.groups)
}
