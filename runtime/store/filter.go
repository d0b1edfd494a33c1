package store

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
)

// The size of a page.
const (
	DefaultLimit = 100
	MaxLimit     = 1000
)

// Filter selects events. Every field that is set must match exactly.
type Filter struct {
	Kind         EventKind // unless set KindCall or, with an Outcome, KindOutput
	Verdict      lang.Verdict
	Would        lang.Verdict
	Outcome      lang.OutputOutcome
	Surface      lang.Surface
	Tool         string
	Rule         string // the rule that decided, or that would have
	Run          string
	Conversation string
	Request      string
	Caller       string
	Approval     string
	Since, Until time.Time // Until is left out

	Limit  int    // DefaultLimit unless set
	Cursor string // the Next of the page before
	Oldest bool   // oldest first
}

// A field is one thing to filter by.
type field struct {
	name  string
	known []string // with none, any text
	of    func(*Event) string
	want  func(*Filter) *string
}

var verdictNames = []string{"allow", "audit", "sanitize", "pending_approval", "deny"}

// Postings hold hashes of these names, so the names never change.
var fields = []field{
	{"kind", []string{"call", "output", "spend", "approval", "load", "reset", "audit", "all"},
		func(e *Event) string { return string(e.Kind) }, func(f *Filter) *string { return (*string)(&f.Kind) }},
	{"verdict", verdictNames, func(e *Event) string { return string(e.Verdict) }, func(f *Filter) *string { return (*string)(&f.Verdict) }},
	{"would", verdictNames, func(e *Event) string { return string(e.Would) }, func(f *Filter) *string { return (*string)(&f.Would) }},
	{"outcome", []string{"clean", "flagged", "redacted", "blocked"},
		func(e *Event) string { return string(e.Outcome) }, func(f *Filter) *string { return (*string)(&f.Outcome) }},
	{"surface", []string{"mcp", "inbound", "response", "egress"},
		func(e *Event) string { return string(e.Surface) }, func(f *Filter) *string { return (*string)(&f.Surface) }},
	{"tool", nil, func(e *Event) string { return e.Tool }, func(f *Filter) *string { return &f.Tool }},
	{"rule", nil, func(e *Event) string { return e.Rule }, func(f *Filter) *string { return &f.Rule }},
	{"run", nil, func(e *Event) string { return e.Run }, func(f *Filter) *string { return &f.Run }},
	{"conversation", nil, func(e *Event) string { return e.Conversation }, func(f *Filter) *string { return &f.Conversation }},
	{"request", nil, func(e *Event) string { return e.Request }, func(f *Filter) *string { return &f.Request }},
	{"caller", nil, func(e *Event) string { return e.Caller }, func(f *Filter) *string { return &f.Caller }},
	{"approval", nil, func(e *Event) string { return e.ApprovalID }, func(f *Filter) *string { return &f.Approval }},
}

// A condition is a field with a value.
type condition struct{ name, value string }

// conditions yields all that the event meets.
func (e *Event) conditions(yield func(condition) bool) {
	for i := range fields {
		if value := fields[i].of(e); value != "" && !yield(condition{fields[i].name, value}) {
			return
		}
	}
	if (e.Kind == KindCall || e.Kind == KindLoad) && !yield(condition{"kind", string(KindAudit)}) {
		return
	}
	if e.WouldRule != "" {
		yield(condition{"rule", e.WouldRule})
	}
}

func (f Filter) conditions() (conditions []condition) {
	if f.Outcome != "" {
		f.Kind = cmp.Or(f.Kind, KindOutput)
	}
	if f.Kind = cmp.Or(f.Kind, KindCall); f.Kind == KindAll {
		f.Kind = ""
	}
	for _, field := range fields {
		if value := *field.want(&f); value != "" {
			conditions = append(conditions, condition{field.name, clean(value, maxName)})
		}
	}
	return conditions
}

func (e *Event) meets(conditions []condition) bool {
	has := slices.Collect(e.conditions)
	return !slices.ContainsFunc(conditions, func(c condition) bool { return !slices.Contains(has, c) })
}

func (f Filter) limit() int { return min(cmp.Or(max(f.Limit, 0), DefaultLimit), MaxLimit) }

// ParseFilter reads a query string. A time is RFC 3339, a date, or a duration such as 2h, which counts back from now.
// Unless the query names a kind or an outcome, the kind is KindAudit.
func ParseFilter(query url.Values, now time.Time) (Filter, error) {
	var f Filter
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if len(query[name]) > 1 {
			return Filter{}, fmt.Errorf("%s is given twice: a filter takes one value", name)
		}
		if err := f.set(name, query.Get(name), now); err != nil {
			return Filter{}, err
		}
	}
	if f.Outcome == "" {
		f.Kind = cmp.Or(f.Kind, KindAudit)
	}
	if !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return Filter{}, fmt.Errorf("since (%s) is not before until (%s)", f.Since.Format(time.RFC3339), f.Until.Format(time.RFC3339))
	}
	return f, nil
}

func (f *Filter) set(name, value string, now time.Time) (err error) {
	names := []string{"since", "until", "limit", "cursor", "order"}
	for _, field := range fields {
		names = append(names, field.name)
		if field.name == name || name == "request_id" && field.name == "request" {
			*field.want(f), err = choose(name, value, field.known)
			return err
		}
	}
	switch {
	case !slices.Contains(names, name):
		return fmt.Errorf("unknown filter %q%s", name, spell.Hint(name, names))
	case value == "":
	case name == "since":
		f.Since, err = parseTime(name, value, now)
	case name == "until":
		f.Until, err = parseTime(name, value, now)
	case name == "order":
		value, err = choose(name, value, []string{"newest", "oldest"})
		f.Oldest = value == "oldest"
	case name == "cursor":
		f.Cursor = value
		_, err = parsePlace(value)
	default:
		if f.Limit, err = strconv.Atoi(value); err != nil || f.Limit < 1 || f.Limit > MaxLimit {
			return fmt.Errorf("limit %q is not a number from 1 to %d", value, MaxLimit)
		}
	}
	return err
}

func choose(name, value string, known []string) (string, error) {
	if known == nil || value == "" {
		return value, nil
	}
	if lower := strings.ToLower(value); slices.Contains(known, lower) {
		return lower, nil
	}
	return "", fmt.Errorf("%s %q is not one of %s%s", name, value, strings.Join(known, ", "), spell.Hint(value, known))
}

func parseTime(name, value string, now time.Time) (time.Time, error) {
	if ago, err := lang.ParseDuration(value); err == nil {
		return now.Add(-time.Duration(ago)), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.Parse(layout, value); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s %q is not a time: write 2h or 7d for so long ago, 2026-05-31 (UTC), or 2026-05-31T14:00:00Z", name, value)
}

// A place orders events and runs, and is what a cursor says.
type place struct{ at, id int64 }

func (p place) compare(q place) int { return cmp.Or(cmp.Compare(p.at, q.at), cmp.Compare(p.id, q.id)) }

func (p place) String() string { return fmt.Sprintf("%x.%x", p.at, p.id) }

func parsePlace(cursor string) (p place, err error) {
	if _, err = fmt.Sscanf(cursor, "%x.%x", &p.at, &p.id); err != nil || p.String() != cursor {
		return place{}, fmt.Errorf("cursor %q is not the `next` of a page", cursor)
	}
	return p, nil
}
