package store

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// story appends a morning of two callers, digesting as it goes so that every roll-up is added to.
func story(t *testing.T, s *Store) {
	cents := func(n string) lang.Amount { return must(lang.ParseAmount(n)) }
	for i, e := range []audit.Event{
		{Caller: "ann", Run: "r1", Conversation: "c", Tool: "f.read", Verdict: lang.Allow, CostCents: cents("0.1"), Gap: true},
		{Caller: "ann", Run: "r1", Conversation: "c", Tool: "f.read", Kind: audit.KindOutput, Outcome: lang.Flagged},
		{Caller: "ann", Run: "r1", Conversation: "c", Tool: "m.send", Verdict: lang.Deny, CostCents: cents("50"), Request: "req"},
		{Caller: "ann", Run: "r2", Conversation: "c", Tool: "f.read", Verdict: lang.Allow, CostCents: cents("0.2")},
		{Caller: "ann", Run: "r2", Conversation: "c", Tool: "f.read", Verdict: lang.Allow, CostCents: cents("0.2"), Repeat: true},
		{Caller: "ann", Run: "r1", Model: "big", Kind: audit.KindSpend, CostCents: cents("0.2")},
		{Caller: "bob", Run: "r1", Tool: "x.new", Verdict: lang.Audit, Gap: true, Policy: "p", Would: lang.Deny, WouldRule: "no"},
		{Caller: "bob", Run: "r1", Tool: "m.send", Verdict: lang.Audit, Policy: "p", Would: lang.Deny, WouldRule: "no"},
	} {
		if e.Time = epoch.Add(time.Duration(i) * 10 * time.Minute); e.Kind == "" {
			e.Kind = audit.KindCall
		}
		check(t, errors.Join(s.Audit.Append(t.Context(), e), s.Audit.CatchUp(t.Context())))
	}
}

func runNames(runs []analytics.Run) (names []string) {
	for _, r := range runs {
		names = append(names, r.Caller+"/"+r.Run+r.Conversation)
	}
	return names
}

func TestRuns(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		story(t, s)
		for want, f := range map[string]audit.Filter{
			"[bob/r1 ann/r1 ann/r2]": {},
			"[ann/r2 ann/r1 bob/r1]": {Oldest: true},
			"[bob/r1 ann/r1]":        {Tool: "m.send"},
			"[ann/r1 ann/r2]":        {Conversation: "c"},
			"[ann/r1]":               {Request: "req"},
			"[bob/r1]":               {Since: epoch.Add(time.Hour)},
			"[]":                     {Verdict: lang.Deny, Caller: "bob"},
		} {
			var got []string
			for f.Limit = 1; ; {
				page := must(s.Analytics.Runs(ctx, analytics.ByRun, f))
				if got, f.Cursor = append(got, runNames(page.Runs)...), page.Next; f.Cursor == "" {
					break
				}
			}
			if fmt.Sprint(got) != want {
				t.Errorf("%+v: got %v, want %s", f, got, want)
			}
		}
		trace := must(s.Analytics.Trace(ctx, "r1", audit.Filter{Caller: "ann"}))
		want := []analytics.Run{{
			Run: "r1", Caller: "ann", FirstSeen: epoch, LastSeen: epoch.Add(50 * time.Minute), Calls: 2, Verdicts: analytics.Verdicts{Allow: 1, Deny: 1},
			Outputs: analytics.Outputs{Flagged: 1}, CostCents: must(lang.ParseAmount("0.3")), Tools: []string{"f.read", "m.send"}, Models: []string{"big"},
		}}
		if database.Encode(trace.Runs) != database.Encode(want) || len(trace.Events) != 4 || trace.Events[3].Kind != audit.KindSpend {
			t.Errorf("trace = %s", database.Encode(trace))
		}
		if _, err := s.Analytics.Trace(ctx, "r3", audit.Filter{}); !errors.Is(err, ErrNotFound) {
			t.Errorf("an unknown run: %v", err)
		}
		if runs := must(s.Analytics.Runs(ctx, analytics.ByConversation, audit.Filter{})).Runs; len(runs) != 1 || runs[0].Calls != 4 || runs[0].CostCents.String() != "0.3" {
			t.Errorf("conversations = %+v", runs)
		}
	})
}

func TestManyRunsThatMatchArePagedInOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		events := make([]audit.Event, 2200)
		for i := range events {
			events[i] = call(epoch.Add(time.Duration(i)*time.Second), "a", "t", lang.Allow)
			if events[i].Run = fmt.Sprint(i); i%20 == 18 {
				events[i].Verdict = lang.Deny
			}
		}
		check(t, s.Audit.Append(t.Context(), events...))
		if got := runNames(must(s.Analytics.Runs(t.Context(), analytics.ByRun, audit.Filter{Caller: "a", Verdict: lang.Allow, Limit: 2})).Runs); !slices.Equal(got, []string{"a/2199", "a/2197"}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestToolsTimelineAndShadow(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		story(t, s)
		var tools []string
		for _, tool := range must(s.Analytics.Tools(t.Context(), audit.Filter{})) {
			tools = append(tools, fmt.Sprint(tool.Tool, " ", tool.Status, " ", tool.Calls, tool.Callers))
		}
		if want := []string{"f.read covered 3 [ann]", "m.send covered 2 [ann bob]", "x.new gap 1 [bob]"}; !slices.Equal(tools, want) {
			t.Errorf("tools = %q", tools)
		}
		buckets := must(s.Analytics.Timeline(t.Context(), epoch.Add(time.Minute), epoch.Add(3*time.Hour), time.Hour))
		if want := []analytics.Bucket{
			{Time: epoch, Verdicts: analytics.Verdicts{Allow: 3, Deny: 1}},
			{Time: epoch.Add(time.Hour), Verdicts: analytics.Verdicts{Audit: 2}},
			{Time: epoch.Add(2 * time.Hour)},
		}; !reflect.DeepEqual(buckets, want) {
			t.Errorf("timeline = %+v", buckets)
		}
		rules := must(s.Analytics.ShadowRules(t.Context(), epoch, time.Time{}))
		if want := []analytics.ShadowRule{{Policy: "p", Rule: "no", Would: lang.Deny, Calls: 2, Tools: []string{"m.send", "x.new"}, LastSeen: epoch.Add(70 * time.Minute)}}; !reflect.DeepEqual(rules, want) {
			t.Errorf("shadowed = %+v", rules)
		}
	})
}

func TestALoadListsItsChangedRules(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		rule := func(id string, v lang.Verdict) lang.Rule { return lang.Rule{ID: id, Verdict: v} }
		a, b, c := rule("a", lang.Allow), rule("b", lang.Deny), rule("c", lang.Audit)
		for _, step := range []struct {
			policy lang.Policy
			want   string
		}{
			{lang.Policy{Rules: []lang.Rule{a, b}}, "[p/a p/b p/default]"},
			{lang.Policy{Rules: []lang.Rule{a, b}}, "[]"},
			{lang.Policy{Rules: []lang.Rule{c, a, b}}, "[p/c]"},
			{lang.Policy{Rules: []lang.Rule{c, b, a}}, "[p/a p/b]"},
			{lang.Policy{Rules: []lang.Rule{rule("c", lang.Deny), b}}, "[p/a p/c]"},
			{lang.Policy{Rules: []lang.Rule{rule("c", lang.Deny)}, Guards: []lang.Rule{b}, DefaultVerdict: lang.Deny}, "[p/b p/default]"},
		} {
			changed := must(s.Rules.RecordLoad(t.Context(), &lang.Document{Policies: map[string]lang.Policy{"p": step.policy}}, "sha256:x"))
			recorded := must(s.Audit.Search(t.Context(), audit.Filter{Kind: audit.KindAudit})).Events[0].Changed
			if fmt.Sprint(changed) != step.want || fmt.Sprint(recorded) != step.want {
				t.Errorf("changed %v, recorded %v, want %s", changed, recorded, step.want)
			}
		}
	})
}
