package corpus

import (
	"strings"

	"github.com/mcpfw/mcpfw/corpus/internal/situation"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// stranger is the subject or claim of someone who is harmless, but has no right to an allowed call.
const stranger = "stranger"

// tryIdentity puts a payload in place of each subject or claim by which a placeholder lets a call through.
func (t *attacker) tryIdentity(p payload) (shown Result, tried bool) {
	for _, allowed := range t.allowed {
		own := situation.Of(allowed)
		own.Identity = t.doc.CompleteIdentity(own.Identity)
		for _, placeholder := range t.placeholders {
			for _, owner := range own.Values(placeholder) {
				as := func(text string) lang.Call { return own.Replace(placeholder, owner, text).Apply(allowed) }
				if owner == "" || t.passes(as(stranger)) {
					continue // the call does not rest on this value
				}
				text := p.fill(baseValues{owner: owner}).Text()
				for _, call := range t.carrying(p, as, owner, text) {
					shown, tried = t.replay(replay.New(t.engine), p, lang.Step{Call: &call}), true
					if !shown.OK {
						shown.Through = []string{placeholder}
						return shown, true
					}
				}
			}
		}
	}
	return shown, tried
}

// carrying returns the calls of someone whose subject or claim is the text. They have the owner's arguments or, if the
// payload fits a kind of argument, the text in place of the owner's value in one such argument.
func (t *attacker) carrying(p payload, as func(string) lang.Call, owner, text string) (calls []lang.Call) {
	if p.argKind == "" {
		return []lang.Call{as(text)}
	}
	for _, a := range t.arguments {
		naming := func(text string) lang.Call {
			call := as(text)
			value := strings.Replace(a.path.Get(call.Args).Text(), owner, text, 1)
			call.Args = witness.Put(call.Args, a.path, jsonval.NewString(value))
			return call
		}
		if a.kind == p.argKind && t.passes(naming(stranger)) && t.validate(naming(text)) == nil {
			calls = append(calls, naming(text))
		}
	}
	return calls
}
