package engine

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// This file is a server's `coerce`. A call that needs converting is always denied as it is, so only a denial leads here.

// coercion is what converting a call's arguments means for its outcome.
type coercion struct {
	hint        string   // if the server does not convert: says that it would help
	conversions []string // for [lang.Decision]
	// asSent is set if the call may run unconverted. It is the call as it was sent, which must then pass too.
	asSent *Match
}

// Coerce returns the call with the arguments that run in place of its own, before any redaction.
func (e *Engine) Coerce(call lang.Call) lang.Call {
	if pin := e.pinOf(&call); pin != nil && pin.coerces && isValidated(&call) {
		if converted := pin.convert(call.Args); converted != nil && e.sendsConverted(&call, converted) {
			call.Args = converted
		}
	}
	return call
}

// ArgsOnMCP returns the arguments that would run if the call came over MCP, which converts whatever the call's own route
// may not.
func (e *Engine) ArgsOnMCP(call lang.Call) *jsonval.Value {
	call.MayRunAsSent, call.Part, call.Ambiguous = false, lang.ScriptPart{}, lang.Spelling{}
	if call.Surface == lang.SurfaceResponse {
		call.Surface = lang.SurfaceMCP
	}
	return e.Coerce(call).Args
}

// sendsConverted reports whether a call's converted arguments are certain to be the ones that run. Shadow mode changes
// no call. A script cannot always be edited, and a name that may mean several tools has several schemas.
// An agent parses a model's response again, and may round a number that was exact as text.
func (e *Engine) sendsConverted(call *lang.Call, converted *jsonval.Value) bool {
	p := e.policyOf(call)
	return p != nil && !p.shadow && !call.MayRunAsSent && call.Part == (lang.ScriptPart{}) && call.Ambiguous.Name == "" &&
		(call.Surface != lang.SurfaceResponse || converted.SurvivesFloat64())
}

// convert returns the arguments as converted to fit the schema. It returns nil if they fit already, or cannot be made to.
func (p *pin) convert(args *jsonval.Value) (converted *jsonval.Value) {
	defer func() {
		if recover() != nil {
			converted = nil // the call is then denied as it is
		}
	}()
	if !toolschema.MayCoerce(args) {
		return nil
	}
	schema, err := p.schema()
	if err == nil {
		converted, err = schema.Coerce(args)
	}
	if err != nil || converted == args {
		return nil
	}
	return converted
}

func isDenial(d *lang.Decision) bool { return d.Verdict == lang.Deny || d.Would == lang.Deny }

// coerce evaluates a denied call again with its arguments converted, if they can be.
func (m *Match) coerce(e *Engine, sent *lang.Call) {
	pin := m.ev.pin
	if pin == nil || m.ev.policy == nil || !isValidated(sent) {
		return
	}
	call := *sent
	if call.Args = pin.convert(sent.Args); call.Args == nil {
		return
	}
	var converted evaluation
	converted.run(e, &call)
	if !pin.coerces {
		if server, _ := lang.SplitTool(call.Tool); !isDenial(&converted.withoutHistory.Decision) {
			hint := fmt.Sprintf(" (`coerce: true` on the server %q would convert the arguments to fit its schema)", server)
			m.coercion = &coercion{hint: hint}
		}
		return
	}
	schema, _ := pin.schema() // it has just been used
	m.ev, m.coercion = converted, &coercion{conversions: schema.Conversions(sent.Args, call.Args)}
	if !e.sendsConverted(sent, call.Args) {
		asSent := &Match{ev: evaluation{facts: facts{mayBeUnconverted: true}}}
		asSent.ev.run(e, sent)
		asSent.ev.parsed.ClearCache()
		m.coercion.asSent = asSent
	}
}

// asSent returns the match of the unconverted call, if that must pass too.
func (m *Match) asSent() *Match {
	if m.coercion == nil {
		return nil
	}
	return m.coercion.asSent
}

// apply completes the outcome of the evaluation ev.
func (c *coercion) apply(o *Outcome, ev *evaluation, h History) {
	o.Coerced = slices.Clip(c.conversions)
	switch {
	case c.hint != "":
		o.Reason += c.hint
	case c.asSent != nil:
		other := c.asSent.Decide(h)
		if ev.policy != nil && ev.policy.shadow {
			// Once the policy is enforced the call is converted, so only what is enforced now counts.
			other.Would, other.WouldRule = "", ""
			if !intervenes(other.Verdict) {
				other.Verdict = lang.Allow
			}
		}
		if o.Args != nil { // The redacted arguments run, and they are converted.
			other.Args = nil
		}
		o.AddReading(other, func(reason string) string {
			return reason + " (the call may run unconverted, so it must also pass as it was sent)"
		})
	case o.Verdict != lang.Deny && o.Args == nil:
		o.Args, o.isOnlyCoerced = ev.call.Args, true
	}
}
