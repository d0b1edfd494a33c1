package schema

import (
	"math/big"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
)

var typeKinds = map[string]jsonval.Kind{
	"string": jsonval.String, "number": jsonval.Number, "integer": jsonval.Number, "boolean": jsonval.Bool,
	"object": jsonval.Object, "array": jsonval.Array, "null": jsonval.Null,
}

// typesOf lists the types that a schema names; none means all.
func typesOf(part *jsonval.Value) []string {
	if t := part.Get("type"); t.Kind() == jsonval.String {
		return []string{t.Text()}
	}
	return texts(part.Get("type"))
}

func texts(list *jsonval.Value) []string {
	var all []string
	for _, v := range list.Elems() {
		all = append(all, v.Text())
	}
	return all
}

// choicesOf lists the only values that a schema takes, or nil.
func choicesOf(part *jsonval.Value) []*jsonval.Value {
	if c := part.Get("const"); c != nil {
		return []*jsonval.Value{c}
	}
	return part.Get("enum").Elems()
}

func (f form) allows(kind jsonval.Kind) bool {
	for _, part := range f {
		if types := typesOf(part); len(types) > 0 && !slices.ContainsFunc(types, func(t string) bool { return typeKinds[t] == kind }) {
			return false
		}
		if choices := choicesOf(part); len(choices) > 0 && !slices.ContainsFunc(choices, func(v *jsonval.Value) bool { return v.Kind() == kind }) {
			return false
		}
	}
	return true
}

// kind is the type that a value is best built as.
func (f form) kind() jsonval.Kind {
	switch {
	case (f.get("properties") != nil || f.get("required") != nil) && f.allows(jsonval.Object):
		return jsonval.Object
	case f.get("items") != nil && f.allows(jsonval.Array) && !f.allows(jsonval.String):
		return jsonval.Array
	}
	for _, kind := range []jsonval.Kind{jsonval.String, jsonval.Number, jsonval.Bool, jsonval.Object, jsonval.Array, jsonval.Null} {
		if f.allows(kind) {
			return kind
		}
	}
	return jsonval.Absent
}

func (f form) get(keyword string) *jsonval.Value {
	for _, part := range f {
		if v := part.Get(keyword); v != nil {
			return v
		}
	}
	return nil
}

// least is the greatest of a lower bound on a size.
func (f form) least(keyword string) int {
	const most = 10_000
	n := 0
	for _, part := range f {
		if bound, ok := part.Get(keyword).Int(); ok {
			n = max(n, int(min(bound, most)))
		}
	}
	return n
}

func (f form) required() []string {
	var keys []string
	for _, part := range f {
		keys = append(keys, texts(part.Get("required"))...)
	}
	return keys
}

func (f form) choices() []*jsonval.Value {
	for _, part := range f {
		if choices := choicesOf(part); len(choices) > 0 {
			return choices
		}
	}
	return nil
}

func (f form) patterns() []*regular.Language {
	var all []*regular.Language
	for _, part := range f {
		if p := part.Get("pattern"); p != nil {
			if l := patternLanguage(p.Text()); l != nil {
				all = append(all, l)
			}
		}
	}
	return all
}

// fits checks a value against what the form says of the value itself, not of its children.
func (f form) fits(v *jsonval.Value) bool {
	if !f.allows(v.Kind()) {
		return false
	}
	for _, part := range f {
		if choices := choicesOf(part); len(choices) > 0 && !slices.ContainsFunc(choices, v.Equal) {
			return false
		}
		if v.Kind() == jsonval.Number && !numberFits(part, v) {
			return false
		}
		if most, ok := part.Get("maxLength").Int(); ok && int64(utf8.RuneCountInString(v.Text())) > most {
			return false
		}
	}
	return v.Kind() != jsonval.String || utf8.RuneCountInString(v.Text()) >= f.least("minLength") &&
		!slices.ContainsFunc(f.patterns(), func(l *regular.Language) bool { return !l.Has(v.Text()) })
}

// bounds gives, for each keyword, the results of comparing a value with it that break it.
var bounds = map[string][]int{"minimum": {-1}, "exclusiveMinimum": {-1, 0}, "maximum": {1}, "exclusiveMaximum": {0, 1}}

func numberFits(part, v *jsonval.Value) bool {
	n := rat(v)
	if n == nil {
		return false
	}
	if types := typesOf(part); slices.Contains(types, "integer") && !slices.Contains(types, "number") && !n.IsInt() {
		return false
	}
	for keyword, breaks := range bounds {
		if bound := rat(part.Get(keyword)); bound != nil && slices.Contains(breaks, n.Cmp(bound)) {
			return false
		}
	}
	unit := rat(part.Get("multipleOf"))
	return unit == nil || unit.Sign() == 0 || new(big.Rat).Quo(n, unit).IsInt()
}

func rat(v *jsonval.Value) *big.Rat {
	if d, ok := v.Decimal(); ok {
		if r, ok := d.Rat(); ok {
			return r
		}
	}
	return nil
}

// Number writes a number that has a finite decimal form of up to 101 places.
func Number(r *big.Rat) *jsonval.Value {
	places, exact := r.FloatPrec()
	if !exact {
		places = 12
	}
	return jsonval.MustParse(r.FloatString(min(places, 101)))
}

var (
	patternCache sync.Map // of *regular.Language, by pattern
	lookaround   = regexp.MustCompile(`\(\?<?[=!](?:[^()\\]|\\.|\((?:[^()\\]|\\.)*\))*\)`)
	unicodeCode  = regexp.MustCompile(`\\u([0-9a-fA-F]{4})`)
	emojiClass   = regexp.MustCompile(`\\p\{(?:Extended_Pictographic|Emoji\w*|Regional_Indicator)\}`)
)

// patternLanguage reads an ECMAScript pattern as nearly as RE2 can, or returns nil.
func patternLanguage(pattern string) *regular.Language {
	cached, ok := patternCache.Load(pattern)
	if !ok {
		near := unicodeCode.ReplaceAllString(lookaround.ReplaceAllString(pattern, ""), `\x{$1}`)
		l, _ := regular.Search(emojiClass.ReplaceAllString(near, "\U0001F642"))
		cached, _ = patternCache.LoadOrStore(pattern, l)
	}
	return cached.(*regular.Language)
}

// Fits reports whether a scalar may stand here.
func (s *Slot) Fits(v *jsonval.Value) bool {
	return slices.ContainsFunc(s.forms, func(f form) bool { return f.fits(v) })
}

// Patterns lists languages that a string here should be in.
func (s *Slot) Patterns() []*regular.Language {
	for _, f := range s.forms {
		if f.allows(jsonval.String) {
			return f.patterns()
		}
	}
	return nil
}
