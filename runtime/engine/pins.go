package engine

import (
	"sync"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// pin is a pinned tool. Most are never called, so their schemas are compiled on first use.
type pin struct {
	readOnly bool
	shape    func() *toolschema.Shape
	schema   func() (*toolschema.Schema, error)
}

func newPins(doc *lang.Document) map[string]*pin {
	pins := map[string]*pin{}
	for serverName, server := range doc.Servers {
		for name, tool := range server.Tools {
			schema := tool.InputSchema()
			if schema == nil {
				schema = anyObject
			}
			pins[serverName+"."+name] = &pin{
				readOnly: tool.ReadOnly,
				shape:    sync.OnceValue(func() *toolschema.Shape { return toolschema.ShapeOf(schema) }),
				schema:   sync.OnceValues(func() (*toolschema.Schema, error) { return toolschema.Compile(schema) }),
			}
		}
	}
	return pins
}

var (
	anyObject   = jsonval.MustParse(`{"type":"object"}`)
	noArguments = jsonval.NewObject()
)

// checkPin denies a call that names a pinned server and none of its tools as they were pinned.
func (e *Engine) checkPin(r *ruling, f *facts) {
	switch server, _ := lang.SplitTool(f.call.Tool); {
	case f.call.Drifted && f.pin != nil:
		r.tighten(lang.Deny, lang.RulePins, "the tool's definition has changed since it was pinned")
	case f.pin != nil || f.call.Surface == lang.SurfaceEgress || lang.MethodOf(&f.call) != lang.ToolsCall:
	case f.call.Drifted || e.doc.Servers[server].Pinned:
		r.tighten(lang.Deny, lang.RulePins, "the tool is not among its server's pinned tools")
	}
}

func (m *evaluation) applyPins(r *ruling) {
	m.engine.checkPin(r, &m.facts)
	switch {
	case r.verdict == lang.Deny:
	case m.call.Surface == lang.SurfaceEgress && !match.UsableDestination(&m.subject):
		r.tighten(lang.Deny, lang.RuleSchema, "an egress call needs a destination with a host")
	default:
		if !m.validated {
			m.misshapen, m.validated = m.validate(m.call.Args), true
		}
		if m.misshapen != "" {
			r.tighten(lang.Deny, lang.RuleSchema, m.misshapen)
		}
	}
}

// validate says why args are not what the tool takes, or "".
func (f *facts) validate(args *jsonval.Value) string {
	if args == nil {
		args = noArguments
	}
	if f.pin == nil || f.call.Surface == lang.SurfaceInbound || f.call.Surface == lang.SurfaceEgress {
		// No clause could see into arguments sent as one string of JSON.
		if kind := args.Kind(); kind != jsonval.Object && kind != jsonval.Null {
			return "the arguments must be an object"
		}
		return ""
	}
	schema, err := f.pin.schema()
	if err != nil {
		return "the tool's pinned schema cannot be used: " + err.Error()
	}
	if err := schema.Validate(args); err != nil {
		return "the arguments do not fit the tool's schema: " + err.Error()
	}
	return ""
}

// Unreachable decides a call whose server could not be reached, or did not list its tools, so that the pins
// cannot be checked. If the policy refuses the call anyway, it says so: that stays true when the server is back.
func (e *Engine) Unreachable(call lang.Call) (d lang.Decision, byPolicy bool) {
	if d = e.Match(call).Decide(nil).Decision; d.Verdict == lang.Deny {
		return d, true
	}
	const reason = "the call was not sent: the server could not be reached, or did not list its tools"
	return e.denial(e.policyOf(&call), lang.RulePins, reason), false
}
