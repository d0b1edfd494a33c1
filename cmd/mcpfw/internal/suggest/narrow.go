package suggest

import (
	"fmt"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/corpus/destination"
	"github.com/mcpfw/mcpfw/lang"
)

// Narrow is a rule that goes before a drafted hold, and lets the tool reach the destinations that are listed or trusted.
type Narrow struct {
	ID string `json:"id"`
	// Conditions has the rule's `args` and `egress`, in YAML.
	Conditions []string `json:"conditions"`
	// Active is false if the rule is drafted as a comment, for the user to fill in.
	Active bool `json:"active"`

	compiled lang.Conditions
}

// narrowRule returns nil for a tool with no destination that a rule could list.
func narrowRule(doc *lang.Document, r Rule) (*Narrow, error) {
	seesPrompts := len(doc.CodingAgents)+len(doc.Providers) > 0
	drafts := destination.In(doc, r.Tool).AddPermission(nil, seesPrompts || doc.Policies[r.Policy].Trust != nil)
	if drafts == nil {
		return nil, nil
	}
	n := &Narrow{Conditions: drafts[0].Conditions, Active: drafts[0].Ready}
	if !n.Active {
		return n, nil
	}
	// Compiling the text itself makes sure that what is verified is what is written.
	text := "policies: {p: {trust: [{prompt: true}], rules: [{id: r, verdict: allow, " +
		strings.Join(n.Conditions, ", ") + "}]}}"
	res, err := compiler.CompileFS(fstest.MapFS{"draft.yaml": {Data: []byte(text)}}, ".")
	if err != nil {
		return nil, fmt.Errorf("draft a rule for the destinations of %s: %w", r.Tool, err)
	}
	n.compiled = res.Bundle.Document.Policies["p"].Rules[0].Conditions
	return n, nil
}

func (r Rule) isNarrowed() bool { return r.Narrow != nil && r.Narrow.Active }

// compiledRules returns the rule as the compiler will produce it, after its narrow rule if that is active.
func (r Rule) compiledRules() []lang.Rule {
	rule := r.compiled()
	if !r.isNarrowed() {
		return []lang.Rule{rule}
	}
	narrow := lang.Rule{ID: r.Narrow.ID, Verdict: lang.Allow, Conditions: r.Narrow.compiled}
	narrow.Tool, narrow.ExceptTool = rule.Tool, rule.ExceptTool
	return []lang.Rule{narrow, rule}
}

// lackingTrust lists the policies that have no `trust`, and a narrow rule that needs it.
func (d *Draft) lackingTrust(doc *lang.Document) (policies []string) {
	for _, r := range d.Rules {
		if r.isNarrowed() && doc.Policies[r.Policy].Trust == nil && !slices.Contains(policies, r.Policy) {
			policies = append(policies, r.Policy)
		}
	}
	return policies
}
