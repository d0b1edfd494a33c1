package telemetry

import (
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/mcpfw/mcpfw/lang"
)

// A dimension is an attribute with a fixed set of values. Any other value is reported as "other", so that no caller can
// add a time series or leak text.
type dimension struct {
	key    string
	values []string
}

func (d dimension) of(value string) attribute.KeyValue {
	if !slices.Contains(d.values, value) {
		value = "other"
	}
	return attribute.String(d.key, value)
}

var (
	verdicts         = []string{"allow", "audit", "sanitize", "pending_approval", "deny"}
	approvalOutcomes = []string{"pending", "approved", "rejected", "expired", "used", "valid", "invalid", "error"}

	routeDim     = dimension{"mcp.firewall.route", []string{"mcp", "stdio", "evaluate", "relay"}}
	surfaceDim   = dimension{"mcp.firewall.surface", []string{"mcp", "inbound", "response", "egress"}}
	verdictDim   = dimension{"mcp.firewall.verdict", verdicts}
	wouldDim     = dimension{"mcp.firewall.would", append([]string{"none"}, verdicts...)}
	schemaDim    = dimension{"mcp.firewall.outcome", []string{"valid", "invalid"}}
	stepDim      = dimension{"mcp.firewall.approval.step", []string{"issue", "verify", "consume", "decide"}}
	approvalDim  = dimension{"mcp.firewall.outcome", approvalOutcomes}
	outputDim    = dimension{"mcp.firewall.outcome", []string{"clean", "flagged", "redacted", "blocked"}}
	transportDim = dimension{"mcp.firewall.transport", []string{"http", "stdio", "llm"}}
	dispatchDim  = dimension{"mcp.firewall.outcome", []string{"ok", "error", "timeout", "cancelled"}}
	methodDim    = dimension{"mcp.method.name", lang.ProtocolMethods()}
)

// toolName shortens a name, and replaces the characters that real tool names do not have.
func toolName(name string) attribute.KeyValue {
	const maxToolName = 128
	return attribute.String("gen_ai.tool.name", strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_-./", r) {
			return r
		}
		return '_'
	}, name[:min(len(name), maxToolName)]))
}
