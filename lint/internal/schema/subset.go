package schema

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// annotations are the keywords that have no effect on validation.
var annotations = []string{
	"title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "$comment",
}

// Enforced returns a schema as the engine enforces it, without its annotations. They stay if a $ref may point into one.
func Enforced(written *jsonval.Value) *jsonval.Value {
	schema, _ := toolschema.Repair(written)
	if mayReferToAnnotation(schema) {
		return schema
	}
	return strip(schema)
}

func strip(schema *jsonval.Value) *jsonval.Value {
	if schema.Kind() == jsonval.Array {
		return schema.MapChildren(stripChild)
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
			m.Value = m.Value.MapChildren(stripChild)
		case slices.Contains(subschemas, m.Key):
			m.Value = strip(m.Value)
		}
		return m
	})
}

func stripChild(m jsonval.Member) jsonval.Member { return jsonval.Field(m.Key, strip(m.Value)) }

// mayReferToAnnotation reports whether a $ref may point into a `default` or `examples`.
func mayReferToAnnotation(v *jsonval.Value) bool {
	return v.HasChild(func(m jsonval.Member) bool {
		ref := m.Value.Text()
		parts := strings.Split(ref, "/")
		suspect := slices.Contains(parts, "default") || slices.Contains(parts, "examples") || strings.Contains(ref, "%")
		return m.Key == "$ref" && suspect || mayReferToAnnotation(m.Value)
	})
}

// IsSubset reports whether the second schema provably accepts every value that the first accepts. False means "not
// proved". Pass both schemas through [Enforced] first.
func IsSubset(a, b *jsonval.Value) bool {
	if a.Equal(b) {
		return true
	}
	// These keywords make one part of a schema depend on another, so a keyword-by-keyword comparison is unsound.
	nonLocal := []string{`"$ref"`, `"$dynamicRef"`, `"$recursiveRef"`, `"unevaluated`, `"patternProperties"`}
	for _, keyword := range nonLocal {
		if strings.Contains(string(a.Canonical())+string(b.Canonical()), keyword) {
			return false
		}
	}
	return a.Get("$schema").Text() == b.Get("$schema").Text() && isSubset(a, b)
}

func isSubset(a, b *jsonval.Value) bool {
	switch {
	case b == nil || b.True() || a.Kind() == jsonval.Bool && !a.True():
		return true
	case b.Kind() != jsonval.Object:
		return a.Equal(b)
	}
	return !b.HasMember(func(m jsonval.Member) bool { return !guarantees(a, b, m.Key) })
}

// guarantees reports whether every value that the first schema accepts is valid for one keyword of the second.
func guarantees(a, b *jsonval.Value, keyword string) bool {
	has, wants := a.Get(keyword), b.Get(keyword)
	switch keyword {
	case "$schema":
		return has.Equal(wants)
	case "required":
		return allIn(wants.Elems(), has.Elems())
	case "enum", "const":
		return len(enumOf(a)) > 0 && allIn(enumOf(a), keywordValues(keyword, wants))
	case "type":
		return len(typesOf(a)) > 0 && !slices.ContainsFunc(typesOf(a), func(t string) bool {
			return !slices.Contains(typesOf(b), t) && (t != "integer" || !slices.Contains(typesOf(b), "number"))
		})
	case "minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties":
		return atMost(wants, has) && sameExclusiveFlags(a, b)
	case "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties":
		return atMost(has, wants) && sameExclusiveFlags(a, b)
	case "properties", "additionalProperties":
		for _, m := range slices.Concat(a.Get("properties").MemberList(), b.Get("properties").MemberList()) {
			if !isSubset(childSchema(a, Step{Key: m.Key}), childSchema(b, Step{Key: m.Key})) {
				return false
			}
		}
		return isSubset(a.Get("additionalProperties"), b.Get("additionalProperties"))
	case "items", "additionalItems", "prefixItems":
		itemsA, itemsB := a.Get("items"), b.Get("items")
		return sameKeywords(a, b, "prefixItems", "additionalItems") &&
			(itemsA.Equal(itemsB) || itemsA.Kind() != jsonval.Array && isSubset(itemsA, itemsB))
	case "if", "then", "else":
		return sameKeywords(a, b, "if", "then", "else")
	case "contains", "minContains", "maxContains":
		return sameKeywords(a, b, "contains", "minContains", "maxContains")
	}
	return has.Equal(wants)
}

// keywordValues returns the values of an `enum` or `const` as a list.
func keywordValues(keyword string, value *jsonval.Value) []*jsonval.Value {
	if keyword == "const" {
		return []*jsonval.Value{value}
	}
	return value.Elems()
}

// sameExclusiveFlags handles draft 4, where exclusiveMinimum and exclusiveMaximum are booleans that modify a bound. If
// the second schema has such a flag, the first must have the same flags.
func sameExclusiveFlags(a, b *jsonval.Value) bool {
	return b.Get("exclusiveMinimum").Kind() != jsonval.Bool && b.Get("exclusiveMaximum").Kind() != jsonval.Bool ||
		sameKeywords(a, b, "exclusiveMinimum", "exclusiveMaximum")
}

func sameKeywords(a, b *jsonval.Value, keywords ...string) bool {
	return !slices.ContainsFunc(keywords, func(k string) bool { return !a.Get(k).Equal(b.Get(k)) })
}

func allIn(some, all []*jsonval.Value) bool {
	return !slices.ContainsFunc(some, func(v *jsonval.Value) bool { return !slices.ContainsFunc(all, v.Equal) })
}

func atMost(low, high *jsonval.Value) bool {
	l, h := toRat(low), toRat(high)
	return low.Equal(high) || l != nil && h != nil && l.Cmp(h) <= 0
}
