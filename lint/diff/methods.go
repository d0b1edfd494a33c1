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

// neverByWildcard has the methods that are the protocol's, or pass only if an entry of `methods` names them in full.
var neverByWildcard = regular.Whole(`|(?i:` + alternatives(lang.ProtocolMethods()) + `|(?:` + alternatives(lang.MethodGroups()) + `)/(?s:.*))`)

func alternatives(texts []string) string {
	for i, text := range texts {
		texts[i] = regexp.QuoteMeta(text)
	}
	return strings.Join(texts, "|")
}

func globLanguage(globs []string) *regular.Language {
	patterns := make([]string, len(globs))
	for i, glob := range globs {
		patterns[i] = regular.Glob(glob, `(?s:.)`)
	}
	return regular.Whole(strings.Join(patterns, "|"))
}

// compareMethods asks the engines about each method of the protocol, each that a policy names,
// and one that only a wildcard of the looser side takes in.
func (p *pairing) compareMethods() {
	globs := [2][]string{p.docs[before].Policies[p.policies[before]].Methods, p.docs[after].Policies[p.policies[after]].Methods}
	for _, w := range ways {
		candidates := lang.ProtocolMethods()
		for _, glob := range slices.Concat(globs[before], globs[after]) {
			candidates = append(candidates, regular.GlobSamples(glob)[0])
		}
		own, answer := regular.Find([]*regular.Language{globLanguage(globs[w.loose])}, []*regular.Language{globLanguage(globs[w.strict]), neverByWildcard})
		var methods []string
		var example *shown
		for i, method := range append(candidates, own) {
			// The search's own example reads worst, so it is listed only if there is no other.
			if s := p.showMethod(w, method); s != nil && !slices.Contains(methods, method) && (i < len(candidates) || methods == nil) {
				methods, example = append(methods, method), cmp.Or(example, s)
			}
		}
		switch {
		case example != nil:
			ch := p.change(w, Methods, example)
			ch.Tools, ch.Rules, ch.Source = nil, []string{lang.RuleMethods}, p.source("methods")
			ch.Message = map[Result]string{Wider: "now let through: ", Narrower: "now refused: "}[w.direction] + strings.Join(methods, ", ")
			p.Changes = append(p.Changes, ch)
		case answer != regular.Empty && w.direction == Wider:
			p.Undecided = append(p.Undecided, Undecided{
				Policy: p.name(), Kind: Methods, Rules: []string{lang.RuleMethods}, Source: p.source("methods"),
				Message: "`methods` has changed: no method was found that now passes, and no proof that there is none",
			})
		case answer != regular.Empty:
			p.mayBeNarrower = true
		}
	}
}

// showMethod returns a message with this method, if only the loose side lets it through.
func (p *pairing) showMethod(w way, method string) *shown {
	call := p.anyCall()
	if call.Method = method; method == "" {
		return nil
	}
	return p.play([]lang.Step{{Call: &call}}, func(r [2]replay.Result) bool { return !r[w.strict].Passed && r[w.loose].Passed })
}
