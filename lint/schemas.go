package lint

import (
	"fmt"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// checkSchema reports the parts of a pinned tool's schema that are not enforced as they are written.
func (c *checker) checkSchema(server, tool string, pin lang.Tool) {
	for _, fault := range toolschema.ToolFaults(pin.InputSchemas()) {
		f := Finding{
			ID: faultySchema, Severity: lang.Warning, Place: c.sources.Find("servers", server, "tools", tool),
			Message: fmt.Sprintf("%s.%s, at /inputSchema%s: %s", server, tool, fault.Place, fault.Message),
			Fix:     "ask the server's author to correct the schema",
		}
		switch fault.Effect {
		case toolschema.Understood:
			f.Severity = lang.Info
		case toolschema.LeftOut:
			f.Fix += "; until then, check what matters in a rule, and waive this there"
		case toolschema.Refuses:
			f.Fix += "; until then, deny the tool in a rule, and waive this there"
		}
		c.reportTool(server+"."+tool, f)
	}
}

// checkUnknownKey is for a path that only a left-out part of a schema could declare. A value there is never certain, so
// a permission that needs one cannot match.
func (c *checker) checkUnknownKey(rule *checkedRule, sel selection, field []string, path, tools string) bool {
	if !rule.isPermission() || sel.Optional || sel.field[0] == "rate" {
		return true
	}
	c.reportRule(rule, field, unknownArg, lang.Warning,
		fmt.Sprintf("in %s, %s is in a part of the schema of %s that cannot be read, so it cannot satisfy a permission",
			rule, path, tools),
		"add `optional: true`, so that a value there must pass but need not be sent, or deny the other values in a guard")
	return false
}
