package engine

import "github.com/mcpfw/mcpfw/lang"

// Method decides whether an MCP message may reach a server at all, by the call's Method and its caller.
// A method that neither the protocol nor the policy knows is denied in shadow mode too, and with no policy.
func (e *Engine) Method(call lang.Call) (d lang.Decision, known bool) {
	p := e.policyOf(&call)
	if p == nil && call.Policy != "" {
		return e.denial(nil, lang.RuleSchema, noSuchPolicy), true
	}
	if !lang.IsProtocolMethod(call.Method) && (p == nil || !p.methods.Pass(call.Method)) {
		return e.denial(p, lang.RuleMethods, "the protocol has no such method, and the policy's `methods` does not name it"), false
	}
	return e.withoutArguments(p, func(v view) (r ruling) {
		if v != firmOnly {
			p.checkMethod(&r, call.Method)
		}
		r.tighten(lang.Allow, lang.RuleMethods, "the policy lets this method pass")
		return r
	}), true
}

// OrphanInputs decides a client's inputs to a call that is not known, so that no rule can be tried on them.
// Whatever a policy enforces might have stopped them.
func (e *Engine) OrphanInputs(call lang.Call) lang.Decision {
	const reason = "the input cannot be judged, because this gateway knows no running call that it is for; make the call again"
	p := e.policyOf(&call)
	return e.withoutArguments(p, func(v view) (r ruling) {
		if v != firmOnly || p.enforces() {
			r.tighten(lang.Deny, lang.RuleMethods, reason)
		}
		r.tighten(lang.Allow, lang.RuleDefault, "")
		return r
	})
}

func (p *policy) checkMethod(r *ruling, method string) {
	if !p.methods.Pass(method) {
		r.tighten(lang.Deny, lang.RuleMethods, "the policy's `methods` leaves this method out")
	}
}

// denial is a decision that no rule has a part in. The policy may be nil.
func (e *Engine) denial(p *policy, rule, reason string) lang.Decision {
	d := lang.Decision{Verdict: lang.Deny, Rule: rule, Reason: reason, Bundle: e.digest}
	if p != nil {
		d.Policy = p.name
	}
	return d
}
