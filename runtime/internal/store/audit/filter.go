package audit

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
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

const (
	DefaultLimit = 100
	MaxLimit     = 1000
)

// Filter selects events. Every field that is set must match exactly.
type Filter struct {
	Kind         Kind // the default is KindCall or, with an Outcome, KindOutput
	Verdict      lang.Verdict
	Would        lang.Verdict
	Outcome      lang.OutputOutcome
	Surface      lang.Surface
	Tool         string
	Rule         string // the rule that decided, or that would have without shadow mode
	Run          string
	Conversation string
	Request      string
	Caller       string
	Subject      string
	Approval     string
	Since, Until time.Time // Until is exclusive

	Limit  int    // the default is DefaultLimit
	Cursor string // the previous page's Next
	Oldest bool   // oldest first
}

// fields lists a filter's fields, from least to most selective. Never change a name: the index stores its hash.
var fields = [...]struct {
	name  string
	known []string // nil allows any text
}{
	{"kind", []string{"call", "output", "spend", "approval", "load", "reset", "retention", "sign_in", "audit", "all"}},
	{"verdict", verdictNames},
	{"would", verdictNames},
	{"outcome", []string{"clean", "flagged", "redacted", "blocked", "not_sent"}},
	{"surface", []string{"mcp", "inbound", "response", "egress"}},
	{name: "tool"}, {name: "rule"}, {name: "run"}, {name: "conversation"},
	{name: "request"}, {name: "caller"}, {name: "subject"}, {name: "approval"},
}

var verdictNames = []string{"allow", "audit", "sanitize", "pending_approval", "deny"}

// values returns the filter's value for each of [fields].
func (f *Filter) values() [len(fields)]*string {
	return [...]*string{(*string)(&f.Kind), (*string)(&f.Verdict), (*string)(&f.Would), (*string)(&f.Outcome),
		(*string)(&f.Surface), &f.Tool, &f.Rule, &f.Run, &f.Conversation, &f.Request, &f.Caller, &f.Subject, &f.Approval}
}

// Condition is one test of a filter: an event's Field must equal Value.
type Condition struct{ Field, Value string }

// Conditions yields every condition that the event meets.
func (e *Event) Conditions(yield func(Condition) bool) {
	values := [len(fields)]string{string(e.Kind), string(e.Verdict), string(e.Would), string(e.Outcome),
		string(e.Surface), e.Tool, e.Rule, e.Run, e.Conversation, e.Request, e.Caller, e.Subject, e.ApprovalID}
	for i, value := range values {
		if value != "" && !yield(Condition{fields[i].name, value}) {
			return
		}
	}
	if (e.Kind == KindCall || e.Kind == KindLoad) && !yield(Condition{"kind", string(KindAudit)}) {
		return
	}
	if e.WouldRule != "" {
		yield(Condition{"rule", e.WouldRule})
	}
}

// Conditions returns the filter's conditions, except its time range, from least to most selective.
func (f Filter) Conditions() (conditions []Condition) {
	if f.Outcome == lang.NotSent { // calls have this outcome too
		f.Kind = cmp.Or(f.Kind, KindAll)
	} else if f.Outcome != "" {
		f.Kind = cmp.Or(f.Kind, KindOutput)
	}
	f.Kind = cmp.Or(f.Kind, KindCall)
	if f.Kind == KindAll {
		f.Kind = ""
	}
	for i, value := range f.values() {
		maxLen := database.MaxName
		if value == &f.Subject {
			maxLen = lang.MaxSubjectBytes
		}
		if *value != "" {
			conditions = append(conditions, Condition{fields[i].name, database.Clean(*value, maxLen)})
		}
	}
	return conditions
}

func (e *Event) meets(conditions []Condition) bool {
	has := slices.Collect(e.Conditions)
	return !slices.ContainsFunc(conditions, func(c Condition) bool { return !slices.Contains(has, c) })
}

// PageSize returns the filter's Limit, capped at MaxLimit. The default is DefaultLimit.
func (f Filter) PageSize() int { return min(cmp.Or(max(f.Limit, 0), DefaultLimit), MaxLimit) }

// ParseFilter reads a query string. A time is RFC 3339, a date, or a duration such as 2h, which counts back from now.
// If the query names neither a kind nor an outcome, the kind is KindAudit.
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
		return Filter{}, fmt.Errorf("since (%s) is not before until (%s)",
			f.Since.Format(time.RFC3339), f.Until.Format(time.RFC3339))
	}
	return f, nil
}

func (f *Filter) set(name, value string, now time.Time) (err error) {
	names := []string{"since", "until", "limit", "cursor", "order"}
	for i, field := range fields {
		names = append(names, field.name)
		if field.name == name || name == "request_id" && field.name == "request" {
			*f.values()[i], err = parseChoice(name, value, field.known)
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
		value, err = parseChoice(name, value, []string{"newest", "oldest"})
		f.Oldest = value == "oldest"
	case name == "cursor":
		f.Cursor = value
		_, err = ParseCursor(value)
	default:
		f.Limit, err = strconv.Atoi(value)
		if err != nil || f.Limit < 1 || f.Limit > MaxLimit {
			return fmt.Errorf("limit %q is not a number from 1 to %d", value, MaxLimit)
		}
	}
	return err
}

func parseChoice(name, value string, known []string) (string, error) {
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
	layouts := []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04", time.DateOnly}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, value); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s %q is not a time: write 2h or 7d for so long ago, "+
		"2026-05-31 (UTC), or 2026-05-31T14:00:00Z", name, value)
}

// Cursor is where a page ended. Events and runs are sorted by time, and then by id.
type Cursor struct{ At, ID int64 }

func (c Cursor) String() string { return fmt.Sprintf("%x.%x", c.At, c.ID) }

func ParseCursor(text string) (c Cursor, err error) {
	if _, err := fmt.Sscanf(text, "%x.%x", &c.At, &c.ID); err != nil || c.String() != text {
		return Cursor{}, fmt.Errorf("cursor %q is not the `next` of a page", text)
	}
	return c, nil
}
