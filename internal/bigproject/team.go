package bigproject

import (
	"fmt"
	"math/rand/v2"
)

type team struct {
	name      string
	random    *rand.Rand
	servers   [2]server // the first has the tool that the team refunds with
	maxRefund int
}

func (t team) refundTool() string { return t.servers[0].name + ".refund" }

// policy returns the team's policy, with the given number of rules and guards.
func (t team) policy(size int) string {
	guards := []string{fmt.Sprintf(`{"id": "daily-refunds", "tool": %q, "verdict": "deny", `+
		`"rate": {"max": %d, "sum": "$.amount", "within": "1d", "per": "policy"}}`,
		t.refundTool(), 1000+100*t.random.IntN(20))}
	rules := []string{
		fmt.Sprintf(`{"id": "small-refund", "tool": %q, "args": [{"arg": "$.amount", "lte": %d}], "verdict": "allow"}`,
			t.refundTool(), t.maxRefund),
		fmt.Sprintf(`{"id": "large-refund", "tool": %q, "verdict": "pending_approval"}`, t.refundTool()),
	}
	for len(rules)+len(guards) < size {
		rules = append(rules, t.rule(fmt.Sprintf("%s-%d", t.name, len(rules))))
	}
	return fmt.Sprintf(`{"extends": "base", "rules": [%s], "guards": [%s]}`, lines(rules), lines(guards))
}

// rule returns a rule for one tool or, one time in five, for a glob of a server's tools of one kind.
func (t team) rule(id string) string {
	s := t.servers[t.random.IntN(len(t.servers))]
	const namedByBase = 3
	tool := s.tools[namedByBase+t.random.IntN(len(s.tools)-namedByBase)]
	glob := tool.name
	if t.random.IntN(5) == 0 {
		glob = tool.verb + "_*"
	}
	verdicts := []string{"allow", "allow", "allow", "audit", "pending_approval", "deny"}
	return fmt.Sprintf(`{"id": %q, "tool": "%s.%s", "args": [%s], "verdict": %q}`,
		id, s.name, glob, fmt.Sprintf(tool.clause, id), verdicts[t.random.IntN(len(verdicts))])
}

func (t team) tests() (tests []string) {
	for amount, verdict := range []string{"allow", "pending_approval"} {
		tests = append(tests, fmt.Sprintf(`{"name": "%s gets %s", "expect": %[2]q, "call": `+
			`{"caller": "%[1]s-bot", "tool": %[3]q, "args": {"project": "shop", "amount": %[4]d}}}`,
			t.name, verdict, t.refundTool(), 10+200*amount))
	}
	return tests
}
