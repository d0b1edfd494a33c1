package lint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
)

// checkFolders finds clauses that need a call's folders and cannot get them, or that those folders defeat.
func (c *checker) checkFolders(rule *checkedRule, field []string, conditions *lang.Conditions) {
	for i, cl := range conditions.Args {
		own := subfield(field, "args", strconv.Itoa(i))
		isOther := func(written string) bool { return !folderPlaceholder().MatchString(written) }
		if used := slices.DeleteFunc(match.PlaceholdersOf(cl), isOther); len(used) > 0 {
			c.checkSupplied(rule, own, conditions, joinNames(used))
		}
		if match.OperatorOf(cl.Op).Kind == lang.KindPath {
			mustFit := cl.Except
			if rule.isPermission() != cl.Not {
				mustFit = cl.Texts()
			}
			c.checkRelative(rule, own, conditions, mustFit)
		}
		if cl.Except != nil && cl.Op != lang.OpRuns {
			c.checkExceptedPaths(rule, subfield(own, "except"), cl)
		}
	}
}

// hasTrustedClient reports whether an agent that the conditions apply to may report its folders over HTTP.
func (c *checker) hasTrustedClient(rule *checkedRule, conditions *lang.Conditions) bool {
	return len(c.doc.Callers) == 0 || slices.ContainsFunc(c.agentsOf(rule, conditions), c.doc.TrustsClient)
}

func (c *checker) checkSupplied(rule *checkedRule, field []string, conditions *lang.Conditions, placeholders string) {
	const trust = "if an agent's client sends them to /v1/evaluate, give its caller `trusted_client: true`; " +
		"otherwise write the folder in full"
	effect := "so every path may match"
	if rule.isPermission() {
		effect = "so that pattern permits nothing"
	}
	switch {
	case len(conditions.Surface) > 0 && !slices.ContainsFunc(conditions.Surface, isDecidedOnRequest):
		c.reportRule(rule, field, missingValue, lang.Warning,
			fmt.Sprintf("%s is for the relay's surfaces, where %s has no value, %s", rule, placeholders, effect),
			"write the folder in full, or have the agent's client ask /v1/evaluate on the surface mcp")
	case c.hasTrustedClient(rule, conditions):
	case excludesMCP(conditions) || !c.mayApplyToServer(conditions):
		c.reportRule(rule, field, missingValue, lang.Warning,
			fmt.Sprintf("in %s, no route gives %s a value, %s", rule, placeholders, effect), trust)
	default:
		c.reportRule(rule, field, missingValue, lang.Info,
			fmt.Sprintf("in %s, %s has a value only on stdio; over HTTP it has none, %s", rule, placeholders, effect), trust)
	}
}

// isDecidedOnRequest is false for the surfaces that only the relay sees.
func isDecidedOnRequest(s lang.Surface) bool { return s == lang.SurfaceMCP || s == lang.SurfaceEgress }

func (c *checker) mayApplyToServer(conditions *lang.Conditions) bool {
	return slices.ContainsFunc(conditions.ToolGlobs(), c.mayNameServerTool)
}

func (c *checker) mayNameServerTool(glob string) bool {
	return slices.ContainsFunc(c.model.PinnedMatching([]string{glob}), isServerTool) ||
		c.matchesMethod(match.NewToolGlob(glob)) || c.mayMatchUnpinned(glob)
}

var absolutePattern = lazyregexp.New(`^(/|\\\\|\*\*|\{\{(home|project)|[A-Za-z]:|(?i:file:))`)

// checkRelative finds a relative pattern that must match surely, for a tool that resolves its paths against a cwd.
func (c *checker) checkRelative(rule *checkedRule, field []string, conditions *lang.Conditions, patterns []string) {
	i := slices.IndexFunc(patterns, func(p string) bool {
		return !absolutePattern().MatchString(p) && !match.StartsAtHome(p)
	})
	if i < 0 || excludesMCP(conditions) || !c.hasTrustedClient(rule, conditions) {
		return
	}
	namesOwnTool := func(glob string) bool { return !lang.NamesServer(glob) && !c.mayNameServerTool(glob) }
	if slices.ContainsFunc(conditions.Tool, namesOwnTool) {
		c.reportRule(rule, field, relativePattern, lang.Warning,
			fmt.Sprintf("in %s, the relative pattern %s fits no path once a call has a cwd, as the path is then resolved",
				rule, excerpt(patterns[i])),
			fmt.Sprintf(`write "{{project}}/%s"; for calls that only the relay sees, add `+"`surface: response`",
				excerpt(strings.TrimPrefix(patterns[i], "./"))))
	}
}

func (c *checker) checkExceptedPaths(rule *checkedRule, field []string, cl lang.Clause) {
	if clause.ExceptsEverything(cl) {
		c.reportRule(rule, field, broadException, lang.Warning,
			fmt.Sprintf("in %s, `except` covers every pattern of `%s`", rule, cl.Op), "except less, or remove the clause")
		return
	}
	for _, i := range clause.IdleExceptions(cl) {
		c.reportRule(rule, subfield(field, strconv.Itoa(i)), idleException, lang.Warning,
			fmt.Sprintf("in %s, `except: %s` fits no path that `%s` matches", rule, excerpt(cl.Except[i]), cl.Op),
			"an exception is a pattern for the whole path: start it with **/ or with the folder")
	}
}
