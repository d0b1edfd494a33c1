package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// typeProblem says why a clause's operator, or one of its operands, suits none of the shapes that the clause's path
// selects. It returns "" if there is no such mismatch.
func typeProblem(c lang.Clause, found []*toolschema.Shape) string {
	// A clause on an array tests its elements, so add their shapes.
	shapes := slices.Clone(found)
	for i := 0; i < len(shapes) && i < maxShapes; i++ {
		if s := shapes[i]; s != nil && s.Allows(jsonval.Array) && !slices.Contains(shapes, s.Items()) {
			shapes = append(shapes, s.Items())
		}
	}
	op := match.OperatorOf(c.Op)
	if c.Op == opEgress {
		op.Reads = match.ReadsText
	}
	if !slices.ContainsFunc(shapes, func(s *toolschema.Shape) bool { return mayRead(op.Reads, s) }) {
		operator := "`" + string(c.Op) + "`"
		if c.Values == nil && c.Op == lang.OpGt {
			operator = "`sum`"
		}
		return fmt.Sprintf("is %s, which %s cannot read", describeTypes(shapes), operator)
	}
	for _, v := range c.Values {
		isPlaceholder := c.Expands && match.Placeholders(v.Text()) != nil
		fits := func(s *toolschema.Shape) bool { return mayEqual(s, v) }
		if op.Literal && !isPlaceholder && !slices.ContainsFunc(shapes, fits) {
			return describeMismatch(shapes, v)
		}
	}
	return ""
}

func mayRead(reads match.Reads, s *toolschema.Shape) bool {
	switch reads {
	case match.ReadsScalars:
		return s.Allows(jsonval.String) || s.Allows(jsonval.Number) || s.Allows(jsonval.Bool)
	case match.ReadsTextAndNumbers:
		return s.Allows(jsonval.String) || s.Allows(jsonval.Number)
	case match.ReadsText:
		return s.Allows(jsonval.String)
	case match.ReadsNumbers:
		return mayBeNumber(s)
	}
	return true
}

var numberWords = lazyregexp.New(
	`(?i)\b(number|numeric|decimal|integer|int\d*|float|double|amount|price|quantity|cents)\b`)

// mayBeNumber reports whether a shape allows a number, or a string that is meant to contain one, such as a price.
func mayBeNumber(s *toolschema.Shape) bool {
	if s.Allows(jsonval.Number) || !s.Allows(jsonval.String) {
		return s.Allows(jsonval.Number)
	}
	if s.Enum() != nil {
		return slices.ContainsFunc(s.Enum(), func(v *jsonval.Value) bool { _, ok := v.Decimal(); return ok })
	}
	pattern := s.Keyword("pattern").Text()
	return strings.Contains(pattern, `\d`) || strings.Contains(pattern, "0-9") ||
		numberWords().MatchString(s.Keyword("format").Text()+" "+s.Keyword("description").Text())
}

func mayEqual(s *toolschema.Shape, v *jsonval.Value) bool {
	n, numeric := v.Decimal()
	if s.Enum() != nil {
		return slices.ContainsFunc(s.Enum(), func(choice *jsonval.Value) bool {
			m, ok := choice.Decimal()
			return match.Fold(choice.Literal()) == match.Fold(v.Literal()) || ok && numeric && m == n
		})
	}
	return s.Allows(jsonval.String) || s.Allows(jsonval.Number) && numeric ||
		s.Allows(jsonval.Bool) && (v.Literal() == "true" || v.Literal() == "false")
}

func describeMismatch(shapes []*toolschema.Shape, v *jsonval.Value) string {
	var choices []string
	for _, s := range shapes {
		for _, choice := range s.Enum() {
			if !slices.Contains(choices, choice.Literal()) {
				choices = append(choices, choice.Literal())
			}
		}
	}
	if choices == nil {
		return fmt.Sprintf("is %s, so it never equals %s", describeTypes(shapes), excerpt(v.String()))
	}
	return fmt.Sprintf("never equals %s: its schema takes only %s%s",
		excerpt(v.String()), joinNames(choices), spell.Hint(v.Literal(), choices))
}

func describeTypes(shapes []*toolschema.Shape) string {
	var types []string
	for _, t := range []struct {
		kind jsonval.Kind
		name string
	}{
		{jsonval.String, "text"}, {jsonval.Number, "a number"},
		{jsonval.Bool, "true or false"}, {jsonval.Object, "an object"},
	} {
		if slices.ContainsFunc(shapes, func(s *toolschema.Shape) bool { return s.Allows(t.kind) }) {
			types = append(types, t.name)
		}
	}
	if types == nil {
		return "always empty"
	}
	return strings.Join(types, " or ")
}
