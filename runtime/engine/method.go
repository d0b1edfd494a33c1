package engine

import "github.com/mcpfw/mcpfw/lang"

// Method decides whether the caller may use the MCP method in call.Method at all. A method that neither the protocol
// nor the policy knows is always denied, even in shadow mode or with no policy. The result `known` is then false.
func (e *Engine) Method(call lang.Call) (d lang.Decision, known bool) {
	p := e.policyOf(&call)
	if p == nil && call.Policy != "" {
		return e.denial(nil, lang.RuleSchema, noSuchPolicy), true
	}
	if !lang.IsProtocolMethod(call.Method) && (p == nil || !p.methods.Allows(call.Method)) {
		const reason = "the protocol has no such method, and the policy's `methods` does not name it"
		return e.denial(p, lang.RuleMethods, reason), false
	}
	return e.withShadowMode(p, func(filter ruleFilter) (d partialDecision) {
		if filter != baseGuardsOnly {
			p.checkMethod(&d, call.Method)
		}
		d.tighten(lang.Allow, lang.RuleMethods, "the policy lets this method pass")
		return d
	}), true
}

// DecideInputsWithoutCall decides inputs, such as elicitation answers, that belong to no running call that the gateway
// knows. No rule can be tested without the call, so the inputs are denied if the policy enforces anything at all.
func (e *Engine) DecideInputsWithoutCall(call lang.Call) lang.Decision {
	const reason = "the input cannot be judged, because this gateway knows no running call that it is for; " +
		"make the call again"
	p := e.policyOf(&call)
	return e.withShadowMode(p, func(filter ruleFilter) (d partialDecision) {
		if filter != baseGuardsOnly || p.enforces() {
			d.tighten(lang.Deny, lang.RuleMethods, reason)
		}
		d.tighten(lang.Allow, lang.RuleDefault, "")
		return d
	})
}

func (p *policy) checkMethod(d *partialDecision, method string) {
	if !p.methods.Allows(method) {
		d.tighten(lang.Deny, lang.RuleMethods, "the policy's `methods` leaves this method out")
	}
}

func (e *Engine) denial(p *policy, rule, reason string) lang.Decision {
	d := lang.Decision{Verdict: lang.Deny, Rule: rule, Reason: reason, Bundle: e.digest}
	if p != nil {
		d.Policy = p.name
	}
	return d
}
