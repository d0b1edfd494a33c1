package arbitrary

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// Edit returns a copy of doc with one thing changed, most often a rule of the policy "p".
func (s *Source) Edit(doc *lang.Document) *lang.Document {
	next := *doc
	next.Policies = maps.Clone(doc.Policies)
	p := next.Policies["p"]
	choice := s.IntN(34)
	if s.trusts && s.Chance(3) {
		choice = -1
	}
	switch choice {
	case -1:
		p.Trust = s.editTrust(p.Trust)
	case 0:
		next.Egress = s.Lists()
	case 1:
		next.Costs = s.costs()
	case 2:
		next.Skills = s.skills()
	case 3, 4:
		server, name := doc.Servers["s"], Pick(s, "read", "write", "rest")
		server.Tools = maps.Clone(server.Tools)
		switch pin, ok := server.Tools[name]; {
		case s.Chance(4) || !server.Pinned: // an earlier edit may have removed the pins
			delete(server.Tools, name)
		case ok && s.Chance(3):
			server.Tools[name] = s.Reworded(pin)
		default:
			server.Tools[name] = s.tool(name)
		}
		next.Servers = map[string]lang.Server{"s": server}
	case 5:
		next.Callers = map[string]lang.Caller{"bob": {Role: lang.Agent, Policy: Pick(s, "p", "q")}}
	case 6:
		p.Output = s.output()
	case 7:
		p.Shadow = !p.Shadow
	case 8:
		p.DefaultVerdict = Pick(s, lang.Allow, lang.Deny, lang.PendingApproval)
	case 14, 15:
		p.Methods = Pick(s, nil, s.methods(), s.methods())
	case 16:
		p.Disabled = !p.Disabled
	case 17, 18:
		s.editSettings(&next)
	case 19:
		s.setAgents(&next)
	case 9, 10, 11, 12, 13:
		p.Guards = s.editRules(p.Guards, true)
	default:
		p.Rules = s.editRules(p.Rules, false)
	}
	next.Policies["p"] = p
	return &next
}

func (s *Source) editRules(rules []lang.Rule, guards bool) []lang.Rule {
	rules = slices.Clone(rules)
	if len(rules) == 0 || s.Chance(6) {
		return slices.Insert(rules, s.IntN(len(rules)+1), s.Rule(guards))
	}
	i := s.IntN(len(rules))
	r := rules[i]
	permission := r.IsPermission(guards)
	switch choice := s.IntN(8); {
	case choice == 0:
		return slices.Delete(rules, i, i+1)
	case choice == 1:
		rules = slices.Delete(rules, i, i+1)
		return slices.Insert(rules, s.IntN(len(rules)+1), r)
	case choice > 3 && r.Rate != nil:
		changed, other := *r.Rate, s.rate()
		*Pick(s, &changed.Sum, &changed.By) = ""
		r.Rate = Pick(s, &changed, &lang.Rate{
			Max:    other.Max,
			Within: Pick(s, changed.Within, other.Within),
			Per:    Pick(s, changed.Per, other.Per),
			Sum:    r.Rate.Sum,
			By:     r.Rate.By,
		})
	case choice > 3 && r.Cap != nil:
		r.Cap = s.costCap()
	case choice > 3 && r.Sequence != nil:
		other := s.sequence(permission)
		r.Sequence = &lang.Sequence{
			After:  Pick(s, r.Sequence.After, other.After),
			Within: Pick(s, r.Sequence.Within, other.Within),
			Per:    Pick(s, r.Sequence.Per, other.Per),
		}
	case choice == 2 && r.Cap == nil:
		r.Verdict = Pick(s, verdicts[2:]...)
		if !validAs(r, r.IsPermission(guards)) {
			r.Verdict = rules[i].Verdict
		}
		s.setVerdictFields(&r)
	case choice > 4 && (r.ReadsIdentity() || r.ReadsTime() || r.OnlyArgs != nil):
		s.setContextCondition(&r.Conditions, permission)
	case choice == 4 && r.Verdict == lang.PendingApproval:
		r.Requirement = s.requirement()
	case choice == 3:
		r.Tool = Some(s, 2, toolGlobs...)
	default:
		r.Args = r.Args[:max(len(r.Args)-1, 0)]
		s.AddCondition(&r.Conditions, permission)
	}
	rules[i] = r
	return rules
}

// validAs reports whether the rule is valid as a permission, or as a restriction.
func validAs(r lang.Rule, permission bool) bool {
	var clauses []lang.Clause
	for _, c := range r.AllConditions() {
		if !permission && (c.OnlyArgs != nil || c.Expires != "") {
			return false
		}
		clauses = append(clauses, c.Args...)
	}
	return (r.Rate == nil || !permission) && !slices.ContainsFunc(clauses, func(c lang.Clause) bool {
		_, err := match.NewClause(c, permission)
		return err != nil
	})
}

// SharedEditPair returns two documents with the same policies, and a difference in something that their rules refer to:
// the host lists, the prices, a skill, a pin, the agents or a caller's policy. Each policy has guards that count
// earlier calls.
func (s *Source) SharedEditPair() (old, new *lang.Document) {
	old = s.Document()
	for _, name := range []string{"p", "q"} {
		p := old.Policies[name]
		for len(p.Guards) < 4 {
			if guard := s.Rule(true); guard.NeedsHistory() || guard.Egress != nil {
				p.Guards = append(p.Guards, guard)
			}
		}
		old.Policies[name] = p
	}
	next, other := *old, s.Document()
	Pick(s,
		func() { next.Egress = other.Egress },
		func() { next.Costs = other.Costs },
		func() { next.Skills = other.Skills },
		func() { next.Callers = other.Callers },
		func() { s.setAgents(&next) },
		func() {
			tools, name := maps.Clone(old.Servers["s"].Tools), Pick(s, "read", "write", "rest")
			tools[name] = s.tool(name)
			next.Servers = map[string]lang.Server{"s": {Pinned: true, Coerce: old.Servers["s"].Coerce, Tools: tools}}
		},
	)()
	return old, &next
}
