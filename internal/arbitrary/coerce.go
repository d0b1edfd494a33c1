package arbitrary

import (
	"fmt"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// CoercePair returns a document whose server has `coerce`, and an edit of it. Its rules are about one argument, whose
// type differs from schema to schema. From then on, most of the Source's calls send that argument in some form.
func (s *Source) CoercePair() (old, new *lang.Document) {
	s.people, s.times, s.needsCoercion = false, false, true
	document := func(server lang.Server, p lang.Policy) *lang.Document {
		return &lang.Document{
			Version: lang.Version, Servers: map[string]lang.Server{"s": server},
			Policies: map[string]lang.Policy{"p": p, "q": {DefaultVerdict: lang.Deny}},
		}
	}
	server := s.coercingServer()
	p := lang.Policy{
		Default: true, DefaultVerdict: Pick(s, lang.Allow, lang.Deny), Shadow: s.Chance(3),
		Rules:  []lang.Rule{s.ruleAboutValue(Pick(s, lang.Allow, lang.Deny, lang.PendingApproval))},
		Guards: []lang.Rule{s.ruleAboutValue(lang.Deny)},
	}
	p.Guards[0].EnforcedByBase = !s.Chance(3)
	old = document(server, p)
	switch s.IntN(5) {
	case 0, 1:
		server = s.coercingServer()
	case 2:
		server.Coerce = false
	case 3:
		p.Shadow = !p.Shadow
	case 4:
		p.Rules = []lang.Rule{s.ruleAboutValue(p.Rules[0].Verdict)}
	}
	return old, document(server, p)
}

func (s *Source) coercingServer() lang.Server {
	types := Pick(s, parseList(`"number", ["number","string"], ["number","null"], ["number","array"],
		["number","array","string","null"]`)...)
	definition := jsonval.NewObject().WithPath(types, "inputSchema", "properties", "value", "type")
	tool := lang.Tool{Hash: lang.ToolHash(definition), Definition: definition}
	return lang.Server{Pinned: true, Coerce: true, Tools: map[string]lang.Tool{"read": tool}}
}

func (s *Source) ruleAboutValue(verdict lang.Verdict) lang.Rule {
	clause := Pick(s,
		lang.Clause{Op: lang.OpGt, Values: parseList(`6`)}, lang.Clause{Op: lang.OpLte, Values: parseList(`6`)},
		lang.Clause{Op: lang.OpEq, Values: parseList(`5`)}, lang.Clause{Op: lang.OpContains, Values: parseList(`"["`)})
	clause.Arg = []string{"$.value"}
	s.ruleCount++
	return lang.Rule{
		ID: fmt.Sprint("r", s.ruleCount), Verdict: verdict,
		Conditions: lang.Conditions{Tool: []string{"s.read"}, Args: []lang.Clause{clause}},
	}
}

// sendLoosely makes a call one that [Source.CoercePair] is about.
func (s *Source) sendLoosely(call *lang.Call) {
	value := Pick(s, parseList(`5, "5", 7, "7", null, [5], "[5]", "[7]", "x"`)...)
	call.Tool, call.Args = "s.read", jsonval.NewObject(jsonval.Field("value", value))
}
