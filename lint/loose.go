package lint

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

// checkLooseMatches finds clauses of a permission that a caller can satisfy by adding text of its own.
func (c *checker) checkLooseMatches(rule *checkedRule, field []string, conditions *lang.Conditions) {
	for i, cl := range conditions.Args {
		if c.readsSQLAsText(conditions, cl) { // that has a finding with a better fix
			continue
		}
		for _, operand := range cl.Texts() {
			if problem, fix := looseProblem(cl, operand); problem != "" {
				c.reportRule(rule, subfield(field, "args", strconv.Itoa(i)), looseMatch, lang.Warning,
					fmt.Sprintf("in %s, `%s: %s` %s", rule, cl.Op, excerpt(operand), problem), fix)
				break
			}
		}
	}
}

func looseProblem(c lang.Clause, operand string) (problem, fix string) {
	const better = "for paths, hosts, addresses and commands use `path_glob`, `egress`, `email_domain` and `runs`"
	switch {
	case c.Not:
	case c.Op == lang.OpContains:
		return "lets through any value with that text somewhere in it",
			"use `eq`, `in`, or a `glob` with a fixed start; " + better
	case c.Op == lang.OpGlob && strings.HasPrefix(operand, "*"):
		return "lets through a value that starts with anything", "give it a fixed start; " + better
	case c.Op == lang.OpPathGlob && strings.HasPrefix(operand, "**"):
		return "lets through a path in any folder",
			"start it with the folder that you mean, as /workspace/" + excerpt(operand)
	case c.Expands && c.Op == lang.OpPathGlob && strings.Contains(operand, "}}*"):
		return "lets through the folders beside that one whose names start alike", "put a / after the placeholder"
	case c.Expands && c.Op == lang.OpGlob && isPathWithPlaceholder(c, operand):
		return "lets through a path that leaves the folder with ..", "use `path_glob`"
	case c.Expands && c.Op == lang.OpGlob && strings.Contains(operand, "}}*"):
		return "lets through the values of others whose names start alike",
			"put a sign after the placeholder that no name has, such as / or :"
	case c.Op == lang.OpRegex:
		re, err := syntax.Parse(operand, syntax.Perl)
		if err != nil {
			break
		}
		ends := map[[2]bool]string{{false, false}: "before or after", {true, false}: "after", {false, true}: "before"}
		if where := ends[[2]bool{isAnchored(re, syntax.OpBeginText), isAnchored(re, syntax.OpEndText)}]; where != "" {
			return "lets through a value with anything " + where + " the match",
				"write it as ^(?:…)$, without (?m); " + better
		}
	}
	return "", ""
}

// isPathWithPlaceholder reports whether a glob is for the paths in a folder that a placeholder names.
func isPathWithPlaceholder(c lang.Clause, glob string) bool {
	isPath := folderPlaceholder().MatchString(glob) || strings.HasPrefix(glob, "/") || kindOf(c) == lang.KindPath
	return isPath && strings.Contains(glob, "}}") && strings.Contains(glob, "*")
}

// isAnchored reports whether every match passes through the anchor, which is the start or the end of the text.
func isAnchored(re *syntax.Regexp, anchor syntax.Op) bool {
	switch re.Op {
	case syntax.OpCapture, syntax.OpPlus:
		return isAnchored(re.Sub[0], anchor)
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !isAnchored(sub, anchor) })
	case syntax.OpConcat:
		return slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return isAnchored(sub, anchor) })
	}
	return re.Op == anchor
}
