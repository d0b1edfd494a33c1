package lint

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
)

// family lists a policy and those that extend it.
func (c *checker) family(policy string) []string {
	return slices.DeleteFunc(slices.Clone(c.policyNames), func(name string) bool { return !c.isOrExtends(name, policy) })
}

// severityFor is a note if no policy of a family is in use, since another directory may then extend it.
func (c *checker) severityFor(family []string) lang.Severity {
	if slices.ContainsFunc(c.policiesInUse(), func(name string) bool { return slices.Contains(family, name) }) {
		return lang.Warning
	}
	return lang.Info
}

// checkTrustInScope finds a rule that asks for trusted values where nothing vouches for any.
func (c *checker) checkTrustInScope(rule *checkedRule) {
	if !prover.ReadsTrust(rule.Rule) || len(c.doc.Policies[rule.policy].Trust) > 0 {
		return
	}
	family := c.family(rule.policy)
	isExtendedWithTrust := slices.ContainsFunc(family, func(name string) bool { return len(c.doc.Policies[name].Trust) > 0 })
	message := fmt.Sprintf("%s asks for a trusted value, and policy %q has no `trust`, so no value is", rule, rule.policy)
	severity := lang.Warning
	switch {
	case rule.guard && isExtendedWithTrust:
		message += ": a guard does not go by the `trust` of a policy that extends its own"
	case isExtendedWithTrust:
		return
	case !rule.guard:
		severity = c.severityFor(family)
	}
	c.reportRule(rule, nil, missingTrust, severity, message,
		"say in that policy where trusted values come from, as\ntrust: [{prompt: true}, {tool: TOOL, fields: [$..email]}]")
}

// checkTrust checks a policy's own entries of `trust`.
func (c *checker) checkTrust(policy string) {
	for i, source := range c.doc.Policies[policy].Trust {
		if source.From != "" {
			continue
		}
		entry := []string{"policies", policy, "trust", strconv.Itoa(i)}
		if i == 0 {
			c.checkTrustIsRead(policy, entry[:3])
		}
		if source.Prompt {
			continue
		}
		known := len(c.report.Findings)
		c.checkGlobs(policy, source.Tool, subfield(entry, "tool")...)
		c.checkGlobs(policy, source.ExceptTool, subfield(entry, "except_tool")...)
		if len(c.report.Findings) == known {
			c.checkTrustedTools(policy, source, entry)
		}
		c.checkTrustedFields(policy, source, entry)
		c.checkFields(policy, prover.ToolsOf(source), source.Fields, entry...)
	}
}

func (c *checker) checkTrustIsRead(policy string, field []string) {
	family := c.family(policy)
	for _, name := range family {
		for r, guard := range c.doc.Policies[name].AllRules() {
			if prover.ReadsTrust(r) && (!guard || r.From == "" || slices.Contains(family, r.From)) {
				return
			}
		}
	}
	c.reportPolicy(Finding{
		ID: idleTrust, Severity: c.severityFor(family), Policy: policy, Place: c.sources.Find(field...),
		Message: fmt.Sprintf("the `trust` of policy %q limits nothing: no rule that goes by it asks for a trusted value",
			policy),
		Fix: "test the arguments that name a destination with `trusted: true` or `or_trusted: true`; " +
			"a base's guards go by the base's `trust` only",
	})
}

// checkTrustedTools finds an entry that is for no tool that can be called, or for one that writes.
func (c *checker) checkTrustedTools(policy string, source lang.TrustSource, entry []string) {
	conditions := prover.ToolsOf(source)
	named := c.applicableTools(conditions)
	var unblocked []string
	for _, name := range c.family(policy) {
		unblocked = append(unblocked, c.doc.Policies[name].UnblockedTools()...)
	}
	tools := slices.DeleteFunc(slices.Clone(named), func(t *prover.Tool) bool { return !matchesAnyGlob(unblocked, t.Name) })
	finding := Finding{ID: idleTrust, Severity: lang.Warning, Policy: policy, Place: c.sources.Find(entry...)}
	writers := slices.DeleteFunc(slices.Clone(tools), func(t *prover.Tool) bool { return !c.mayWrite(t) })
	switch {
	case len(writers) > 0 && source.ReadOnly == nil:
		finding.ID = looseTrust
		finding.Message = fmt.Sprintf("policy %q trusts the results of %s, which may write: "+
			"such a result can be made from what the agent has sent", policy, joinNames(namesOf(writers)))
		finding.Fix = "add `read_only: true`; to trust what such a tool makes, as a new id, " +
			"give it an entry with `read_only: false`"
	case len(tools) > 0 || len(c.toolNames) == 0 || c.mayApplyToUnpinned(conditions) ||
		len(c.model.PinnedMatching(conditions.ToolGlobs())) == 0:
		return
	case len(named) == 0:
		finding.Message = fmt.Sprintf("in policy %q, an entry of `trust` fits no pinned tool", policy)
		finding.Fix = "correct its `except_tool` or `read_only`; if a server gives no hints, list its tools in its `read_only`"
	default:
		finding.Severity = c.severityFor(c.family(policy))
		finding.Message = fmt.Sprintf("policy %q trusts the results of %s, but lets no such call through",
			policy, joinNames(namesOf(named)))
		finding.Fix = "allow the tool, or remove the entry"
	}
	c.reportPolicy(finding)
}

// checkTrustedFields finds fields that select text which anyone may have written.
func (c *checker) checkTrustedFields(policy string, source lang.TrustSource, entry []string) {
	shapes := c.resultShapes(c.applicableTools(prover.ToolsOf(source)))
	for i, text := range source.Fields {
		if what := openField(text, shapes); what != "" {
			c.reportPolicy(Finding{
				ID: looseTrust, Severity: lang.Warning, Policy: policy,
				Place:   c.sources.Find(subfield(entry, "fields", strconv.Itoa(i))...),
				Message: fmt.Sprintf("in policy %q, %s trusts %s, in which an attacker can put an address", policy, text, what),
				Fix:     "name only fields that the server or your own people fill in, as $..email or $..id",
			})
		}
	}
}

// proseWords end the names of fields that people write freely. A `value` or a `code` is often no such field.
var proseWords = []string{
	"content", "text", "body", "snippet", "message", "comment", "note", "description", "summary", "title", "subject",
	"markdown", "html", "observation", "bio", "review", "preview", "excerpt", "memo",
}

func isProseKey(key string) bool {
	words := match.NameWords(key)
	return len(words) > 0 && slices.Contains(proseWords, words[len(words)-1])
}

// openField says what free text a path selects, or returns "". The shapes are those of the results, if they are known.
func openField(text string, shapes []*toolschema.Shape) string {
	path, _ := match.ParseArgPath(text)
	steps := path.Steps()
	if len(steps) > 0 && steps[len(steps)-1].Kind == match.StepDeepAll {
		return "every text at any depth"
	}
	for _, step := range slices.Backward(steps) {
		if isProseKey(step.Key) {
			return "free text"
		} else if step.Key != "" {
			break
		}
	}
	if len(steps) == 0 || steps[len(steps)-1].Kind != match.StepEach {
		return ""
	}
	parent := path.String()
	for _, shape := range resolve(parent[:len(parent)-len("[*]")], shapes).shapes {
		for _, name := range shape.Names() {
			if member, _ := shape.Property(name); isProseKey(name) && member.Allows(jsonval.String) {
				return fmt.Sprintf("the free text of %q too", name)
			}
		}
	}
	return ""
}
