package arbitrary

import (
	"strconv"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

var (
	toolGlobs = []string{"s.read", "s.write", "s.*", "read", "*", "s.re*", "u.*", "w?ite", "*.read"}
	toolNames = []string{
		"s.read", "s.read", "s.write", "s.write", "s.rest", "u.read", "read", "Read",
		"s.resources/read", "u.resources/read", "s.prompts/get",
	}
	verdicts = []lang.Verdict{
		lang.Allow, lang.Allow, lang.Audit, lang.Sanitize, lang.PendingApproval,
		lang.PendingApproval, lang.Deny, lang.Deny,
	}
	scopes  = []lang.Scope{lang.PerCaller, lang.PerSubject, lang.PerRun, lang.PerPolicy}
	windows = []lang.Duration{lang.Duration(time.Minute), lang.Duration(time.Hour)}
)

func amount(text string) lang.Amount {
	a, _ := lang.ParseAmount(text)
	return a
}

func (s *Source) conditions(permission bool) (c lang.Conditions) {
	if !s.Chance(3) {
		c.Tool = Some(s, 2, toolGlobs...)
	}
	switch s.IntN(16) {
	case 0:
		c.ExceptTool = Some(s, 2, toolGlobs...)
	case 1:
		c.ReadOnly = new(s.Chance(2))
	case 2:
		c.Surface = Some(s, 3, lang.Surfaces()...)
	case 3:
		c.Caller = Some(s, 2, callerGlobs...)
	case 4:
		c.Skill = Some(s, 2, "k", "*", "j")
	case 5:
		c.ReadOnly, c.DisputedTools = new(s.Chance(2)), Some(s, 2, "s.read", "s.write", "u.read", "Read")
	}
	for range Pick(s, 0, 1, 1, 1, 2) {
		s.AddCondition(&c, permission)
	}
	if (s.people || s.times) && s.Chance(2) {
		s.setContextCondition(&c, permission)
	}
	return c
}

// Rule returns a valid rule or guard.
func (s *Source) Rule(guard bool) lang.Rule {
	s.ruleCount++
	r := lang.Rule{
		ID:             "r" + strconv.Itoa(s.ruleCount),
		Verdict:        Pick(s, verdicts...),
		Shadow:         s.Chance(20),
		EnforcedByBase: guard && s.Chance(3),
	}
	if guard && r.Verdict == lang.Allow {
		r.Verdict = lang.Deny
	}
	permission := r.IsPermission(guard)
	r.Conditions = s.conditions(permission)
	switch history := s.IntN(14); {
	case history == 0:
		r.Sequence = s.sequence(permission)
	case history == 1 && !permission:
		r.Rate = s.rate()
	case history == 2 && r.Verdict == lang.Deny:
		r.Verdict, r.Cap = lang.CapCost, s.costCap()
	}
	s.setVerdictFields(&r)
	return r
}

// setVerdictFields gives r the redactions or the requirement that go with its verdict.
func (s *Source) setVerdictFields(r *lang.Rule) {
	r.Redact, r.RedactRegex, r.Requirement = nil, nil, lang.Requirement{}
	switch {
	case r.Verdict == lang.Sanitize && s.Chance(2):
		r.Redact = Some(s, 2, "pii", "email")
	case r.Verdict == lang.Sanitize:
		r.RedactRegex = []string{"zz"}
	case r.Verdict == lang.PendingApproval:
		r.Requirement = s.requirement()
	}
}

func (s *Source) sequence(permission bool) *lang.Sequence {
	q := &lang.Sequence{Within: Pick(s, windows...), Per: Pick(s, s.scopes...)}
	for range Pick(s, 1, 1, 2) {
		step := lang.SequenceStep{
			Conditions: lang.Conditions{Tool: Some(s, 2, toolGlobs...)},
			Count:      Pick(s, 1, 1, 2),
			Flagged:    s.Chance(6),
		}
		if s.Chance(4) {
			s.AddCondition(&step.Conditions, permission)
		}
		if (s.people || s.times) && s.Chance(3) {
			s.setContextCondition(&step.Conditions, permission)
		}
		q.After = append(q.After, step)
	}
	return q
}

func (s *Source) rate() *lang.Rate {
	return &lang.Rate{
		Max: amount(Pick(s, "0", "1", "2", "6")), Within: Pick(s, windows...), Per: Pick(s, s.scopes...),
		Sum: Pick(s, "", "", "", "$.n"), By: Pick(s, "", "", "", "$.text"),
	}
}

func (s *Source) costCap() *lang.Cap {
	return &lang.Cap{Cents: amount(Pick(s, "1", "3")), Within: Pick(s, windows...), Per: Pick(s, s.scopes...)}
}

func (s *Source) tool(name string) lang.Tool {
	definition := jsonval.NewObject(jsonval.Field("name", jsonval.NewString(name)),
		jsonval.Field("inputSchema", s.Schema()))
	tool := lang.Tool{Definition: definition, ReadOnly: (name == "read") != s.Chance(6)}
	if s.Chance(10) {
		tool.Forms = map[lang.Form]*jsonval.Value{lang.AppsForm: definition}
		if tool.OnlyInForms = s.Chance(3); !tool.OnlyInForms {
			tool.Forms[lang.AppsForm] = definition.With("inputSchema", s.Schema())
		}
	}
	tool.Hash = tool.HashDefinitions()
	return tool
}

func (s *Source) output() []lang.Output {
	actions := []lang.OutputAction{lang.Ignore, lang.Flag, lang.Redact, lang.Block}
	o := lang.Output{
		Secrets:        Pick(s, "", lang.Auto, lang.Auto, lang.Redact),
		PII:            Pick(s, actions...),
		Injection:      Pick(s, lang.Flag, lang.Flag, lang.Ignore),
		EnforcedByBase: s.Chance(3),
	}
	if s.Chance(2) {
		o.Except = []lang.OutputException{
			{Tool: Some(s, 2, toolGlobs...), Detectors: Some(s, 1, "pii", "ssn_us", "injection", "sensitive_key")},
		}
	}
	if s.Chance(4) {
		o.Hide = s.hiding()
	}
	return []lang.Output{o}
}

func (s *Source) methods() []string {
	return append(Some(s, 2, "*", "tools/*", "resources/*", "acme/*", "*/list", "tools/execute", "Tools/*"),
		Pick(s, "tools/call", "tools/call", "ping"))
}

func (s *Source) policy() lang.Policy {
	p := lang.Policy{DefaultVerdict: Pick(s, lang.Audit, lang.Deny), Shadow: s.Chance(16), Output: s.output()}
	if s.Chance(8) {
		p.DefaultVerdict = lang.PendingApproval
	}
	if s.Chance(6) {
		p.Methods = s.methods()
	}
	for range 1 + s.IntN(5) {
		p.Rules = append(p.Rules, s.Rule(false))
	}
	for range s.IntN(3) {
		p.Guards = append(p.Guards, s.Rule(true))
	}
	return p
}

func (s *Source) skills() map[string]lang.Skill {
	return map[string]lang.Skill{
		"k": {
			Hash:  "1",
			Tools: Pick(s, nil, nil, []string{"u.*"}, []string{"s.write"}),
			Mode:  Pick(s, lang.SkillAllow, lang.SkillAllow, lang.SkillQuarantine, lang.SkillBlock),
		},
	}
}

func (s *Source) costs() []lang.Cost {
	return []lang.Cost{
		{Tool: Some(s, 2, toolGlobs...), Cents: amount(Pick(s, "1", "2"))},
		{Tool: []string{"s.*"}, Cents: amount(Pick(s, "0", "1"))},
	}
}

// setAgents draws the read-only tools apart from the agents, since a bundle may be from a release with other lists.
func (s *Source) setAgents(doc *lang.Document) {
	doc.CodingAgents = Pick(s, nil, []lang.CodingAgent{lang.Cursor}, []lang.CodingAgent{Pick(s, lang.CodingAgents()...)})
	doc.ReadOnlyTools = Pick(s, nil, []string{"Read"}, []string{"Read", "read"})
}

// Document returns a document with the default policy "p", a second policy "q", and the caller bob.
func (s *Source) Document() *lang.Document {
	p := s.policy()
	p.Default = true
	if s.trusts {
		p.Trust = s.trust()
		p.Trust[len(p.Trust)-1].From = Pick(s, "", "q")
	}
	doc := &lang.Document{
		Version: lang.Version, Egress: s.Lists(), Costs: s.costs(), Skills: s.skills(),
		Servers: map[string]lang.Server{
			"s": {
				Pinned: true, Coerce: s.Chance(5),
				Tools: map[string]lang.Tool{"read": s.tool("read"), "write": s.tool("write")},
			},
		},
		Policies: map[string]lang.Policy{"p": p, "q": s.policy()},
		Callers:  map[string]lang.Caller{"bob": {Role: lang.Agent, Policy: Pick(s, "p", "p", "q")}},
	}
	if s.Chance(8) {
		s.setAgents(doc)
	}
	if s.Chance(3) {
		doc.Providers = s.providers()
	}
	if s.people && s.Chance(4) {
		server := doc.Servers["s"]
		server.Headers, server.ExpandsHeaders = s.headers(), true
		doc.Servers["s"] = server
	}
	return doc
}
