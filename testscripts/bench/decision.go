package main

import (
	"context"
	"fmt"
	"strings"
	"testing/fstest"
	"time"

	"github.com/cedar-policy/cedar-go"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// A testCall is a call that one rule decides. Rule N allows the tools of server svcN up to an amount of 100+N.
type testCall struct {
	tool    string
	amount  int
	allowed bool
}

// testCalls returns calls that are spread over the rules. Half of them are over their limit.
func testCalls(rules int) []testCall {
	all := make([]testCall, 64)
	for i := range all {
		n := (2*i + 1) * rules / (2 * len(all))
		all[i] = testCall{fmt.Sprintf("svc%d.transfer", n), 100 + n + i%2, i%2 == 0}
	}
	return all
}

// A decider reports whether an engine allows test call i. The policy and the inputs are prepared in advance.
type decider func(i int) (bool, error)

func policyText(rules int, head, format string) string {
	var b strings.Builder
	b.WriteString(head)
	for n := range rules {
		fmt.Fprintf(&b, format, n, 100+n)
	}
	return b.String()
}

func mcpfw(rules int) (decider, error) {
	source := policyText(rules, "version: 1\npolicies:\n  p:\n    default_verdict: deny\n    rules:\n",
		"      - {id: r%[1]d, tool: svc%[1]d.*, args: [{arg: $.amount, lte: %[2]d}], verdict: allow}\n")
	compiled, err := compiler.CompileFS(fstest.MapFS{"policy.yaml": {Data: []byte(source)}}, ".")
	if err != nil {
		return nil, err
	}
	e, err := engine.New(compiled.Bundle.Document, compiled.Bundle.Digest, engine.Options{})
	var calls []lang.Call
	for _, c := range testCalls(rules) {
		calls = append(calls, lang.Call{Tool: c.tool, Args: jsonval.MustParse(fmt.Sprintf(`{"amount":%d}`, c.amount))})
	}
	return func(i int) (bool, error) { return e.Match(calls[i]).Decide(nil).Verdict == lang.Allow, nil }, err
}

// opa prepares the same rules for OPA, with globs in the form that its rule index supports.
func opa(rules int) (decider, error) {
	source := policyText(rules, "package p\ndefault allow := false\n",
		"allow if {\n glob.match(\"svc%d.*\", [\".\"], input.tool)\n input.args.amount <= %d\n}\n")
	query, err := rego.New(rego.Query("data.p.allow"), rego.Module("p.rego", source)).PrepareForEval(context.Background())
	var inputs []rego.EvalOption
	for _, c := range testCalls(rules) {
		input := ast.MustParseTerm(fmt.Sprintf(`{"tool":%q,"args":{"amount":%d}}`, c.tool, c.amount))
		inputs = append(inputs, rego.EvalParsedInput(input.Value))
	}
	return func(i int) (bool, error) {
		results, err := query.Eval(context.Background(), inputs[i])
		return results.Allowed(), err
	}, err
}

func cedarGo(rules int) (decider, error) {
	source := policyText(rules, "",
		"permit (principal, action, resource) when { context.tool like \"svc%d.*\" && context.amount <= %d };\n")
	policies, err := cedar.NewPolicySetFromBytes("p.cedar", []byte(source))
	var requests []cedar.Request
	for _, c := range testCalls(rules) {
		fields := cedar.RecordMap{"tool": cedar.String(c.tool), "amount": cedar.Long(c.amount)}
		requests = append(requests, cedar.Request{Context: cedar.NewRecord(fields)})
	}
	return func(i int) (bool, error) {
		decision, _ := cedar.Authorize(policies, cedar.EntityMap{}, requests[i])
		return decision == cedar.Allow, nil
	}, err
}

// microseconds returns a measurement of the time for one decision. The measurement checks every answer.
func microseconds(prepare func(rules int) (decider, error), rules int) func() (float64, error) {
	decide, err := prepare(rules)
	calls := testCalls(rules)
	return func() (float64, error) {
		if err != nil {
			return 0, err
		}
		start, n := time.Now(), 0
		for ; time.Since(start) < *duration/4; n += len(calls) {
			for i := range calls {
				if allowed, err := decide(i); err != nil {
					return 0, err
				} else if allowed != calls[i].allowed {
					return 0, fmt.Errorf("the wrong answer to %+v", calls[i])
				}
			}
		}
		return time.Since(start).Seconds() * 1e6 / float64(n), nil
	}
}

func measureDecisions(string) error {
	t, err := interleave(microseconds(mcpfw, 1000), microseconds(opa, 1000), microseconds(cedarGo, 1000))
	if err != nil {
		return err
	}
	report("1,000 rules, beside OPA",
		fmt.Sprintf("%.1f times as fast (%.2f and %.1f µs)", t[1]/t[0], t[0], t[1]), "15", t[1]/t[0] >= 15)
	report("1,000 rules, beside cedar-go",
		fmt.Sprintf("%.0f times as fast (%.2f and %.0f µs)", t[2]/t[0], t[0], t[2]), "", true)
	t, err = interleave(microseconds(mcpfw, 10_000), microseconds(mcpfw, 10))
	if err != nil {
		return err
	}
	report("10,000 rules, beside 10",
		fmt.Sprintf("%.2f times as long (%.2f and %.2f µs)", t[0]/t[1], t[0], t[1]), "2", t[0]/t[1] <= 2)
	return nil
}
