package lint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/internal/yamltext"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// This file checks the paths that select fields of tools' results.

// resultShapes returns the shapes of the tools' pinned outputSchemas. It returns nil unless each tool has one.
func (c *checker) resultShapes(tools []*prover.Tool) (shapes []*toolschema.Shape) {
	for _, t := range tools {
		pin, _ := c.doc.Tool(t.Name)
		outputSchema := pin.Definition.Get("outputSchema")
		if outputSchema == nil {
			return nil
		}
		shapes = append(shapes, toolschema.ShapeOf(outputSchema))
	}
	return shapes
}

// mayHoldJSON reports whether a result has a text, such as a file's content, in which there may be JSON with any fields.
func mayHoldJSON(result *toolschema.Shape) bool {
	return slices.ContainsFunc(result.Names(), func(name string) bool {
		member, _ := result.Property(name)
		return member.Allows(jsonval.String) && (match.IsTextKey(name) || name == "result" || name == "output")
	})
}

// checkFields finds the `fields` of an entry that the outputSchemas of all its tools lack.
func (c *checker) checkFields(policy string, conditions *lang.Conditions, fields []string, entry ...string) {
	tools := c.applicableTools(conditions)
	shapes := c.resultShapes(tools)
	if shapes == nil || c.mayApplyToUnpinned(conditions) {
		return
	}
	for i, path := range fields {
		r := resolve(path, shapes)
		hint := spell.Hint(r.missing, r.available)
		if len(r.shapes) > 0 || r.isUnknown || hint == "" && slices.ContainsFunc(shapes, mayHoldJSON) {
			continue
		}
		fix := "correct the path"
		if deep := "$.." + r.missing; r.missing != "" && len(resolve(deep, shapes).shapes) > 0 {
			fix, hint = "to find it at any depth, write "+deep, ""
		} else if len(r.available) > 0 {
			fix += "; what is there: " + joinNames(r.available)
		}
		c.reportPolicy(Finding{
			ID: unknownField, Severity: lang.Warning, Policy: policy, Fix: fix,
			Place: c.sources.Find(subfield(entry, "fields", strconv.Itoa(i))...),
			Message: fmt.Sprintf("in policy %q, %s is not in the outputSchema of %s%s",
				policy, path, joinNames(namesOf(tools)), hint),
		})
	}
}

func (c *checker) checkHiding(policy string) {
	for i, hide := range c.doc.Policies[policy].Written.Output.Hide {
		entry := []string{"policies", policy, "output", "hide", strconv.Itoa(i)}
		c.checkGlobs(policy, hide.Tool, subfield(entry, "tool")...)
		c.checkFields(policy, &lang.Conditions{Tool: hide.Tool}, hide.Fields, entry...)
		if rule := c.ruleThatSelects(policy, hide.Tool); rule != nil && hide.Fields != nil {
			c.reportPolicy(Finding{
				ID: looseHiding, Severity: lang.Info, Policy: policy, Place: c.sources.Find(subfield(entry, "fields")...),
				Message: fmt.Sprintf("rule %q lets a query rename a hidden column, as in `SELECT COLUMN AS x`, "+
					"so hiding %s stops only accidents", rule.ID, joinNames(hide.Fields)),
				Fix: "to keep a column from an agent that tries, list a view without it in place of its table",
			})
		}
	}
}

// ruleThatSelects returns a rule that lets one of the tools run a query of the agent's, or nil.
func (c *checker) ruleThatSelects(policy string, globs []string) *lang.Rule {
	rules := c.doc.Policies[policy].Rules
	isCovered := func(t *prover.Tool) bool { return matchesAnyGlob(globs, t.Name) }
	for i := range rules {
		rule := &rules[i]
		if !rule.Verdict.Passes() || !slices.ContainsFunc(rule.Args, permitsSelect) {
			continue
		}
		if slices.ContainsFunc(c.applicableTools(&rule.Conditions), isCovered) ||
			slices.ContainsFunc(rule.Tool, func(tool string) bool { return matchesAnyGlob(globs, tool) }) {
			return rule
		}
	}
	return nil
}

func permitsSelect(cl lang.Clause) bool {
	return cl.SQL != nil && !cl.Not && slices.Contains(cl.SQL.Statements, lang.SQLSelect)
}

// checkSanitize finds a `sanitize` rule that seems meant for a result, which it never sees.
func (c *checker) checkSanitize(rule *checkedRule) {
	if rule.Verdict != lang.Sanitize {
		return
	}
	sign, fields := c.signOfResult(rule)
	if sign == "" {
		return
	}
	what := "fields: [$..NAME]"
	if fields != nil {
		what = "fields: " + yamltext.Strings(fields)
	} else if rule.Redact != nil {
		what = "detectors: " + yamltext.Strings(rule.Redact)
	}
	c.reportRule(rule, []string{"verdict"}, misplacedSanitize, lang.Warning,
		fmt.Sprintf("%s redacts a call's arguments and not its result, but %s", rule, sign),
		fmt.Sprintf("to hide a part of a result, write in the policy\noutput: {hide: [{tool: %s, %s}]}",
			yamltext.Strings(rule.ToolGlobs()), what))
}

var (
	resultWord = lazyregexp.New(`(?i)(^|[\W_])(results?|responses?|outputs?|returned|columns?)($|[\W_])`)
	hidingWord = lazyregexp.New(`(?i)(^|[\W_])(hide|mask)`)
	// memberPattern finds the key in a pattern for a member of JSON, such as "phone":\s*"[^"]*".
	memberPattern = lazyregexp.New(`"(\w+)\\?"(?:\\s\*| \*)?:`)
)

// signOfResult says why a rule seems to be about a result, or returns "". It also returns the fields that the rule names.
func (c *checker) signOfResult(rule *checkedRule) (sign string, fields []string) {
	tools := c.applicableTools(&rule.Conditions)
	results, args := c.resultShapes(tools), c.shapesOf(&rule.Conditions, tools)
	for _, cl := range rule.Args {
		for _, path := range cl.Arg {
			if len(resolve(path, args).shapes) == 0 && len(resolve(path, results).shapes) > 0 {
				fields = append(fields, path)
			}
		}
	}
	if fields != nil {
		return "only the result has " + joinNames(fields), fields
	}
	for _, pattern := range rule.RedactRegex {
		if key := memberPattern().FindStringSubmatch(pattern); key != nil {
			fields = append(fields, "$.."+key[1])
		}
	}
	onlyReads := len(rule.Tool) > 0 && len(tools) > 0 && !slices.ContainsFunc(tools, c.mayWrite)
	name, toolNames := rule.ID+" "+rule.Reason, joinNames(append(namesOf(tools), "")[:max(len(tools), 1)])
	switch {
	case slices.Equal(rule.Surface, []lang.Surface{lang.SurfaceResponse}) && len(c.doc.Providers) == 0 && len(tools) > 0:
		return "`surface: response` means the calls in a model's response", fields
	case slices.ContainsFunc(rule.Args, permitsOnlySelect) && !slices.ContainsFunc(rule.Redact, isCredential):
		return "it would rewrite the query and leave its rows", fields
	case !onlyReads:
		return "", nil
	case resultWord().MatchString(name), fields != nil:
		return "it speaks of the result of " + toolNames, fields
	case !slices.ContainsFunc(tools, c.takesProse):
		return "there is no free text in the arguments of " + toolNames, nil
	case hidingWord().MatchString(rule.ID) && !slices.ContainsFunc(rule.Redact, isCredential):
		return "it seems meant to hide what is read with " + toolNames, nil
	}
	return "", nil
}

func permitsOnlySelect(cl lang.Clause) bool { return permitsSelect(cl) && len(cl.SQL.Statements) == 1 }

func isCredential(detector string) bool { return strings.HasPrefix(detector, "secret") }

// takesProse reports whether a tool may have an argument with more in it than an id, a name or a path.
func (c *checker) takesProse(t *prover.Tool) bool {
	return isOpenObject(c.side.Shape(t)) || slices.ContainsFunc(c.side.Schema(t).Places(), func(p schema.Place) bool {
		words := match.NameWords(p.Path.Key())
		isName := len(words) > 0 && slices.Contains([]string{"id", "uuid", "name", "cursor"}, words[len(words)-1])
		return p.Type == jsonval.String && !p.Constrained && p.Kind != lang.KindPath && !isName
	})
}

var readingVerbs = []string{
	"get", "list", "search", "read", "find", "query", "lookup", "look", "fetch", "describe", "show", "view",
}

// mayWrite reports whether a tool is not read-only. Many servers give no hints, and the name then decides.
func (c *checker) mayWrite(t *prover.Tool) bool {
	pin, _ := c.doc.Tool(t.Name)
	_, name := lang.SplitTool(t.Name)
	isHinted := pin.Definition.Get("annotations").Get("readOnlyHint") != nil
	reads := slices.ContainsFunc(match.NameWords(name), func(word string) bool { return slices.Contains(readingVerbs, word) })
	return !c.doc.IsReadOnly(t.Name) && (isHinted || !reads)
}
