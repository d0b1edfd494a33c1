package testreport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
)

func (p Policy) caseItems(r *corpus.Report) (items []report.Item) {
	for _, res := range r.Cases {
		if res.Kind != corpus.Case {
			continue
		}
		item := report.Item{ID: "case", Title: res.Name, Place: res.Place}
		if !res.OK {
			item.Level = report.Error
			item.Detail = plain.Line(res.Problem) + "\n" + p.callLines(res.Calls) + p.reason(res.Decision)
		}
		items = append(items, item)
	}
	return items
}

func (p Policy) reason(d lang.Decision) string {
	by := d.Rule
	if place, written := p.Sources[lang.SourceKey("policies", d.Policy, "rules", d.Rule)]; written {
		by += " (" + place.String() + ")"
	}
	return plain.Line(by + ": " + d.Reason)
}

var evasionFixes = map[lang.ArgKind]string{
	corpus.KindJSON:          "a server may parse a string of JSON: name the members that matter, as `arg: $.parent.id`",
	corpus.KindFileInCommand: "find the files that a command names with `touches`, which follows quotes, `cd` and wildcards",
	corpus.KindName:          "list the arguments that may pass, with `only_args`",
	corpus.KindSQL:           "read SQL with `sql`, which parses it as the database does",

	lang.KindPath:    "compare paths with `path_glob`, which reads every spelling",
	lang.KindURL:     "compare hosts with `egress`, which reads every spelling",
	lang.KindCommand: "find commands with `runs`, which looks through wrappers, quotes and the spelling of options",

	"": "compare addresses with `email_domain` or `contains`, and numbers with `gt` or `lt`",
}

// evasionFix gives the advice for each kind of value whose spellings got round a test.
func evasionFix(failed []corpus.Result) string {
	if failed[0].ArgKind == corpus.KindTime {
		return "if the test is meant for certain hours or days, give its call an `at`; " +
			"otherwise a rule's `during` or `expires` lets the call through"
	}
	var fixes []string
	for _, res := range failed {
		if fix := evasionFixes[res.ArgKind]; !slices.Contains(fixes, fix) {
			fixes = append(fixes, fix)
		}
	}
	rule := failed[0].Evaded
	if rule == lang.RuleDefault {
		rule = failed[0].Decision.Rule
	}
	return strings.Join(fixes, ", and ") + ", in the rule " + rule
}

// evasionItems returns one item for each test that has evasions: copies of the test with a value spelled another way.
func (p Policy) evasionItems(r *corpus.Report) (items []report.Item) {
	type test struct {
		name  string
		place lang.Place
	}
	byTest := func(res corpus.Result) (test, bool) { return test{res.Test, res.Place}, res.Kind == corpus.Evasion }
	for _, all := range report.GroupBy(r.Cases, byTest) {
		item := report.Item{ID: "evasion", Title: "other spellings of: " + all[0].Test, Place: all[0].Place}
		if failed := failures(all); len(failed) > 0 {
			first := failed[0]
			item.Level = report.Error
			item.Title = fmt.Sprintf("%d of %s get round the test %q",
				len(failed), report.Count(len(all), "other spelling"), first.Test)
			shown, more := report.Truncate(failed, 3, p.Verbose)
			for _, res := range shown {
				item.Detail += plain.Line(strings.TrimPrefix(res.Name, res.Test+": ")) +
					" gets " + outcome(res) + "\n" + p.callLines(res.Calls)
			}
			if more > 0 {
				item.Detail += fmt.Sprintf("and %d more (--verbose shows them)", more)
			}
			item.Fix = evasionFix(failed)
		}
		items = append(items, item)
	}
	return items
}

func failures(all []corpus.Result) (failed []corpus.Result) {
	for _, res := range all {
		if !res.OK {
			failed = append(failed, res)
		}
	}
	return failed
}

func (p Policy) untestedRuleItems(r *corpus.Report) (items []report.Item) {
	for _, rules := range report.GroupBy(r.Untested, func(id corpus.RuleID) (string, bool) { return id.Policy, true }) {
		var ids []string
		for _, id := range rules {
			ids = append(ids, plain.Line(id.Rule))
		}
		items = append(items, report.Item{
			ID: "untested-rule", Level: report.Note, Place: p.Sources.Rule(rules[0].Policy, rules[0].Rule),
			Title: fmt.Sprintf("no test is decided by %s of the policy %s",
				report.Count(len(rules), "rule"), rules[0].Policy),
			Detail: p.list(ids, 20),
		})
	}
	return items
}
