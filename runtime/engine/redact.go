package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// redactor is what one or more sanitize rules replace.
type redactor struct {
	detectors detect.Set
	custom    []*regexp.Regexp
}

func newRedactor(source *lang.Rule) (redactor, error) {
	detectors, err := detect.Parse(source.Redact...)
	if err != nil {
		return redactor{}, fmt.Errorf("redact: %w", err)
	}
	x := redactor{detectors: detectors}
	for _, pattern := range source.RedactRegex {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return redactor{}, fmt.Errorf("redact_regex: %w", err)
		}
		x.custom = append(x.custom, re)
	}
	return x, nil
}

func (x redactor) apply(v *jsonval.Value) *jsonval.Value {
	if v == nil {
		return nil
	}
	redacted, _ := detect.RedactValue(v, x.detectors, x.custom...)
	return redacted
}

func (x redactor) finds(v *jsonval.Value) bool { return x.apply(v) != v }

// rewrite is the call after some rules' redactions.
type rewrite struct {
	by           []*rule
	args, inputs *jsonval.Value
	misshapen    string
	// again is the redacted call as a call of its own, if redaction may have changed what it does.
	again *evaluation
}

func (m *evaluation) applyRedaction(r *ruling, v view) {
	if len(r.redactors) == 0 || r.verdict == lang.Deny || m.rewritten {
		return
	}
	w := m.rewriteBy(r.redactors)
	r.rewrite = w
	if w.misshapen != "" {
		r.tighten(lang.Deny, lang.RuleSchema, "after redaction, "+w.misshapen)
	}
	if w.again != nil {
		if next := w.again.judge(noHistory{}, v); !next.verdict.Passes() {
			r.holds = append(r.holds, next.holds...)
			r.tighten(next.verdict, next.rule, "after redaction, "+next.reason)
		}
	}
}

func (m *evaluation) rewriteBy(rules []*rule) *rewrite {
	for _, w := range m.rewrites {
		if slices.Equal(w.by, rules) {
			return w
		}
	}
	var all redactor
	for _, r := range rules {
		all.detectors, all.custom = all.detectors|r.redact.detectors, append(all.custom, r.redact.custom...)
	}
	w := &rewrite{by: rules, args: all.apply(m.call.Args), inputs: all.apply(m.call.Inputs)}
	w.misshapen = m.validate(w.args)
	if steered("", m.call.Args, w.args) || steered("", m.call.Inputs, w.inputs) {
		call := m.call
		call.Args, call.Inputs = w.args, w.inputs
		w.again = &evaluation{engine: m.engine, policy: m.policy, cost: m.cost, rewritten: true, validated: true}
		m.engine.learn(&w.again.facts, call)
		w.again.collect()
	}
	m.rewrites = append(m.rewrites, w)
	return w
}

// steered reports whether redaction touched a path, URL or command, or JSON that may hold one.
// Taking a slash or a quote out of one can make it lead somewhere else.
func steered(key string, before, after *jsonval.Value) bool {
	if before == after {
		return false
	}
	if before.Kind() != after.Kind() || before.Len() != after.Len() {
		return before.Len() > 0
	}
	for i, child := range before.Children() {
		if before.Kind() == jsonval.Object {
			key = child.Key
		}
		if steered(key, child.Value, after.Children()[i].Value) {
			return true
		}
	}
	text := before.Text()
	return text != "" && (match.KindOf(key) != "" || match.LooksLikeJSON(text) || strings.Contains(text, "/..") || strings.Contains(text, `\..`))
}
