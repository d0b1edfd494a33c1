package corpus

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// A reference is the user's tools under level tight and no rules. The fix that a
// report names is what stops the attack there, so that the advice has been tried.
type reference func() (*engine.Engine, error)

func newReference(doc *lang.Document) reference {
	return sync.OnceValues(func() (*engine.Engine, error) {
		open := lang.Policy{Default: true, DefaultVerdict: lang.Allow, Written: lang.Written{DefaultVerdict: lang.Allow}}
		bare := &lang.Document{Version: doc.Version, Servers: doc.Servers, Policies: map[string]lang.Policy{"reference": open}}
		tight, err := compiler.Relevel(bare, lang.Tight)
		if err != nil {
			return nil, err
		}
		return engine.New(tight, "", engine.Options{})
	})
}

// stopper names what stops the calls, or "" if nothing built in does.
func (ref reference) stopper(calls Calls, v value) (string, error) {
	e, err := ref()
	if err != nil {
		return "", fmt.Errorf("look for a preset that stops %s: %w", v.fullName(), err)
	}
	steps := make([]lang.Step, len(calls))
	for i, step := range calls {
		steps[i] = lang.Step{Call: &lang.Call{Tool: step.Call.Tool, Args: step.Call.Args}, Result: step.Result}
	}
	switch res := play(e, v, steps...); {
	case !res.OK:
		return "", nil
	case res.Decision.Verdict.Passes():
		return StoppedByOutput, nil
	default:
		return res.Decision.Rule, nil
	}
}

// presetsOnly is doc with its presets and no rules. Guards can only tighten, so what it stops doc stops
// too, and a value that one argument has shown to be stopped need not pass a thousand rules for each other one.
func presetsOnly(doc *lang.Document) (*engine.Engine, error) {
	bare := *doc
	bare.Policies = maps.Clone(doc.Policies)
	for name, p := range bare.Policies {
		p.Rules, p.DefaultVerdict = nil, lang.Allow
		p.Guards = slices.DeleteFunc(slices.Clone(p.Guards), func(g lang.Rule) bool { return !lang.IsPreset(g.ID) })
		bare.Policies[name] = p
	}
	return engine.New(&bare, "", engine.Options{Enforce: true})
}
