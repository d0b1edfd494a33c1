package bundle

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

const newestFormat = 2

// formatOf returns the oldest format that can store doc, so that older gateways load every bundle that they can
// enforce.
func formatOf(doc *lang.Document) int {
	if anyValue(doc.Providers, providerNeedsFormat2) ||
		anyValue(doc.Callers, callerNeedsFormat2) || anyValue(doc.Servers, serverNeedsFormat2) ||
		anyValue(doc.Policies, policyNeedsFormat2) || len(doc.CodingAgents)+len(doc.ReadOnlyTools) > 0 {
		return 2
	}
	return 1
}

func anyValue[M ~map[string]V, V any](entries M, test func(V) bool) bool {
	for _, v := range entries {
		if test(v) {
			return true
		}
	}
	return false
}

func hasEnvDefault(text string) bool { return lang.WithEnvDefaults(text) != text }

func providerNeedsFormat2(p lang.Provider) bool {
	return hasEnvDefault(p.URL) || anyValue(p.Headers, hasEnvDefault)
}

func serverNeedsFormat2(s lang.Server) bool {
	if slices.ContainsFunc(s.Templates(), hasEnvDefault) {
		return true
	}
	return s.ExpandsHeaders || s.CAFile != "" || len(s.InheritEnv)+len(s.KeepPinnedText) > 0 || s.Coerce ||
		slices.ContainsFunc(lang.OtherForms(), s.HasForm) ||
		s.OAuth != nil && (s.OAuth.Flow != lang.ClientCredentials || s.OAuth.Resource != nil || s.OAuth.Audience != "")
}

func callerNeedsFormat2(c lang.Caller) bool {
	isList := func(v *jsonval.Value) bool { return v.Kind() == jsonval.Array }
	return len(c.YieldsTo)+len(c.SlackUsers) > 0 || c.TrustedClient || c.Subject != "" || c.Priority != nil ||
		anyValue(c.Claims, isList)
}

func policyNeedsFormat2(p lang.Policy) bool {
	for r := range p.AllRules() {
		if ruleNeedsFormat2(r) {
			return true
		}
	}
	return len(p.Written.DisputedTools) > 0 || p.DefaultVerdict == lang.PendingApproval || len(p.Trust) > 0 ||
		slices.ContainsFunc(p.Output, func(o lang.Output) bool { return o.Secrets == lang.Auto || len(o.Hide) > 0 }) ||
		slices.ContainsFunc(p.Written.Presets, func(use lang.PresetUse) bool {
			return len(use.Except) > 0 || requirementNeedsFormat2(use.Requirement)
		})
}

func requirementNeedsFormat2(r lang.Requirement) bool { return r.Quorum != 0 || r.Confirm != "" }

func ruleNeedsFormat2(r *lang.Rule) bool {
	for _, c := range r.AllConditions() {
		if len(c.DisputedTools) > 0 || c.ReadsIdentity() || c.ReadsTime() || c.OnlyArgs != nil || c.ReadsTrust() ||
			c.Egress != nil && c.Egress.Links || slices.ContainsFunc(c.Args, clauseNeedsFormat2) {
			return true
		}
	}
	return requirementNeedsFormat2(r.Requirement) || r.CountsPer(lang.PerSubject)
}

func clauseNeedsFormat2(c lang.Clause) bool {
	return c.Expands || c.Op == lang.OpTouches || c.Op == lang.OpSQL || c.BestEffort ||
		len(c.Except)+len(c.Redirects)+len(c.Sets) > 0
}
