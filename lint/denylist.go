package lint

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
)

// checkDenyLists finds deny-lists of names for an argument that takes free text. A server often has several
// names for one thing, as git has main and refs/heads/main, and no matcher can know them all.
func (c *checker) checkDenyLists(rule *checkedRule) {
	if rule.reported || rule.Rate != nil || rule.guard && rule.Verdict.Passes() {
		return
	}
	for i, cl := range rule.Args {
		name, fix := forbiddenName(cl), denyListFix(cl)
		if operand, better := commandInText(cl); operand != "" {
			name, fix = operand, commandFixes[better]
		}
		if name == "" || cl.Not != rule.isPermission() || c.readsSQLAsText(&rule.Conditions, cl) {
			continue
		}
		tools := c.applicableTools(&rule.Conditions)
		if c.mayApplyToUnpinned(&rule.Conditions) || len(c.toolNames) == 0 {
			tools = append(tools, c.model.Unpinned())
		}
		bypassable := func(t *prover.Tool) bool { return c.takesFreeText(t, cl) && c.otherSpellingPasses(rule, t, cl) }
		if slices.ContainsFunc(tools, bypassable) {
			c.reportRule(rule, []string{"args", strconv.Itoa(i)}, denyList, lang.Warning,
				fmt.Sprintf("in %s, `%s` is a deny-list on free text: "+
					"any other spelling that the server takes for %q gets through",
					rule, describeClause(cl), excerpt(name)),
				fix)
		}
	}
}

// forbiddenName returns the clause's first operand that is a literal name, such as main, or a pattern that starts with
// a name, such as release-*. It returns "" if there is no such operand.
func forbiddenName(c lang.Clause) string {
	for _, v := range c.Values {
		text := v.Text()
		if _, numeric := v.Decimal(); text == "" || numeric || isArgPath(text) || text == "true" || text == "false" {
			continue
		}
		switch {
		case match.OperatorOf(c.Op).Literal, c.Op == lang.OpGlob && !strings.HasPrefix(text, "*"):
			return text
		case c.Op == lang.OpRegex:
			// A pattern that starts with literal letters, such as ^(main|master)$, lists names. Any other pattern describes a
			// format.
			re, err := syntax.Parse(text, syntax.Perl)
			if err == nil && isAnchored(re, syntax.OpBeginText) && nameAtStart().MatchString(text) {
				return text
			}
		}
	}
	return ""
}

var nameAtStart = lazyregexp.New(`^(\(\?i\))?\^(\((\?:)?)?\w`)

// operatorForKind gives, for each kind of argument, the operator that recognises all spellings of a value.
var operatorForKind = map[lang.ArgKind]string{
	lang.KindPath: "path_glob", lang.KindURL: "egress", lang.KindCommand: "runs",
}

var commandFixes = map[lang.Op]string{
	lang.OpRuns:    "use `runs`, which reads every spelling of a command; for a file that it names, use `touches`",
	lang.OpTouches: "use `touches`, which finds a file in a command after quotes, `cd` and wildcards",
}

func denyListFix(c lang.Clause) string {
	kind := kindOf(c)
	if operator := operatorForKind[kind]; operator != "" {
		return fmt.Sprintf("use `%s`, which reads every spelling of a %s", operator, kind)
	}
	return "say which values may pass instead, as a branch has both main and refs/heads/main; " +
		"if there is only one spelling, waive this"
}

// takesFreeText reports whether a clause selects a string that has no enum.
func (c *checker) takesFreeText(t *prover.Tool, cl lang.Clause) bool {
	if cl.Kind != "" {
		return t.Name == "" || c.mayHaveKind(t, cl.Kind)
	}
	return slices.ContainsFunc(cl.Arg, func(path string) bool {
		shapes := resolve(path, []*toolschema.Shape{c.side.Shape(t)}).shapes
		return slices.ContainsFunc(shapes, func(s *toolschema.Shape) bool {
			if !s.Allows(jsonval.String) && s.Allows(jsonval.Array) {
				s = s.Items()
			}
			return s.Allows(jsonval.String) && s.Enum() == nil
		})
	})
}

// spellingKey is the cache key for otherSpellingPasses.
type spellingKey struct {
	policyTool
	selects string
	held    bool
}

var otherSpelling = []*jsonval.Value{jsonval.NewString("another/spelling")}

// otherSpellingPasses reports whether the rule's policy, or a policy that extends it, may let a call through with a
// made-up value in the clause's argument. If not, other rules already stop unlisted values, and the deny-list is
// harmless.
func (c *checker) otherSpellingPasses(rule *checkedRule, t *prover.Tool, cl lang.Clause) bool {
	key := spellingKey{policyTool{rule.policy, t}, fmt.Sprint(cl.Arg, cl.Kind), rule.Verdict == lang.PendingApproval}
	if t.Name == "" {
		key.selects += fmt.Sprint(rule.Tool)
	}
	passes, known := c.spellings[key]
	if known {
		return passes
	}
	m := c.model
	madeUp := lang.Clause{Arg: cl.Arg, Kind: cl.Kind, Op: lang.OpEq, Values: otherSpelling}
	respelled := &lang.Conditions{Tool: rule.Tool, Args: []lang.Clause{madeUp}}
	call := m.And(c.side.Conditions(t, respelled, true), m.Ordinary(t))
	passes = slices.ContainsFunc(c.policyNames, func(policy string) bool {
		if !c.isOrExtends(policy, rule.policy) {
			return false
		}
		eval := c.evaluations[policyTool{policy, t}]
		if eval == nil {
			eval = c.side.Evaluate(t, policy)
			c.evaluations[policyTool{policy, t}] = eval
		}
		stopped := eval.Deny
		if key.held {
			stopped = eval.HoldOrDeny
		}
		return !m.Impossible(t, m.And(call, stopped.Not()))
	})
	c.spellings[key] = passes
	return passes
}
