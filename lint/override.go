package lint

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// Nearly every permission leaves some argument free, so only those are reported whose names
// say that they can take the place of a limited one, as allNamespaces does that of namespace.
var (
	// plainWords say nothing of what an argument is about.
	plainWords = []string{"id", "name", "number", "type", "kind", "list", "new", "old", "from", "in", "by", "of", "max", "min"}
	// wideningWords start the name of a switch that lifts a limit.
	wideningWords = []string{"all", "any", "every", "global"}
	// passThroughWords end the name of an argument in which a tool takes further options.
	passThroughWords = []string{"arg", "argument", "flag", "option", "manifest"}
	synonyms         = [][]string{
		{"to", "cc", "bcc", "recipient"}, {"branch", "ref", "refspec"}, {"owner", "org", "organization"},
	}
)

// mayOverride reports whether a free argument's name says that it can stand in for a limited one.
func mayOverride(free, limited string) bool {
	words, own := match.NameWords(free), match.NameWords(limited)
	if len(words) == 0 || len(own) == 0 {
		return false
	}
	if slices.Contains(wideningWords, words[0]) || slices.Contains(passThroughWords, words[len(words)-1]) {
		return true
	}
	a, b := subjectWord(words), subjectWord(own)
	return a != "" && (a == b || slices.ContainsFunc(synonyms, func(same []string) bool { return slices.Contains(same, a) && slices.Contains(same, b) }))
}

// subjectWord is the last word that says what a name is about: `branch` in `newBranchName`.
func subjectWord(words []string) string {
	for _, word := range slices.Backward(words) {
		if !slices.Contains(plainWords, word) {
			return word
		}
	}
	return ""
}

// checkOverrides finds a permission that limits an argument, beside a free one that may override it.
func (c *checker) checkOverrides(s *subject, tools []*prover.Tool, selections []selection) {
	var gaps, others []string
	for _, t := range tools {
		var limited, free []string
		for _, name := range c.side.Shape(t).Names() {
			switch {
			case slices.ContainsFunc(selections, func(one selection) bool { return one.names(name) && one.listsValues() }):
				limited = append(limited, name)
			case !slices.ContainsFunc(selections, func(one selection) bool { return one.names(name) || one.Kind != "" && one.Kind == match.KindOf(name) }):
				free = append(free, name)
			}
		}
		var overriding, rest []string
		for _, name := range free {
			// checkFree reports paths and URLs.
			kind, path := match.KindOf(name), schema.Keys(name).String()
			overrides := kind != lang.KindPath && kind != lang.KindURL && slices.ContainsFunc(limited, func(other string) bool { return mayOverride(name, other) })
			if overrides && !c.otherRestriction(s, t, func(one selection) bool { return one.names(name) }) {
				overriding = append(overriding, path)
			} else {
				rest = append(rest, path)
			}
		}
		if overriding == nil || c.model.Impossible(t, c.side.Conditions(t, &s.Conditions, true)) {
			continue
		}
		gaps, others = append(gaps, fmt.Sprintf("%s of %s", list(overriding), t.Name)), append(others, rest...)
	}
	if gaps == nil {
		return
	}
	fix := "limit it too, or forbid it with `exists: false`"
	if others = slices.Compact(slices.Sorted(slices.Values(others))); len(others) > 0 {
		fix += "; also free: " + list(others)
	}
	c.onRule(s, selections[0].field, uncheckedArg, lang.Warning,
		fmt.Sprintf("%s leaves free %s, which may override what it limits", s, list(gaps)), fix)
}

// names reports whether a selection has a path that starts with an argument's name.
func (one selection) names(argument string) bool {
	return slices.ContainsFunc(one.Arg, func(text string) bool {
		path, _ := match.ParseArgPath(text)
		steps := path.Steps()
		return len(steps) > 0 && steps[0].Key == argument
	})
}

// listsValues reports whether a selection says which names may pass.
func (one selection) listsValues() bool {
	op := match.OperatorOf(one.Op)
	return one.Op != lang.OpExists && !op.Screens && op.Reads != match.ReadsNumbers && op.Kind == "" && one.Op != opEgress
}
