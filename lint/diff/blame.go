package diff

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// blame is the edit behind a difference. It shapes the report, and has no part in a proof.
type blame struct {
	story   string
	rules   []string
	source  []string
	applies prover.F // the calls that it accounts for
	hints   []string // the tools that it names for having become read-only, or the reverse
}

func (b blame) key() string { return b.story }

// blame finds the edit that makes the sides differ in a world.
func (p *pairing) blame(t *prover.Tool, w way, kind Kind, world *sat.World) blame {
	m, j := p.model, p.judge(t)
	deciding := [2]*prover.Cause{p.deciding(j[before], kind, world), p.deciding(j[after], kind, world)}
	if p.policies[before] != p.policies[after] || p.shadow(before) != p.shadow(after) {
		// All rules count as changed, so the stricter side's say what differs.
		b := blame{story: p.wholeStory(), source: p.source("shadow"), applies: sat.True}
		if cause := deciding[w.strict]; cause != nil {
			b.rules, b.applies = []string{cause.Name}, cause.Applies
			b.story += ", and " + named(cause.Name) + map[Result]string{Wider: " no longer applies", Narrower: " now applies"}[w.direction]
		}
		return b
	}
	suspects := [][2]int{}
	for _, onlyDeciding := range []bool{true, false} {
		for _, side := range []int{w.strict, w.loose} {
			for i := range j[side].Causes {
				if cause := &j[side].Causes[i]; onlyDeciding == (cause == deciding[side]) && world.Holds(cause.Applies) {
					suspects = append(suspects, [2]int{side, i})
				}
			}
		}
	}
	for _, s := range suspects {
		if cause := j[s[0]].Causes[s[1]]; !slices.ContainsFunc(j[1-s[0]].Causes, sameAs(cause)) {
			return p.blameCause(t, cause)
		}
	}
	// Rules have moved, or an edited one no longer stands in the way.
	b := blame{applies: sat.True, source: p.source()}
	for _, cause := range deciding {
		if cause != nil {
			b.rules, b.applies, b.source = append(b.rules, cause.Name), m.And(b.applies, cause.Applies), p.sourceOf(cause.Name)
		}
	}
	if b.story = "the rules changed"; len(b.rules) == 2 {
		b.story = fmt.Sprintf("%s now decides in place of %s", named(b.rules[after]), named(b.rules[before]))
	}
	return b
}

// blameAll names every rule that differs, for a search that gave up.
func (p *pairing) blameAll(j *[2]*prover.Judgement) blame {
	b := blame{story: "too many conditions bear on each other", source: p.source()}
	for side := range j {
		for _, cause := range j[side].Causes {
			if !slices.ContainsFunc(j[1-side].Causes, sameAs(cause)) && !slices.Contains(b.rules, cause.Name) {
				b.rules = append(b.rules, cause.Name)
			}
		}
	}
	return b
}

// sameAs matches a cause that does the same, whatever its name.
func sameAs(a prover.Cause) func(prover.Cause) bool {
	return func(b prover.Cause) bool {
		return a.Matches == b.Matches && a.Verdict == b.Verdict && a.Guard == b.Guard && (a.Rule == nil) == (b.Rule == nil) &&
			(a.Rule == nil || slices.Equal(a.Rule.Approvers, b.Rule.Approvers) && slices.Equal(a.Rule.Redact, b.Rule.Redact) && slices.Equal(a.Rule.RedactRegex, b.Rule.RedactRegex))
	}
}

// deciding returns the cause that the engine would name, or for another kind of change the first that matters to it.
func (p *pairing) deciding(j *prover.Judgement, kind Kind, world *sat.World) (best *prover.Cause) {
	weight := func(c *prover.Cause) int {
		switch {
		case kind == Redaction && c.Verdict == lang.Sanitize, kind == Approvers && c.Rule != nil && len(c.Rule.Approvers) > 0:
			return lang.Deny.Strictness() + 1
		case c.Verdict == lang.Sanitize && world.Holds(p.model.On(lang.SurfaceInbound)):
			return lang.Deny.Strictness()
		}
		return max(c.Verdict.Strictness(), lang.Sanitize.Strictness())
	}
	for i := range j.Causes {
		if c := &j.Causes[i]; (best == nil || weight(c) > weight(best)) && world.Holds(c.Applies) {
			best = c
		}
	}
	return best
}

func (p *pairing) shadow(side int) bool { return p.docs[side].Policies[p.policies[side]].Shadow }

func (p *pairing) wholeStory() string {
	switch old, new := p.policies[before], p.policies[after]; {
	case new == "":
		return fmt.Sprintf("callers of policy %q now have no policy", old)
	case old == "":
		return fmt.Sprintf("callers with no policy now have %q", new)
	case old != new:
		return fmt.Sprintf("callers of policy %q now have %q", old, new)
	case p.shadow(after):
		return "the policy is now in shadow"
	}
	return "the policy has left shadow"
}
