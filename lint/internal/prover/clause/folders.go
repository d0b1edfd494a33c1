package clause

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// This file has what depends on a call's cwd, home and project. A proof holds for all of their values, and for none.

// Where is a call's folders, and the other values of placeholders, as the matchers see them.
type Where struct {
	lang.Folders
	RunsInCwd bool
	Subject   string
	Claims    *jsonval.Value
}

func (w Where) withoutFolders() Where { return Where{Subject: w.Subject, Claims: w.Claims} }

// WhereOf returns where a call is made.
func WhereOf(call *lang.Call) Where {
	var parsed match.ParsedCall
	parsed.SetContext(call)
	return Where{parsed.Folders, parsed.RunsInCwd, parsed.Subject, parsed.Claims}
}

func (w Where) parsed(args *jsonval.Value) *match.ParsedCall {
	return &match.ParsedCall{Args: args, Folders: w.Folders, RunsInCwd: w.RunsInCwd, Subject: w.Subject, Claims: w.Claims}
}

// ReadsFolders reports whether a call's folders may change the result of a clause.
func ReadsFolders(c lang.Clause) bool {
	kind := match.OperatorOf(c.Op).Kind
	return namesFolder(c, append(c.Texts(), c.Except...)...) ||
		kind == lang.KindPath || kind == lang.KindCommand || isOpaque(c.Op)
}

// namesFolder reports whether one of a clause's operands has the placeholder of a folder.
func namesFolder(c lang.Clause, operands ...string) bool {
	return c.Expands && slices.ContainsFunc(match.Placeholders(operands...), isFolder)
}

func isTemplate(c lang.Clause, operand string) bool {
	return c.Expands && match.Placeholders(operand) != nil
}

func hasTemplate(c lang.Clause) bool {
	return c.Expands && match.Placeholders(append(c.Texts(), c.Except...)...) != nil
}

// cutPlaceholder splits an operand that starts with its only placeholder.
func cutPlaceholder(operand string) (placeholder, rest string, ok bool) {
	all := match.Placeholders(operand)
	if len(all) != 1 {
		return "", "", false
	}
	rest, ok = strings.CutPrefix(operand, all[0])
	return all[0], rest, ok && match.Placeholders(rest) == nil
}

// textTemplate is an operand of `eq`, `in` or `glob` that has a placeholder. If that has no value, every text may match.
// So it is a subset only of an operand with the same placeholder.
type textTemplate struct {
	written string
	example *textSet // with the values of [match.ExampleFolders]
}

func newTextTemplate(c lang.Clause, written string) textTemplate {
	return textTemplate{written, newTextSet(c.Op, jsonval.NewString(match.WithExampleValues(written)), c.IgnoreCase)}
}

func (t textTemplate) subset(other operand) (must, may bool) {
	b, ok := other.(textTemplate)
	if !ok {
		return false, false
	}
	// What holds after one common prefix holds after any other.
	first, rest, okT := cutPlaceholder(t.written)
	second, _, okB := cutPlaceholder(b.written)
	// A subject or claim may make a number of an operand, and `eq` then matches other spellings too.
	readAlike := t.example.op == b.example.op || isFolder(first) || strings.ContainsAny(rest, "/@:")
	if t.written == b.written && t.example.op == b.example.op || okT && okB && first == second && readAlike {
		return t.example.subset(b.example)
	}
	return false, false
}

func (textTemplate) disjoint(operand) (must, may bool) { return false, false }
func (t textTemplate) language() *regular.Language     { return t.example.language() }
func (t textTemplate) samples() []*jsonval.Value       { return t.example.samples() }

// resultHoldsAnywhere reports whether the result that a test gives for a property of v, in a call with no folders, is
// its result in every call. mayRunInCwd says that the tool may resolve a relative path against the call's cwd.
func (t *valueTest) resultHoldsAnywhere(prop property, result bool, v *jsonval.Value, mayRunInCwd bool) bool {
	if t.op != lang.OpPathGlob || t.written.Expands {
		return t.op == opEgress || !t.written.Expands && !ReadsFolders(t.written)
	}
	text, patterns := v.Text(), append(t.written.Texts(), t.written.Except...)
	switch {
	case !isASCII(text) || strings.ContainsAny(text, `\%`) || match.DependsOnWindows(text):
		return false
	case strings.HasPrefix(text, "/") && !slices.ContainsFunc(patterns, match.StartsAtHome):
		return true
	}
	// Otherwise folders only add paths that a restriction tries.
	return !mayRunInCwd && t.written.Except == nil && (prop == mayFail || result)
}

// ClauseWithoutFolders is like [Theory.Clause], for a gateway that ignores the call's folders.
func (th *Theory) ClauseWithoutFolders(c lang.Clause, permission bool, pair *ShapePair, trust Trust) (sat.Formula, error) {
	withFolders, err := th.Clause(c, permission, pair, trust)
	if err != nil || !ReadsFolders(c) {
		return withFolders, err
	}
	if permission && !c.Optional && !c.OrTrusted && passesNothingWithoutFolders(c) {
		return sat.False, nil
	}
	written, err := json.Marshal(c)
	a := th.wholeAtom(c, permission, pair, trust, fmt.Sprintf("without folders %s %v %p", written, permission, pair.own()))
	a.whole.ignoresFolders = true
	switch gains, loses := EffectOfFolders(c, permission); {
	case !loses:
		return th.graph.And(withFolders, a.formula), err
	case !gains:
		return th.graph.Or(withFolders, a.formula), err
	}
	return a.formula, err
}

func passesNothingWithoutFolders(c lang.Clause) bool {
	needsValue := func(operand string) bool { return namesFolder(c, operand) }
	switch {
	case !operators[c.Op].expands || c.Op == lang.OpRuns || c.Op == lang.OpTouches:
		return false
	case c.Not:
		return c.Except == nil && slices.ContainsFunc(c.Texts(), needsValue)
	}
	return every(c.Texts(), needsValue) || slices.ContainsFunc(c.Except, needsValue)
}

// EffectOfFolders reports whether giving a call its folders may make a clause match that did not, and the reverse.
func EffectOfFolders(c lang.Clause, permission bool) (gains, loses bool) {
	startsAtFolder := func(pattern string) bool {
		placeholder, _, isFirst := cutPlaceholder(pattern)
		return c.Expands && isFirst && isFolder(placeholder)
	}
	switch {
	case !ReadsFolders(c):
		return false, false
	case c.Op == lang.OpEq || c.Op == lang.OpIn || c.Op == lang.OpGlob: // a value only settles doubt
		return permission, !permission
	case c.Op != lang.OpPathGlob || c.Except != nil:
	case !permission && !c.Not: // with a folder's placeholder, every path matched
		return !namesFolder(c, c.Texts()...), namesFolder(c, c.Texts()...)
	case permission != c.Not && !c.Ancestors && every(c.Texts(), startsAtFolder): // nothing surely matched
		return permission, !permission
	}
	// Even /w/** may lose a path: //w/a is a share if the folders are on Windows.
	return true, true
}

// ReadsContext reports whether a call's [Where] may change the value of a literal.
func (th *Theory) ReadsContext(literal sat.Formula) bool {
	a := th.atoms[literal.Positive()]
	return a != nil && a.test != nil && a.test.op != opEgress && (a.test.written.Expands || ReadsFolders(a.test.written))
}

// FoldersToTry returns folders in which a call might make the literals true, the most natural first.
func (th *Theory) FoldersToTry(literals []sat.Formula, isOwnTool bool) []lang.Folders {
	var uses folderUses
	for _, l := range literals {
		if a := th.atoms[l.Positive()]; a != nil && a.test != nil {
			uses.add(a)
		}
	}
	example := match.ExampleFolders
	all := []lang.Folders{{}}
	if uses.home || uses.project || uses.ignored {
		all = []lang.Folders{example, {}, {Cwd: example.Cwd, Home: example.Home}, {Cwd: example.Cwd, Project: example.Project}}
	} else if uses.unknown {
		all = append(all, example)
	}
	if uses.home || uses.project { // here a relative path may match a pattern's tail, and nothing else
		all = append(all, lang.Folders{Cwd: "/other"}.FoldersOr(example))
	}
	if uses.ignored {
		all = append(all, lang.Folders{Cwd: "C:/work"})
	}
	for _, folder := range uses.named {
		if isOwnTool || uses.literal || uses.ignored {
			all = append(all, lang.Folders{Cwd: folder}.FoldersOr(example))
		}
		if uses.project {
			all = append(all, lang.Folders{Cwd: folder, Project: folder}.FoldersOr(example))
		}
		if uses.home || uses.tilde {
			all = append(all, lang.Folders{Cwd: folder, Home: folder, Project: path.Join(folder, "project")})
		}
	}
	return all
}

// folderUses says how the tests of some atoms depend on folders.
type folderUses struct {
	home, project, tilde bool
	literal              bool     // an `eq` may fix the value to a relative path
	ignored              bool     // an atom is from [Theory.ClauseWithoutFolders]
	unknown              bool     // an opaque clause may have a placeholder
	named                []string // some folders in which the patterns match
}

func (u *folderUses) add(a *atom) {
	const maxNamed = 4
	u.ignored = u.ignored || a.whole != nil && a.whole.ignoresFolders
	u.literal = u.literal || a.test.op == lang.OpEq
	u.home = u.home || slices.Contains(a.test.placeholders, "{{home}}")
	u.project = u.project || slices.Contains(a.test.placeholders, "{{project}}")
	u.unknown = u.unknown || a.test.written.Expands && !operators[a.test.op].expands
	for _, o := range cmp.Or(a.test.files, a.test.effects.redirects, a.test).operands {
		p, isPath := o.(*pathSet)
		if !isPath || len(u.named) == maxNamed {
			return
		}
		u.tilde = u.tilde || p.root == underHome
		folder := path.Dir(p.samples()[0].Text())
		if path.IsAbs(folder) && !slices.Contains(u.named, folder) {
			u.named = append(u.named, folder)
		}
	}
}

// movedSamples returns the samples that lie in the cwd as relative paths, and those that start at an example folder or
// at ~ under the call's own folders. On Windows it also returns them as shares.
func (w Where) movedSamples(samples []*jsonval.Value) (all []*jsonval.Value) {
	if w.Cwd == "" {
		return nil
	}
	example := match.ExampleFolders
	moves := [][2]string{{w.Cwd + "/", ""}, {example.Project, w.Project}, {example.Home, w.Home}, {"~", w.Home}}
	for _, v := range samples {
		if !path.IsAbs(w.Cwd) && path.IsAbs(v.Text()) { // a share
			all = append(all, jsonval.NewString("/"+v.Text()))
		}
		for _, move := range moves {
			if rest, ok := strings.CutPrefix(v.Text(), move[0]); ok && move[0] != move[1] {
				all = append(all, jsonval.NewString(move[1]+rest))
			}
		}
	}
	return all
}
