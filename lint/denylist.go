package lint

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
)

// checkDenyLists finds a list of forbidden names on free text. A server often has several
// names for one thing, as git has main and refs/heads/main, and no matcher can know them all.
func (c *checker) checkDenyLists(s *subject) {
	if s.explained || s.Rate != nil || s.guard && s.Verdict.Passes() {
		return
	}
	for i, written := range s.Args {
		name := forbiddenName(written)
		if name == "" || written.Not != s.permits() {
			continue
		}
		tools := c.targets(&s.Conditions)
		if c.reachesUnpinned(&s.Conditions) || len(c.tools) == 0 {
			tools = append(tools, c.model.Other())
		}
		if slices.ContainsFunc(tools, func(t *prover.Tool) bool { return c.takesFreeText(t, written) && c.otherSpellingPasses(s, t, written) }) {
			c.onRule(s, []string{"args", strconv.Itoa(i)}, denyList, lang.Warning,
				fmt.Sprintf("in %s, `%s` is a deny-list on free text: any other spelling that the server takes for %q gets through", s, describe(written), quotable(name)),
				denyListFix(written))
		}
	}
}

// forbiddenName returns the first operand that stands for a name, and for nothing with more text before it.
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
			// Only a pattern that spells out its first letters is a list of names; others describe a form.
			re, err := syntax.Parse(text, syntax.Perl)
			if err == nil && anchored(re, syntax.OpBeginText) && nameAtStart.MatchString(text) {
				return text
			}
		}
	}
	return ""
}

var nameAtStart = regexp.MustCompile(`^(\(\?i\))?\^(\((\?:)?)?\w`)

func denyListFix(c lang.Clause) string {
	kind := c.Kind
	if path, err := match.ParseArgPath(append(slices.Clip(c.Arg), "")[0]); err == nil && len(path.Steps()) > 0 {
		kind = match.KindOf(path.Steps()[len(path.Steps())-1].Key)
	}
	if operator := map[lang.ArgKind]string{lang.KindPath: "path_glob", lang.KindURL: "egress", lang.KindCommand: "runs"}[kind]; operator != "" {
		return fmt.Sprintf("use `%s`, which reads every spelling of a %s", operator, kind)
	}
	return "say which values may pass instead, as a branch has both main and refs/heads/main; if there is only one spelling, waive this"
}

// takesFreeText reports whether a clause selects a string that no enum confines.
func (c *checker) takesFreeText(t *prover.Tool, written lang.Clause) bool {
	if written.Kind != "" {
		return t.Name == "" || c.mayHaveKind(t, written.Kind)
	}
	return slices.ContainsFunc(written.Arg, func(path string) bool {
		return slices.ContainsFunc(resolve(path, []*toolschema.Shape{c.side.Shape(t)}).shapes, func(s *toolschema.Shape) bool {
			if !s.Allows(jsonval.String) && s.Allows(jsonval.Array) {
				s = s.Items()
			}
			return s.Allows(jsonval.String) && s.Enum() == nil
		})
	})
}

type spellingKey struct {
	policyTool
	selects string
	held    bool
}

var otherSpelling = []*jsonval.Value{jsonval.NewString("another/spelling")}

// otherSpellingPasses reports whether a policy that has the rule may let a made-up value through.
// If none does, an allow-list stands behind the deny-list.
func (c *checker) otherSpellingPasses(s *subject, t *prover.Tool, written lang.Clause) bool {
	key := spellingKey{policyTool{s.policy, t}, fmt.Sprint(written.Arg, written.Kind), s.Verdict == lang.PendingApproval}
	if t.Name == "" {
		key.selects += fmt.Sprint(s.Tool)
	}
	passes, known := c.spellings[key]
	if known {
		return passes
	}
	m := c.model
	respelled := &lang.Conditions{Tool: s.Tool, Args: []lang.Clause{{Arg: written.Arg, Kind: written.Kind, Op: lang.OpEq, Values: otherSpelling}}}
	call := m.And(c.side.Conditions(t, respelled, true), m.Usual(t))
	passes = slices.ContainsFunc(sorted(c.doc.Policies), func(policy string) bool {
		if !c.buildsOn(policy, s.policy) {
			return false
		}
		judged := c.judged[policyTool{policy, t}]
		if judged == nil {
			judged = c.side.Judge(t, policy)
			c.judged[policyTool{policy, t}] = judged
		}
		stopped := judged.Deny
		if key.held {
			stopped = judged.Hold
		}
		return !m.Impossible(t, m.And(call, stopped.Not()))
	})
	c.spellings[key] = passes
	return passes
}
