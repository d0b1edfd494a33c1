package schema

import (
	"math/big"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// annotations are the keywords that no value can break.
var annotations = []string{"title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "$comment"}

// Bare returns a schema without its annotations.
func Bare(schema *jsonval.Value) *jsonval.Value {
	if hasLooseRef(schema) {
		return schema
	}
	return bare(schema)
}

func bare(schema *jsonval.Value) *jsonval.Value {
	if schema.Kind() == jsonval.Array {
		return schema.MapChildren(bareChild)
	}
	if schema.Kind() != jsonval.Object {
		return schema
	}
	for _, keyword := range annotations {
		schema = schema.With(keyword, nil)
	}
	return schema.MapChildren(func(m jsonval.Member) jsonval.Member {
		switch {
		case slices.Contains(schemaMaps, m.Key):
			m.Value = m.Value.MapChildren(bareChild)
		case slices.Contains(subschemas, m.Key):
			m.Value = bare(m.Value)
		}
		return m
	})
}

func bareChild(m jsonval.Member) jsonval.Member { return jsonval.Field(m.Key, bare(m.Value)) }

// hasLooseRef reports whether a reference may point into an annotation.
func hasLooseRef(v *jsonval.Value) bool {
	return slices.ContainsFunc(v.Children(), func(m jsonval.Member) bool {
		parts := strings.Split(m.Value.Text(), "/")
		return m.Key == "$ref" && (slices.Contains(parts, "default") || slices.Contains(parts, "examples") || strings.Contains(m.Value.Text(), "%")) ||
			hasLooseRef(m.Value)
	})
}

// Within reports whether it is certain that b takes all that a takes. Both are [Bare].
func Within(a, b *jsonval.Value) bool {
	if a.Equal(b) {
		return true
	}
	// With these, what one part of a schema means depends on another part.
	for _, keyword := range []string{`"$ref"`, `"$dynamicRef"`, `"$recursiveRef"`, `"unevaluated`, `"patternProperties"`} {
		if strings.Contains(string(a.Canonical())+string(b.Canonical()), keyword) {
			return false
		}
	}
	return a.Get("$schema").Text() == b.Get("$schema").Text() && within(a, b)
}

func within(a, b *jsonval.Value) bool {
	switch {
	case b == nil || b.True() || a.Kind() == jsonval.Bool && !a.True():
		return true
	case b.Kind() != jsonval.Object:
		return a.Equal(b)
	}
	return !slices.ContainsFunc(b.Members(), func(m jsonval.Member) bool { return !ensures(a, b, m.Key) })
}

// ensures reports whether all that a takes meets one keyword of b.
func ensures(a, b *jsonval.Value, keyword string) bool {
	has, wants := a.Get(keyword), b.Get(keyword)
	switch keyword {
	case "$schema":
		return has.Equal(wants)
	case "required":
		return subset(wants.Elems(), has.Elems())
	case "enum", "const":
		return len(choicesOf(a)) > 0 && subset(choicesOf(a), wantedChoices(keyword, wants))
	case "type":
		return len(typesOf(a)) > 0 && !slices.ContainsFunc(typesOf(a), func(t string) bool {
			return !slices.Contains(typesOf(b), t) && (t != "integer" || !slices.Contains(typesOf(b), "number"))
		})
	case "minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties":
		return ordered(wants, has) && sameFlags(a, b)
	case "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties":
		return ordered(has, wants) && sameFlags(a, b)
	case "properties", "additionalProperties":
		for _, m := range slices.Concat(a.Get("properties").Members(), b.Get("properties").Members()) {
			if !within(childSchema(a, Step{Key: m.Key}), childSchema(b, Step{Key: m.Key})) {
				return false
			}
		}
		return within(a.Get("additionalProperties"), b.Get("additionalProperties"))
	case "items", "additionalItems", "prefixItems":
		return sameAt(a, b, "prefixItems", "additionalItems") && (sameAt(a, b, "items") || a.Get("items").Kind() != jsonval.Array && within(a.Get("items"), b.Get("items")))
	case "if", "then", "else":
		return sameAt(a, b, "if", "then", "else")
	case "contains", "minContains", "maxContains":
		return sameAt(a, b, "contains", "minContains", "maxContains")
	}
	return has.Equal(wants)
}

func wantedChoices(keyword string, wants *jsonval.Value) []*jsonval.Value {
	if keyword == "const" {
		return []*jsonval.Value{wants}
	}
	return wants.Elems()
}

// sameFlags rules out draft 4, where a boolean beside a bound changes it.
func sameFlags(a, b *jsonval.Value) bool {
	return b.Get("exclusiveMinimum").Kind() != jsonval.Bool && b.Get("exclusiveMaximum").Kind() != jsonval.Bool ||
		sameAt(a, b, "exclusiveMinimum", "exclusiveMaximum")
}

func sameAt(a, b *jsonval.Value, keywords ...string) bool {
	return !slices.ContainsFunc(keywords, func(k string) bool { return !a.Get(k).Equal(b.Get(k)) })
}

func subset(some, all []*jsonval.Value) bool {
	return !slices.ContainsFunc(some, func(v *jsonval.Value) bool { return !slices.ContainsFunc(all, v.Equal) })
}

func ordered(low, high *jsonval.Value) bool {
	l, h := rat(low), rat(high)
	return low.Equal(high) || l != nil && h != nil && l.Cmp(h) <= 0
}

// Probes lists single settings that may take a call across the edge of what a schema takes.
func (s *Schema) Probes() []Setting {
	unknown := jsonval.NewString("example")
	probes := []Setting{{Keys("unlisted"), unknown}}
	for _, place := range s.Places() {
		for n := 1; n <= len(place.Path); n++ {
			path := place.Path[:n]
			probes = append(probes, Setting{path, nil})
			if n < len(place.Path) && place.Path[n].Elem {
				probes = append(probes, Setting{path, jsonval.NewArray()})
				if most := s.At(path).bound("maxItems"); most > 0 {
					probes = append(probes, Setting{path.Then(Step{Elem: true, Index: most}).Then(place.Path[n+1:]...), first(s.At(place.Path).Samples())})
				}
			} else if n < len(place.Path) {
				probes = append(probes, Setting{path.Then(Step{Key: "unlisted"}), unknown})
			}
		}
		for _, v := range s.At(place.Path).edges() {
			probes = append(probes, Setting{place.Path, v})
		}
	}
	return probes
}

func first(values []*jsonval.Value) *jsonval.Value {
	if len(values) == 0 {
		return nil
	}
	return values[0]
}

func (s *Slot) bound(keyword string) (n int) {
	for _, f := range s.forms {
		n = max(n, f.least(keyword))
	}
	return n
}

func (s *Slot) edges() []*jsonval.Value {
	values := append(s.Samples(), jsonval.MustParse(`["unlisted","",1,0.5,true,null]`).Elems()...)
	if most := s.bound("maxLength"); most > 0 {
		values = append(values, jsonval.NewString(strings.Repeat("x", most+1)))
	}
	if least := s.bound("minLength"); least > 0 {
		values = append(values, jsonval.NewString(strings.Repeat("x", least-1)))
	}
	for _, f := range s.forms {
		for _, edge := range f.edges() {
			for _, offset := range []int64{-1, 0, 1} {
				values = append(values, Number(new(big.Rat).Add(edge, big.NewRat(offset, 1))))
			}
		}
	}
	return values
}
