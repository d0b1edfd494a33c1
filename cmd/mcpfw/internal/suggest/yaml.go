package suggest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/report"
	"github.com/mcpfw/mcpfw/internal/yamltext"
)

// lastPriority is high enough to put a drafted rule after the rules that a person has written.
const lastPriority = 9999

func (d *Draft) policies() (names []string) {
	for _, rule := range d.Rules {
		names = append(names, rule.Policy)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// rulesYAML formats a policy's drafted rules as YAML list items, with indent before each line.
func (d *Draft) rulesYAML(policy, indent string) string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, indent+format+"\n", args...) }
	for _, r := range d.Rules {
		if r.Policy != policy {
			continue
		}
		tools := []string{"tool: " + yamltext.String(r.Tool)}
		for _, except := range r.compiled().ExceptTool {
			tools = append(tools, "except_tool: "+yamltext.String(except))
		}
		if r.Narrow != nil {
			comment, advice := "# ", "to let it reach your own destinations unasked, fill in and uncomment this"
			if r.Narrow.Active {
				comment, advice = "", "trusted destinations pass; list your own too"
			}
			line("%s- id: %s  # %s", comment, yamltext.String(r.Narrow.ID), advice)
			for _, member := range slices.Concat(tools, r.Narrow.Conditions, []string{"verdict: allow"}) {
				line("%s  %s", comment, member)
			}
		}
		line("- id: %s  # %s; %s", yamltext.String(r.ID), report.Count(int(r.Calls), "call"), r.Why)
		for _, member := range tools {
			line("  %s", member)
		}
		if r.Last {
			line("  priority: %d", lastPriority)
		}
		line("  verdict: %s", r.Verdict)
	}
	return b.String()
}

// policyFile formats the drafted rules of some policies and all `trust` as a source file.
func (d *Draft) policyFile(policies []string) string {
	text := "policies:\n"
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(policies, d.Trusting)))) {
		text += "  " + yamltext.String(name) + ":\n"
		if name == d.NewPolicy {
			text += "    default: true\n    level: tight\n    shadow: true  # not enforced until this line is gone\n"
		}
		if slices.Contains(d.Trusting, name) {
			text += "    trust: [{prompt: true}]\n"
		}
		if slices.Contains(policies, name) {
			text += "    rules:\n" + d.rulesYAML(name, "      ")
		}
	}
	return text
}

// testFile formats the drafted tests as a test file. It returns "" if there are none.
func (d *Draft) testFile() string {
	var text string
	for _, r := range d.Rules {
		if t := r.Test; t != nil {
			call := "tool: " + yamltext.String(t.Call.Tool)
			if t.Call.Args.Len() > 0 {
				call += ", args: " + yamltext.Value(t.Call.Args)
			}
			if t.Call.Caller != "" {
				call += ", caller: " + yamltext.String(t.Call.Caller)
			}
			if !t.Call.At.IsZero() {
				call += fmt.Sprintf(", at: %q", t.Call.At.Format(time.RFC3339))
			}
			text += fmt.Sprintf("  - name: %s\n    policy: %s\n    call: {%s}\n    expect: {verdict: %s, rule: %s}\n",
				yamltext.String(t.Name), yamltext.String(r.Policy), call, t.Verdict, yamltext.String(t.Rule))
		}
	}
	if text == "" {
		return ""
	}
	return "tests:\n" + text
}

// YAML formats the rules and then the tests, as two documents.
func (d *Draft) YAML() string {
	if len(d.Rules) == 0 {
		return ""
	}
	return "# Add these at the end of each policy's rules, or run again with --write.\n" + d.policyFile(d.policies()) +
		"---\n# Add these to a *_test.yaml file.\n" + d.testFile()
}
