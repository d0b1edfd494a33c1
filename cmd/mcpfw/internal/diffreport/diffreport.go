// Package diffreport turns a semantic diff into a report section for a reviewer. Start at [Section].
package diffreport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/textdiff"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lint/diff"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

const (
	maxNames      = 6
	maxLineLength = 400
	maxCalls      = 12
)

// Input contains the two bundles that were compared, and the options for the report.
type Input struct {
	Old, New *bundle.Bundle // Old may be nil
	Sources  lang.Sources   // where New's rules are written
	// FailOnWider reports a change as an error, not a warning, if it lets more calls through or the diff cannot tell.
	FailOnWider bool
}

// Section lists first the changes that let more calls through (wider), then those that the diff could not classify
// (undecided), then those that let fewer through (narrower). A change that several policies share appears once.
func Section(r *diff.Report, in Input) report.Section {
	s := report.Section{Name: "diff", Diff: textDiff(in)}
	level := report.Warning
	if in.FailOnWider {
		level = report.Error
	}
	counts := map[diff.Result]int{}
	var narrower []report.Item
	byChange := func(c diff.Change) (string, bool) { return fmt.Sprint(c.Direction, c.Message, c.Tools), true }
	for _, group := range report.GroupBy(r.Changes, byChange) {
		c := group[0]
		policies := distinctNames(group, func(c diff.Change) string { return c.Policy })
		item := report.Item{
			ID: string(c.Direction), Level: level, Title: c.Message, Place: in.Sources.Find(c.Source...),
			Detail: exampleText(c) + scopeText(policies, c.Tools, c.Calls != nil, in),
		}
		counts[c.Direction]++
		if c.Direction == diff.Wider {
			s.Items = append(s.Items, item)
		} else {
			item.Level = report.Note
			narrower = append(narrower, item)
		}
	}
	byMessage := func(u diff.Undecided) (string, bool) { return fmt.Sprint(u.Message, u.Tools), true }
	for _, group := range report.GroupBy(r.Undecided, byMessage) {
		u := group[0]
		counts[diff.Unknown]++
		item := report.Item{
			ID: string(diff.Unknown), Level: level, Title: u.Message, Place: in.Sources.Find(u.Source...),
			Detail: scopeText(distinctNames(group, func(u diff.Undecided) string { return u.Policy }), u.Tools, false, in),
		}
		if u.Policy != "" && u.Rules != nil {
			item.Detail += "rules: " + report.List(u.Rules, maxNames, false) + "\n"
		}
		s.Items = append(s.Items, item)
	}
	s.Items = append(s.Items, narrower...)
	if len(r.Resets) > 0 {
		s.Items = append(s.Items, report.Item{
			ID: "history", Level: report.Note,
			Title: "a reload resets the history of " + report.List(r.Resets, maxNames, false),
			Detail: "What these count has changed, " +
				"so calls made before the reload no longer count for them: their limits refill once.",
		})
	}
	for _, note := range r.Notes {
		s.Items = append(s.Items, report.Item{ID: "note", Level: report.Note, Title: note})
	}
	s.Summary = summary(r.Result, counts)
	if len(r.Resets) > 0 {
		s.Summary += "; but a reload resets history"
	}
	return s
}

func distinctNames[T any](group []T, name func(T) string) (all []string) {
	for _, one := range group {
		if n := name(one); n != "" && !slices.Contains(all, n) {
			all = append(all, n)
		}
	}
	return all
}

// scopeText lists the tools and policies that a change applies to, unless its example already makes that clear.
func scopeText(policies, tools []string, hasExample bool, in Input) (text string) {
	if len(tools) > 1 || len(tools) == 1 && !hasExample {
		text += "tools: " + report.List(tools, maxNames, false) + "\n"
	}
	if len(policies) > 0 && len(in.New.Document.Policies) > 1 {
		text += "policies: " + report.List(policies, maxNames, false) + "\n"
	}
	return text
}

// exampleText shows the calls that demonstrate a change, with the old and the new decision.
func exampleText(c diff.Change) string {
	if c.Calls == nil {
		return ""
	}
	var lines []string
	for rest := c.Calls; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(call *jsonval.Value) bool { return !call.Equal(rest[0]) })
		if n < 0 {
			n = len(rest)
		}
		line := plain.Cut(rest[0].String(), maxLineLength)
		rest = rest[n:]
		if n > 1 {
			line += fmt.Sprintf("  (%d times)", n)
		}
		lines = append(lines, line)
	}
	if n := len(lines); n > maxCalls {
		lines = slices.Replace(lines, maxCalls/2, n-maxCalls/2, "… (all are in --format json)")
	}
	return fmt.Sprintf("%s\n  was: %s\n  now: %s\n",
		strings.Join(lines, "\n"), decisionText(c.Kind, c.Old), decisionText(c.Kind, c.New))
}

func decisionText(kind diff.Kind, d *diff.Decision) string {
	text := fmt.Sprintf("%s (%s)", d.Verdict, d.Rule)
	switch {
	case kind == diff.Output:
		return "output " + string(d.Output)
	case kind == diff.Redaction && d.Args != nil:
		return text + " as " + plain.Cut(d.Args.String(), maxLineLength)
	case kind == diff.Approvers:
		return text + ", for " + releaseText(d.Requirements)
	}
	return text
}

// releaseText says whose approval a held call needs.
func releaseText(all engine.Requirements) string {
	if all.Confirmable() {
		return "the user at the client, or any approver"
	}
	var parts []string
	for _, r := range all {
		switch who := strings.Join(r.Approvers, " or "); {
		case r.Quorum > 1 && who == "":
			parts = append(parts, fmt.Sprintf("any %d approvers", r.Quorum))
		case r.Quorum > 1:
			parts = append(parts, fmt.Sprintf("%d people of %s", r.Quorum, who))
		case who != "":
			parts = append(parts, who)
		}
	}
	return cmp.Or(strings.Join(slices.Compact(parts), ", and "), "any approver")
}

func summary(result diff.Result, counts map[diff.Result]int) string {
	var parts []string
	for _, kind := range []diff.Result{diff.Wider, diff.Unknown, diff.Narrower} {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[kind], kind))
		}
	}
	text := map[diff.Result]string{
		diff.Same:     "same: proved to let the same calls through",
		diff.Narrower: "narrower: proved to let nothing new through",
		diff.Wider:    "wider: it lets through what was stopped",
		diff.Unknown:  "unknown: a person must judge whether it lets more through",
	}[result]
	if parts == nil {
		return text
	}
	return text + " (" + strings.Join(parts, ", ") + ")"
}

// textDiff returns a unified diff of the bundles as text. It hides credentials, because a report may be shown to people
// who cannot read the policy.
func textDiff(in Input) string {
	if in.Old == nil || in.Old.Digest == in.New.Digest {
		return ""
	}
	old, new := bundle.Text(masked(in.Old.Document)), bundle.Text(masked(in.New.Document))
	text, _ := detect.Redact(textdiff.Unified("old", "new", old, new), detect.Secret)
	return text
}

var reference = lazyregexp.New(`^\w* ?(\$\{\w+(:-)?\}|\{\{(subject|claims\.[^{}]+)\}\})$`)

// masked hides the values of headers and client secrets, which a detector might not
// recognise. It keeps ${NAME} references and placeholders.
func masked(doc *lang.Document) *lang.Document {
	hide := func(text string) string {
		if reference().MatchString(text) {
			return text
		}
		return "[hidden]"
	}
	hideAll := func(headers map[string]string) map[string]string {
		headers = maps.Clone(headers)
		for name, value := range headers {
			headers[name] = hide(value)
		}
		return headers
	}
	shown := *doc
	shown.Servers, shown.Providers = maps.Clone(doc.Servers), maps.Clone(doc.Providers)
	for name, s := range shown.Servers {
		s.Headers, s.URL = hideAll(s.Headers), hideDefaults("", s.URL)
		s.Command, s.Env = slices.Clone(s.Command), maps.Clone(s.Env)
		for i := 1; i < len(s.Command); i++ {
			s.Command[i] = hideDefaults(strings.TrimLeft(s.Command[i-1], "-"), s.Command[i])
		}
		for variable, value := range s.Env {
			s.Env[variable] = hideDefaults(variable, value)
		}
		if s.OAuth != nil {
			s.OAuth = new(*s.OAuth)
			s.OAuth.ClientSecret = hide(s.OAuth.ClientSecret)
		}
		shown.Servers[name] = s
	}
	for name, p := range shown.Providers {
		p.Headers, p.URL = hideAll(p.Headers), hideDefaults("", p.URL)
		shown.Providers[name] = p
	}
	return &shown
}

// hideDefaults hides the defaults in a setting's text that may be credentials. The detectors take ${…} for a placeholder.
func hideDefaults(setting, text string) string {
	isSecret := detect.ScanField(setting, lang.WithEnvDefaults(text), detect.Secret) != 0
	return lang.ReplaceEnvDefaults(text, func(name, fallback string) string {
		if fallback != "" && (isSecret || detect.NamesCredential(name)) {
			fallback = "[hidden]"
		}
		return "${" + name + ":-" + fallback + "}"
	})
}
