package clause

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
)

// text is an operand of eq, in, contains, glob or regex.
type text struct {
	op         lang.Op
	value      *jsonval.Value
	ignoreCase bool
	// exact is for the value as written, and loose for its folded spelling.
	exact, loose wild
	// trims says that the loose reading also drops white space around the value.
	trims bool
	// numeric is set for an eq that looks like a number, and so also fits other spellings of it.
	numeric  bool
	written  *regular.Language
	answers  map[question]bool
	shortest []*jsonval.Value
}

type question struct {
	other   *text
	outside bool
}

var numberLike = regexp.MustCompile(`^-?[0-9][0-9.eE+-]*$`)

func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' || r == '\ufeff' || unicode.IsSpace(r) })
}

func newText(op lang.Op, v *jsonval.Value, ignoreCase bool) *text {
	t, s := &text{op: op, value: v, ignoreCase: ignoreCase}, v.Literal()
	switch op {
	case lang.OpEq:
		t.exact, t.loose, t.trims, t.numeric = wild(s), wild(match.Fold(trim(s))), true, numberLike.MatchString(trim(s))
	case lang.OpGlob:
		t.exact, t.loose, t.trims = parseWild(s), parseWild(match.Fold(s)), trim(s) == s
	case lang.OpContains:
		t.exact, t.loose = slices.Concat(wild{anyRun}, wild(s), wild{anyRun}), slices.Concat(wild{anyRun}, wild(match.Fold(s)), wild{anyRun})
	}
	return t
}

func (t *text) language() *regular.Language {
	if t.written != nil {
		return t.written
	}
	flags, pattern := "", regexp.QuoteMeta(t.value.Literal())
	if t.ignoreCase {
		flags = "(?i)"
	}
	switch t.op {
	case lang.OpRegex:
		if t.written, _ = regular.Search(flags + t.value.Literal()); t.written == nil {
			t.written = regular.Whole("(") // every question about it gives up
		}
		return t.written
	case lang.OpGlob:
		pattern = regular.Glob(t.value.Literal(), `(?s:.)`)
	case lang.OpContains:
		pattern = `(?s:.*)` + pattern + `(?s:.*)`
	}
	t.written = regular.Whole(flags + pattern)
	return t.written
}

// never reports whether no text, as written, fits t and lies outside other, or else inside it.
func (t *text) never(other *text, outside bool) bool {
	if t.op != lang.OpRegex && other.op != lang.OpRegex && !t.ignoreCase && !other.ignoreCase {
		return outside && t.exact.within(other.exact) || !outside && !t.exact.meets(other.exact)
	}
	known, ok := t.answers[question{other, outside}]
	if !ok {
		in, out := []*regular.Language{t.language()}, []*regular.Language{other.language()}
		if !outside {
			in, out = append(in, out...), nil
		}
		_, answer := regular.Find(in, out)
		if known = answer == regular.Empty; t.answers == nil {
			t.answers = map[question]bool{}
		}
		t.answers[question{other, outside}] = known
	}
	return known
}

func (t *text) within(other operand) (sure, may bool) {
	if line, ok := other.(halfLine); ok {
		n, ok := t.number()
		inside := ok && !line.length && line.has(n)
		return inside, inside
	}
	b, ok := other.(*text)
	switch {
	case !ok:
		return false, false
	case t.op == b.op && t.value.Kind() == b.value.Kind() && t.value.Literal() == b.value.Literal() && t.ignoreCase == b.ignoreCase:
		return true, true
	case t.numeric || b.numeric:
		same := t.numeric && b.numeric && t.value.Equal(b.value) && t.ignoreCase == b.ignoreCase
		return same, same
	case t.op == lang.OpRegex:
		inside := t.never(b, true)
		return inside && b.op == lang.OpRegex, inside
	case b.op == lang.OpRegex:
		// A glob also reads a number's usual spelling, but only after the one that was written.
		return t.never(b, true), false
	}
	s := t.value.Literal()
	looseInside := t.loose.within(b.loose) &&
		(t.trims == b.trims || b.op == lang.OpContains || t.op == lang.OpContains && trim(s) == s)
	if !looseInside || t.op != lang.OpEq && b.op == lang.OpEq && numberLike.MatchString(trim(s)) {
		return false, false
	}
	// What fits as written fits loosely too, unless white space is involved.
	sure = t.never(b, true)
	return sure, sure || t.op == lang.OpContains && b.op == lang.OpContains || t.op == lang.OpEq && b.trims
}

func (t *text) apart(other operand) (sure, may bool) {
	if line, ok := other.(halfLine); ok {
		n, ok := t.number()
		outside := ok && !line.length && !line.has(n)
		return outside, outside
	}
	b, ok := other.(*text)
	switch {
	case !ok:
		return false, false
	case t.numeric && b.numeric:
		x, okX := t.number()
		y, okY := b.number()
		return okX && okY && x != y, okX && okY && x != y
	case t.numeric || b.numeric:
		_, readable := b.number()
		differ := t.op == lang.OpEq && b.op == lang.OpEq && (t.numeric || readable)
		return differ, differ
	case b.op == lang.OpRegex:
		differ := t.never(b, false)
		return differ, differ
	case t.op == lang.OpRegex:
		return t.never(b, false), false
	}
	looseApart := (t.trims == b.trims) && !t.loose.meets(b.loose)
	sure = t.never(b, false)
	return sure || looseApart, sure && looseApart
}

// number is the one number that a value which fits can be.
func (t *text) number() (jsonval.Decimal, bool) {
	n, ok := t.value.Decimal()
	return n, ok && t.numeric
}

// only lists the values that surely fit, if there are no others.
func (t *text) only() []*jsonval.Value {
	if t.op != lang.OpEq || t.numeric || t.ignoreCase || match.LooksLikeJSON(t.value.Literal()) {
		return nil
	}
	s := t.value.Literal()
	if s == "true" || s == "false" {
		return append(texts(s), jsonval.NewBool(s == "true"))
	}
	return texts(s)
}

func (t *text) samples() []*jsonval.Value {
	s := t.value.Literal()
	switch t.op {
	case lang.OpEq:
		all := append([]*jsonval.Value{t.value}, texts(s, strings.ToUpper(s), strings.ToLower(s), s+" ")...)
		if n, ok := t.number(); ok {
			all = append(all, jsonval.MustParse(n.String()))
		}
		return append(all, t.only()...)
	case lang.OpGlob:
		fitting := regular.GlobSamples(s)
		return texts(append(fitting, strings.ToUpper(fitting[0]), fitting[0]+" ")...)
	case lang.OpContains:
		return texts(s, "an "+s+" example", strings.ToUpper(s))
	}
	if t.shortest == nil {
		found, _ := regular.Find([]*regular.Language{t.language(), someText}, nil)
		t.shortest = texts(found)
	}
	return t.shortest
}
