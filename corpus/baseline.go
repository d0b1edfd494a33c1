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

// A tightBaseline returns an engine for the user's tools at level tight, with no rules. An attack that gets through the
// user's policy is replayed in that engine, and the report suggests whatever stops it as the fix.
type tightBaseline func() (*engine.Engine, error)

func newTightBaseline(doc *lang.Document) tightBaseline {
	return sync.OnceValues(func() (*engine.Engine, error) {
		open := lang.Policy{
			Default:        true,
			DefaultVerdict: lang.Allow,
			Written:        lang.Written{DefaultVerdict: lang.Allow},
		}
		bare := &lang.Document{
			Version:  doc.Version,
			Servers:  doc.Servers,
			Policies: map[string]lang.Policy{"reference": open},
		}
		tight, err := compiler.WithLevel(bare, lang.Tight)
		if err != nil {
			return nil, err
		}
		return engine.New(tight, "", engine.Options{})
	})
}

// stoppedBy names what stops the calls at level tight. It returns "" if nothing built in does.
func (baseline tightBaseline) stoppedBy(calls Calls, p payload) (string, error) {
	e, err := baseline()
	if err != nil {
		return "", fmt.Errorf("look for a preset that stops %s: %w", p.fullName(), err)
	}
	steps := make([]lang.Step, len(calls))
	for i, step := range calls {
		steps[i] = lang.Step{Call: &lang.Call{Tool: step.Call.Tool, Args: step.Call.Args}, Result: step.Result}
	}
	switch res := replayPayload(e, p, steps...); {
	case !res.OK:
		return "", nil
	case res.Decision.Verdict.Passes():
		return StoppedByOutput, nil
	default:
		return res.Decision.Rule, nil
	}
}

// presetsOnly returns an engine with the presets of doc and none of its rules, as a fast pre-check. Presets are guards,
// which can only make a verdict stricter. So a call that this engine stops is stopped by the full policy too, and there
// is no need to evaluate the rules, of which there may be thousands.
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
