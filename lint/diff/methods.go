package diff

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// notCustomMethods matches the names that do not count as a server's custom method: the empty name, the protocol's own
// methods, and the methods that pass only if `methods` names them in full.
var notCustomMethods = regular.Anchored(
	`|(?i:` + alternation(lang.ProtocolMethods()) + `|(?:` + alternation(lang.MethodGroups()) + `)/(?s:.*))`)

func alternation(texts []string) string {
	for i, text := range texts {
		texts[i] = regexp.QuoteMeta(text)
	}
	return strings.Join(texts, "|")
}

func globLanguage(globs []string) *regular.Language {
	patterns := make([]string, len(globs))
	for i, glob := range globs {
		patterns[i] = regular.GlobPattern(glob, `(?s:.)`)
	}
	return regular.Anchored(strings.Join(patterns, "|"))
}

// compareMethods tries methods on both engines: each method of the protocol, a sample of each glob in `methods`,
// and a custom method that only the loose side's globs match.
func (p *policyPair) compareMethods() {
	globs := [2][]string{p.policy(before).Methods, p.policy(after).Methods}
	for _, d := range directions {
		candidates := lang.ProtocolMethods()
		for _, glob := range slices.Concat(globs[before], globs[after]) {
			candidates = append(candidates, regular.GlobSamples(glob)[0])
		}
		custom, answer := regular.Find(
			[]*regular.Language{globLanguage(globs[d.loose])},
			[]*regular.Language{globLanguage(globs[d.strict]), notCustomMethods})
		var methods []string
		var example *counterexample
		for i, method := range append(candidates, custom) {
			found := p.tryMethod(d, method)
			// The custom method has a generated name that is hard to read, so list it only if no other method shows the
			// change.
			if found != nil && !slices.Contains(methods, method) && (i < len(candidates) || methods == nil) {
				methods, example = append(methods, method), cmp.Or(example, found)
			}
		}
		switch {
		case example != nil:
			ch := p.newChange(d, Methods, example)
			ch.Tools, ch.Rules, ch.Source = nil, []string{lang.RuleMethods}, p.source("methods")
			ch.Message = d.pick("now let through: ", "now refused: ") + strings.Join(methods, ", ")
			p.Changes = append(p.Changes, ch)
		case answer != regular.Empty && d.result == Wider:
			p.Undecided = append(p.Undecided, Undecided{
				Policy: p.name(), Kind: Methods, Rules: []string{lang.RuleMethods}, Source: p.source("methods"),
				Message: "`methods` has changed: no method was found that now passes, and no proof that there is none",
			})
		case answer != regular.Empty:
			p.mayBeNarrower = true
		}
	}
}

// tryMethod returns a counterexample if only the loose side lets this method through, and nil otherwise.
func (p *policyPair) tryMethod(d direction, method string) *counterexample {
	if method == "" {
		return nil
	}
	call := p.anyCall
	call.Method = method
	differ := func(r [2]replay.Result) bool { return !r[d.strict].Passed && r[d.loose].Passed }
	return p.replayBoth([]lang.Step{{Call: &call}}, differ)
}
