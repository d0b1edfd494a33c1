package compiler

import (
	"cmp"
	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

func (c *compilation) tests() (tests []lang.Test, accepted []lang.Accept) {
	for _, file := range c.testFiles {
		tests = append(tests, buildList(file.Get("tests"), c.test)...)
		accepted = append(accepted, buildList(file.Get("accept"), c.accept)...)
	}
	return tests, accepted
}

func (c *compilation) accept(n *syntax.Node) lang.Accept {
	return lang.Accept{
		Attack: n.Get("attack").Strings(), Tool: c.toolGlobs(n.Get("tool")),
		Policy: buildList(n.Get("policy"), c.policyName), Reason: n.Get("reason").Text,
		Expires: c.date(n.Get("expires")), Place: n.Place,
	}
}

func (c *compilation) test(n *syntax.Node) lang.Test {
	test := lang.Test{Name: n.Get("name").Text, Place: n.Place}
	steps := n.Get("steps")
	switch {
	case steps != nil:
		c.refuseKeys(n, "a step, or a test with no steps", "call", "prompt", "result", "repeat", "approve", "expect")
	case n.Get("call") == nil:
		c.errs.Addf(n.Place, "a test is missing the field \"call\" or \"steps\"").
			Hintf("add one, as in `call: {tool: files.read_text_file, args: {path: a.txt}}`")
		return test
	default:
		steps = n
	}
	policy, expects := c.policyName(n.Get("policy")), false
	test.Steps = buildList(steps, func(n *syntax.Node) lang.Step {
		expects = expects || n.Get("expect") != nil
		return c.step(n, policy)
	})
	if !expects && n.Get("expect") == nil {
		c.errs.Addf(n.Place, "a test is missing the field \"expect\", so it could not fail").
			Hintf("add the verdict that a call must get, as in `expect: deny`")
	}
	return test
}

func (c *compilation) step(n *syntax.Node, policy string) lang.Step {
	step := lang.Step{
		Result: n.Get("result").JSON(), Repeat: n.Get("repeat").Int(0), Approve: n.Get("approve").Bool(false),
		Expect: c.expect(n.Get("expect")), Place: n.Place, Prompt: n.Get("prompt").Str(),
	}
	if wait := n.Get("wait"); wait.Str() != "0s" {
		step.Wait = c.duration(wait, 0)
	}
	switch {
	case n.Get("call") != nil:
		step.Call = c.call(n.Get("call"), policy)
	case n.Get("wait") == nil:
		c.errs.Addf(n.Place, "a step is missing the field \"call\" or \"wait\"").
			Hintf("if these fields belong to the step above, remove the \"- \" before them")
	default:
		c.refuseKeys(n, "a step with a call", "prompt", "result", "repeat", "approve", "expect")
	}
	expect := n.Get("expect")
	if output := cmp.Or(expect.Field("output"), expect.Field("result")); output != nil && step.Result == nil {
		c.errs.Addf(output.Place, "there is no result whose output could be checked").
			Hintf("add `result:` with what the tool answers")
	}
	return step
}

func (c *compilation) call(n *syntax.Node, policy string) *lang.Call {
	call := &lang.Call{
		Tool:        n.Get("tool").Str(),
		Method:      n.Get("method").Str(),
		Args:        n.Get("args").JSON(),
		Inputs:      n.Get("inputs").JSON(),
		Surface:     enum[lang.Surface](n.Get("surface")),
		Skill:       n.Get("skill").Str(),
		Destination: n.Get("destination").Str(),
		Caller:      n.Get("caller").Str(),
		Subject:     n.Get("subject").Str(),
		Claims:      n.Get("claims").JSON(),
		Run:         n.Get("run").Str(),
		CostCents:   c.amount(n.Get("cost_cents")),
		Policy:      policy,
		Folders:     lang.Folders{Cwd: n.Get("cwd").Str(), Home: n.Get("home").Str(), Project: n.Get("project").Str()},
	}
	call.MayRunElsewhere = n.Get("may_run_elsewhere").Bool(false)
	if call.Method != "" {
		c.refuseKeys(n, "a call with no `method`", "tool", "args", "inputs")
	} else if call.Tool == "" {
		c.errs.Addf(n.Place, "a call is missing the field \"tool\"").Hintf("add it, as in `tool: files.read_text_file`")
	}
	if at := n.Get("at"); at != nil {
		var err error
		call.At, err = lang.ParseTime(at.Text)
		if err != nil {
			c.errs.Addf(at.Place, "%s is not a time with a zone", syntax.Quote(at.Text)).Hintf("write %s", lang.TimeForms)
		}
	}
	return call
}

func (c *compilation) expect(n *syntax.Node) lang.Expect {
	switch {
	case n == nil:
		return lang.Expect{}
	case n.Text == lang.RulePins || n.Text == lang.RuleSchema:
		return lang.Expect{Verdict: lang.Deny, Rule: n.Text}
	case n.Kind != syntax.Map:
		return lang.Expect{Verdict: enum[lang.Verdict](n)}
	case len(n.Fields) == 0:
		c.errs.Addf(n.Place, "expect is empty, so it could not fail").Hintf("give it a verdict, as in `expect: deny`")
	}
	var requirement *lang.Requirement
	if n.Get("approvers") != nil || n.Get("quorum") != nil || n.Get("confirm") != nil {
		requirement = new(c.requirement(n))
	}
	return lang.Expect{
		Requirement: requirement,
		Verdict:     enum[lang.Verdict](n.Get("verdict")),
		Rule:        n.Get("rule").Str(),
		Output:      enum[lang.OutputOutcome](n.Get("output")),
		Args:        n.Get("args").JSON(),
		Result:      n.Get("result").JSON(),
		Signals:     n.Get("signals").Strings(),
	}
}
