package arbitrary

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Private is a value in some results, which `output.hide` may hide.
const Private = "confidential"

var fieldPaths = []string{
	"$.a", "$.a", "$..a", "$..a", "$.b", "$.b.a", "$.b[*].a", "$.b[0].a", "$.*.a", "$.a[*]", "$..*", "$.A",
}

// result returns a result that has a value where some of fieldPaths look.
func (s *Source) result(v *jsonval.Value) *jsonval.Value {
	under := func(key string, v *jsonval.Value) *jsonval.Value { return jsonval.NewObject(jsonval.Field(key, v)) }
	a := under("a", v)
	return Pick(s, a, a, a, under("b", v), under("b", a), under("b", jsonval.NewArray(a)), jsonval.NewArray(a),
		under("a", jsonval.NewArray(v)), under("a", under(v.Literal(), jsonval.NewInt(1))), under("A", v),
		under("c", jsonval.NewString("{'a': '"+v.Literal()+"'}")))
}

func (s *Source) hiding() (entries []lang.Hide) {
	for range Pick(s, 1, 1, 2) {
		hide := lang.Hide{Tool: Some(s, 2, "*", "s.*", "s.read", "read")}
		if s.Chance(4) {
			hide.Detectors = Some(s, 2, "pii", "ssn_us", "sensitive_key")
		}
		if hide.Detectors == nil || s.Chance(2) {
			hide.Fields = Some(s, 3, fieldPaths...)
		}
		entries = append(entries, hide)
	}
	return entries
}

// HidingPair returns two documents that let every call through, and differ only in what they hide.
func (s *Source) HidingPair() (old, new *lang.Document) {
	with := func(entries []lang.Hide) *lang.Document {
		p := lang.Policy{Default: true, DefaultVerdict: lang.Allow,
			Output: []lang.Output{{Secrets: lang.Ignore, Hide: entries}}}
		return &lang.Document{Version: lang.Version, Policies: map[string]lang.Policy{"p": p}}
	}
	entries, other := s.hiding(), s.hiding()
	if s.Chance(2) {
		other[0].Tool = entries[0].Tool
	}
	return with(entries), with(Pick(s, other, slices.Concat(entries, other), slices.Concat(entries, other[:1])))
}

func (s *Source) trustSource() lang.TrustSource {
	source := lang.TrustSource{Prompt: s.Chance(3), Within: Pick(s, windows...)}
	if source.Prompt {
		return source
	}
	source.Fields = Some(s, 2, fieldPaths...)
	switch s.IntN(6) {
	case 0:
		source.ExceptTool = Some(s, 2, toolGlobs...)
	case 1, 2:
		source.ReadOnly = new(!s.Chance(4))
	default:
		source.Tool = Some(s, 2, toolGlobs...)
	}
	return source
}

func (s *Source) trust() (entries []lang.TrustSource) {
	for range Pick(s, 1, 1, 2) {
		entries = append(entries, s.trustSource())
	}
	return entries
}

// editTrust adds or removes an entry, or changes one part of one.
func (s *Source) editTrust(entries []lang.TrustSource) []lang.TrustSource {
	entries, other := slices.Clone(entries), s.trustSource()
	if len(entries) == 0 || s.Chance(4) {
		return append(entries, other)
	}
	i := s.IntN(len(entries))
	switch e := &entries[i]; {
	case s.Chance(4):
		return slices.Delete(entries, i, i+1)
	case e.Prompt || other.Prompt:
		e.Within = windows[1-slices.Index(windows, e.Within)]
	case s.Chance(2):
		e.Fields = Pick(s, other.Fields, slices.Concat(e.Fields, other.Fields))
	default:
		e.Tool, e.ExceptTool, e.ReadOnly = other.Tool, other.ExceptTool, other.ReadOnly
	}
	return entries
}

// KeepToTrust makes rules ask for trust, in one topic whose operators can.
func (s *Source) KeepToTrust() {
	t := Pick(s, topics[:len(topics)-1]...)
	t.args = Some(s, 2, t.args...)
	s.trusts, s.topics = true, []topic{t}
}

// TrustedValues returns some of the values that calls have, or none if no rule asks for trust.
func (s *Source) TrustedValues() (values []*jsonval.Value) {
	for _, t := range s.topics {
		for _, v := range t.values {
			if s.trusts && s.Chance(4) && (v.Kind() == jsonval.String || v.Kind() == jsonval.Number) {
				values = append(values, v)
			}
		}
	}
	return values
}

// vouch may give a step a prompt or a result with values that later calls have.
func (s *Source) vouch(step *lang.Step) {
	switch s.IntN(4) {
	case 0:
		for _, v := range s.TrustedValues() {
			step.Prompt += v.Literal() + " "
		}
	case 1, 2:
		step.Result = s.result(jsonval.NewArray(slices.Concat(s.TrustedValues(), s.TrustedValues())...))
	}
}

// TrustPair returns two small documents whose policy has `trust`, and a base with its own. They differ in a rule, in the
// entries of either policy, in what is hidden, or in which tool is read-only.
func (s *Source) TrustPair() (old, new *lang.Document) {
	s.KeepToTrust()
	s.people, s.times = true, false
	s.subjects, s.keySubject = []string{"ann"}, "ann" // so that calls share their trust
	old, new = s.pairOf(func(r *lang.Rule, guard bool) {
		r.Tool = []string{"s.write"}
		for s.replaceCondition(r, guard); !r.ReadsTrust() && !s.Chance(8); {
			s.replaceCondition(r, guard)
		}
		if guard && r.ID != "a" {
			r.From = "base"
		}
	}, lang.Allow, lang.Allow, lang.Deny, lang.PendingApproval)
	own, inherited, readOnly := s.trust(), s.trust()[:s.IntN(2)], [2]bool{true, false}
	var hidden []lang.Hide
	complete := func(doc lang.Document) *lang.Document {
		p := doc.Policies["p"]
		p.Rules = append(slices.Clip(p.Rules), lang.Rule{
			ID: "others", Verdict: lang.Allow, Conditions: lang.Conditions{ExceptTool: []string{"s.write"}},
		})
		p.Trust, p.Output = slices.Clone(own), []lang.Output{{Hide: hidden}}
		for _, source := range inherited {
			source.From = "base"
			p.Trust = append(p.Trust, source)
		}
		doc.Policies = maps.Clone(doc.Policies)
		doc.Policies["p"], doc.Policies["base"] = p, lang.Policy{DefaultVerdict: lang.Deny, Trust: inherited, Disabled: true}
		doc.Egress = map[string][]string{"listed": {"b.example"}}
		doc.Servers = map[string]lang.Server{"s": {Pinned: true, Tools: map[string]lang.Tool{
			"read": openTool("read", readOnly[0]), "write": openTool("write", readOnly[1]),
		}}}
		return &doc
	}
	completed := complete(*old)
	switch s.IntN(8) {
	case 0, 1:
		return completed, complete(*new)
	case 2:
		inherited = s.editTrust(inherited)
	case 3:
		i := s.IntN(2)
		readOnly[i] = !readOnly[i]
	case 4:
		hidden = s.hiding()
	default:
		own = s.editTrust(own)
	}
	return completed, complete(*old)
}

func openTool(name string, readOnly bool) lang.Tool {
	definition := jsonval.MustParse(`{"name":"` + name + `","inputSchema":{"type":"object"}}`)
	tool := lang.Tool{Definition: definition, ReadOnly: readOnly}
	tool.Hash = tool.HashDefinitions()
	return tool
}
