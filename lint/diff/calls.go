package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// How many causes of one kind of change are looked for in one tool. Past that, one says that there are more.
const (
	maxShown   = 12
	maxUnshown = 6
)

// looser holds for the calls on which the loose side gives way, in one respect.
func (p *pairing) looser(kind Kind, strict, loose *prover.Judgement) prover.F {
	m := p.model
	neither := m.Or(strict.Deny, loose.Deny).Not()
	switch kind {
	case Redaction:
		var kept []prover.F
		for _, redactor := range keys(strict.Redacts, nil) {
			kept = append(kept, m.And(strict.Redacted(redactor), loose.Redacted(redactor).Not()))
		}
		return m.And(neither, m.Or(kept...))
	case Approvers:
		return m.And(neither, strict.Hold, loose.Hold, strict.Approvable.Not(), loose.Approvable)
	}
	return m.Or(m.And(strict.Deny, loose.Deny.Not()), m.And(strict.Hold, loose.Hold.Not()))
}

// shows is the same question, asked of the engines' answers.
func shows(kind Kind, strict, loose replay.Result, approver string) bool {
	switch kind {
	case Redaction:
		return strict.Args != nil && loose.Verdict != lang.Deny && !strict.Args.Equal(loose.Args)
	case Approvers:
		held := strict.Verdict == lang.PendingApproval && loose.Verdict == lang.PendingApproval
		return held && !engine.MayApprove(approver, strict.Approvers) && engine.MayApprove(approver, loose.Approvers)
	}
	return !strict.Verdict.Passes() && strict.Verdict.Strictness() > loose.Verdict.Strictness()
}

// lead is a difference in one tool, with the calls that show it if any were found.
type lead struct {
	tool *prover.Tool
	kind Kind
	blame
	*shown
	approver string
}

func (p *pairing) compareCalls() {
	for _, w := range ways {
		var leads []lead
		for _, t := range p.model.Tools {
			// A new server's tools could not be called before, whatever the engine would have said.
			server, _ := lang.SplitTool(t.Name)
			if _, known := p.docs[before].Servers[server]; !known && t.Name != "" && w.direction == Narrower {
				continue
			}
			for _, kind := range []Kind{Verdict, Redaction, Approvers} {
				leads = append(leads, p.follow(t, w, kind)...)
			}
		}
		p.record(w, leads)
	}
}

// follow finds each cause of one kind of difference in a tool, by ruling out the last one found.
func (p *pairing) follow(t *prover.Tool, w way, kind Kind) (leads []lead) {
	m, j := p.model, p.judge(t)
	goal := p.looser(kind, j[w.strict], j[w.loose])
	for unshown := 0; len(leads) < maxShown && unshown < maxUnshown; {
		l := lead{tool: t, kind: kind}
		var world *sat.World
		answer := p.example(t, goal, func(c *prover.Case) bool {
			world, l.approver = c.World, c.Approver
			for steps := range c.Runs(p.earlier) {
				if l.shown = p.play(steps, func(r [2]replay.Result) bool { return shows(kind, r[w.strict], r[w.loose], c.Approver) }); l.shown != nil {
					return true
				}
			}
			return false
		})
		if answer == sat.None {
			return leads
		}
		if answer == sat.GaveUp {
			unshown++
			if world, _, answer = m.Suppose(t, m.And(goal, p.anyone())); answer != sat.Found {
				return append(leads, lead{tool: t, kind: kind, blame: p.blameAll(j)})
			}
		}
		l.blame = p.blame(t, w, kind, world)
		leads, goal = append(leads, l), m.And(goal, l.applies.Not())
	}
	if w.direction == Wider && !m.Impossible(t, m.And(goal, p.anyone())) {
		p.note(fmt.Sprintf("policy %q has more such changes than are listed", p.name()))
	}
	return leads
}

func (c *comparison) note(text string) {
	if !slices.Contains(c.Notes, text) {
		c.Notes = append(c.Notes, text)
	}
}

// usual reports whether a lead is shown by a call of a known tool over MCP.
func (p *pairing) usual(l lead) bool {
	return l.shown != nil && l.call().Surface == "" && (l.tool.Name != "" || len(p.model.Pinned()) == 0)
}

// record lists one change for all tools that differ alike. What has a usual example needs no odd one, nor a doubt.
func (p *pairing) record(w way, leads []lead) {
	var order []string
	groups := map[string][]lead{}
	shownFor, usualFor := map[string]bool{}, map[string]bool{}
	for _, l := range leads {
		shownFor[l.key()] = shownFor[l.key()] || l.shown != nil
		usualFor[l.key()] = usualFor[l.key()] || p.usual(l)
	}
	for _, l := range leads {
		switch {
		case l.shown == nil && w.direction == Narrower:
			p.mayBeNarrower = true
		case l.shown == nil && !shownFor[l.key()]:
			p.doubt(l)
		case l.shown != nil && (p.usual(l) || !usualFor[l.key()]):
			if _, ok := groups[l.key()]; !ok {
				order = append(order, l.key())
			}
			groups[l.key()] = append(groups[l.key()], l)
		}
	}
	for _, key := range order {
		// The example is the one that goes furthest, and then the plainest.
		best := slices.MinFunc(groups[key], func(a, b lead) int {
			return cmp.Or(b.gap()-a.gap(), a.call().CostCents.Cmp(b.call().CostCents), len(a.steps)-len(b.steps))
		})
		ch := p.explain(w, best)
		for _, tool := range best.hints {
			p.hintShown[tool] = true
		}
		for _, l := range groups[key] {
			if !slices.Contains(ch.Tools, l.call().Tool) && (l.tool.Name != "" || best.tool.Name == "") {
				ch.Tools = append(ch.Tools, l.call().Tool)
			}
		}
		p.Changes = append(p.Changes, ch)
	}
}

// gap is how far apart a lead's verdicts are.
func (l lead) gap() int {
	if l.kind != Verdict {
		return 0
	}
	old, new := max(l.last[before].Verdict.Strictness(), 1), max(l.last[after].Verdict.Strictness(), 1)
	return max(old-new, new-old)
}

func (p *pairing) doubt(l lead) {
	i := slices.IndexFunc(p.Undecided, func(u Undecided) bool {
		return u.Policy == p.name() && u.Kind == l.kind && slices.Equal(u.Rules, l.rules)
	})
	if i < 0 {
		i, p.Undecided = len(p.Undecided), append(p.Undecided, Undecided{
			Policy: p.name(), Kind: l.kind, Rules: l.rules, Source: l.source,
			Message: l.story + ": no call was found that now gets further, and no proof that there is none",
		})
	}
	if u := &p.Undecided[i]; l.tool.Name != "" && !slices.Contains(u.Tools, l.tool.Name) {
		u.Tools = append(u.Tools, l.tool.Name)
	}
}

func (p *pairing) explain(w way, l lead) Change {
	ch := p.change(w, l.kind, l.shown)
	ch.Rules, ch.Source = l.rules, l.source
	var effect string
	switch who := strings.TrimSpace(l.approver); {
	case l.kind == Approvers && who == "":
		effect = map[Result]string{Wider: "any approver may now release a held call", Narrower: "only some approvers may now release a held call"}[w.direction]
	case l.kind == Approvers:
		effect = fmt.Sprintf(map[Result]string{Wider: "%q may now release a held call", Narrower: "%q may no longer release a held call"}[w.direction], who)
	case l.kind == FollowUp:
		effect = map[Result]string{
			Wider: "a follow-up request that needed its own approval now passes on the call's", Narrower: "a follow-up request now needs its own approval",
		}[w.direction]
	case l.kind == Redaction:
		effect = map[Result]string{Wider: "text that was redacted now goes through", Narrower: "text that went through is now redacted"}[w.direction]
	default:
		effect = fmt.Sprintf("a call that was %s is now %s", fates[ch.Old.Verdict], fates[ch.New.Verdict])
	}
	ch.Message = l.story + ": " + effect
	return ch
}

var fates = map[lang.Verdict]string{
	lang.Allow: "allowed", lang.Audit: "allowed", lang.Sanitize: "let through redacted", lang.PendingApproval: "held", lang.Deny: "denied",
}
