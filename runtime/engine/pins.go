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
	coerces  bool
	shape    func() *toolschema.Shape
	schema   func() (*toolschema.Schema, error)
	// forms is set only if the tool's forms have different schemas. The pin itself then has their union.
	forms map[lang.Form]*pin
}

func newPins(doc *lang.Document) map[string]*pin {
	pins := map[string]*pin{}
	for serverName, server := range doc.Servers {
		for name, tool := range server.Tools {
			p := newPin(server, tool, tool.InputSchema())
			if len(tool.Forms) > 0 && len(tool.InputSchemas()) > 1 {
				p.forms = map[lang.Form]*pin{}
				for form, definition := range tool.Definitions() {
					p.forms[form] = newPin(server, tool, lang.InputSchemaOf(definition))
				}
			}
			pins[serverName+"."+name] = p
		}
	}
	return pins
}

func newPin(server lang.Server, tool lang.Tool, schema *jsonval.Value) *pin {
	if schema == nil {
		schema = anyObject
	}
	return &pin{
		readOnly: tool.ReadOnly,
		coerces:  server.Coerce,
		shape:    sync.OnceValue(func() *toolschema.Shape { return toolschema.ShapeOf(schema) }),
		schema:   sync.OnceValues(func() (*toolschema.Schema, error) { return toolschema.Shared(schema) }),
	}
}

// pinOf returns the pin of a call's tool, in the form that the client has if that is known, or nil.
func (e *Engine) pinOf(call *lang.Call) *pin {
	p := e.pins[call.Tool]
	if p != nil && p.forms[call.Form] != nil {
		return p.forms[call.Form]
	}
	return p
}

var (
	anyObject   = jsonval.MustParse(`{"type":"object"}`)
	noArguments = jsonval.NewObject()
)

// checkPin denies a call of a pinned server's tool, if that tool is not pinned or has drifted from its pin.
func (e *Engine) checkPin(d *partialDecision, f *facts) {
	server, _ := lang.SplitTool(f.call.Tool)
	needsPin := f.call.Surface != lang.SurfaceEgress && lang.MethodOf(&f.call) == lang.ToolsCall
	switch {
	case f.call.Drifted && f.pin != nil && f.call.Reworded:
		d.tighten(lang.Deny, lang.RulePins, "the tool's definition has changed since it was pinned, "+
			"but only in descriptions or titles, which the server's `keep_pinned_text` setting can let pass")
	case f.call.Drifted && f.pin != nil:
		d.tighten(lang.Deny, lang.RulePins, "the tool's definition has changed since it was pinned")
	case f.pin == nil && needsPin && (f.call.Drifted || e.doc.Servers[server].Pinned):
		d.tighten(lang.Deny, lang.RulePins, "the tool is not among its server's pinned tools")
	}
}

func (ev *evaluation) applyPins(d *partialDecision) {
	ev.engine.checkPin(d, &ev.facts)
	switch {
	case d.verdict == lang.Deny: // validation could not make it stricter
	case ev.call.Surface == lang.SurfaceEgress && !match.UsableDestination(ev.parsed):
		d.tighten(lang.Deny, lang.RuleSchema, "an egress call needs a destination with a host")
	default:
		if !ev.validated {
			ev.schemaError, ev.validated = ev.validate(ev.call.Args), true
		}
		if ev.schemaError != "" {
			d.tighten(lang.Deny, lang.RuleSchema, ev.schemaError)
		}
	}
}

// Validate checks arguments against the schema of a tool, after any conversion. It accepts anything if the tool is not
// pinned.
func (e *Engine) Validate(tool string, args *jsonval.Value) error {
	pin := e.pins[tool]
	if pin == nil {
		return nil
	}
	schema, err := pin.schema()
	if err != nil {
		return err
	}
	if pin.coerces {
		_, err = schema.Coerce(args)
		return err
	}
	return schema.Validate(args)
}

// isValidated reports whether a call is one whose arguments a pinned schema applies to.
func isValidated(call *lang.Call) bool {
	return call.Surface != lang.SurfaceInbound && call.Surface != lang.SurfaceEgress && lang.MethodOf(call) == lang.ToolsCall
}

// validate returns why the tool does not accept args, or "".
func (f *facts) validate(args *jsonval.Value) string {
	if args == nil {
		args = noArguments
	}
	if f.pin == nil || !isValidated(&f.call) {
		// Arguments sent as one string of JSON would be hidden from every clause.
		if kind := args.Kind(); kind != jsonval.Object && kind != jsonval.Null {
			return "the arguments must be an object"
		}
		return ""
	}
	schema, err := f.pin.schema()
	if err != nil {
		return "the tool's pinned schema cannot be used: " + err.Error()
	}
	err = schema.Validate(args)
	if err != nil && f.pin.coerces {
		// If converting is not enough, what is wrong after it is what the caller must fix.
		if _, after := schema.Coerce(args); after != nil || f.mayBeUnconverted {
			err = after
		}
	}
	if err != nil {
		return "the arguments do not fit the tool's schema: " + err.Error()
	}
	return ""
}
