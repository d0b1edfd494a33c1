package match

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// equals is `eq` and `in`.
type equals struct {
	exact, loose textSet
	// numbers holds the operands that are numbers, and numeric the strings that look like one.
	numbers, numeric map[jsonval.Decimal]bool
	ignoreCase       bool
}

// textSet searches a short list, which is quicker than hashing.
type textSet struct {
	few  []string
	many map[string]bool
}

func newTextSet(texts []string) textSet {
	if len(texts) <= 8 {
		return textSet{few: texts}
	}
	many := make(map[string]bool, len(texts))
	for _, text := range texts {
		many[text] = true
	}
	return textSet{many: many}
}

func (t *textSet) has(s string) bool { return slices.Contains(t.few, s) || t.many != nil && t.many[s] }

func (t *textSet) hasFold(s string) bool {
	for _, text := range t.few {
		if strings.EqualFold(text, s) {
			return true
		}
	}
	return t.many != nil && t.many[Fold(s)]
}

func newEquals(c lang.Clause) *equals {
	e := &equals{ignoreCase: c.IgnoreCase, numbers: map[jsonval.Decimal]bool{}, numeric: map[jsonval.Decimal]bool{}}
	var exact, loose []string
	for _, v := range c.Values {
		text := v.Literal()
		if d, ok := v.Decimal(); ok && v.Kind() == jsonval.Number {
			e.numbers[d], text = true, d.String()
		} else if ok {
			e.numeric[d] = true
		}
		if c.IgnoreCase {
			text = Fold(text)
		}
		exact, loose = append(exact, text), append(loose, Fold(trim(text)))
	}
	e.exact, e.loose = newTextSet(exact), newTextSet(loose)
	return e
}

func (e *equals) read(_ *Subject, at site) outcomes {
	text := at.value.Literal()
	switch {
	case !isScalar(at.value):
		return Unreadable.alone()
	case e.exact.has(text), e.ignoreCase && e.exact.hasFold(text):
		return Pass.alone()
	case at.value.Kind() == jsonval.Number:
		d, ok := at.value.Decimal()
		if !ok && len(e.numbers)+len(e.numeric) > 0 {
			return Unreadable.alone()
		}
		if e.numbers[d] {
			return Pass.alone()
		}
		return (Fail | answer(e.numeric[d] || e.loose.hasFold(text))).alone()
	}
	text = trim(text)
	loose := e.loose.hasFold(text)
	if !loose && len(e.numbers) > 0 {
		d, ok := jsonval.ParseDecimal(text)
		loose = ok && e.numbers[d]
	}
	return (Fail | answer(loose)).alone()
}

// textPatterns is `contains` and `glob`.
type textPatterns struct {
	exact, folded        []Glob
	contains, ignoreCase bool
}

func newTextPatterns(c lang.Clause) *textPatterns {
	t := &textPatterns{contains: c.Op == lang.OpContains, ignoreCase: c.IgnoreCase}
	for _, text := range c.Texts() {
		t.exact, t.folded = append(t.exact, NewGlob(text)), append(t.folded, NewGlob(Fold(text)))
	}
	return t
}

func (t *textPatterns) read(_ *Subject, at site) outcomes {
	if !isScalar(at.value) {
		return Unreadable.alone()
	}
	o := t.readText(at.value.Literal())
	if at.value.Kind() == jsonval.Number {
		if d, ok := at.value.Decimal(); ok {
			o |= t.readText(d.String())
		}
	}
	return o.alone()
}

func (t *textPatterns) readText(text string) Outcome {
	folded := Fold(text)
	trimmed := trim(folded)
	var exact, loose bool
	for i, pattern := range t.folded {
		if t.ignoreCase {
			exact = exact || t.fits(pattern, folded)
		} else {
			exact = exact || t.fits(t.exact[i], text)
		}
		// White space that the operand itself asks for is not ignored.
		if t.contains || trim(pattern.pattern) != pattern.pattern {
			loose = loose || t.fits(pattern, folded)
		} else {
			loose = loose || t.fits(pattern, trimmed)
		}
	}
	return answer(exact) | answer(loose)
}

func (t *textPatterns) fits(pattern Glob, text string) bool {
	if t.contains {
		return strings.Contains(text, pattern.pattern)
	}
	return pattern.Match(text)
}

type regexps []*regexp.Regexp

func newRegexps(c lang.Clause) (regexps, error) {
	var all regexps
	for _, pattern := range c.Texts() {
		re, err := regexp.Compile(pattern)
		if err == nil && c.IgnoreCase {
			re, err = regexp.Compile("(?i)" + pattern)
		}
		var bad *syntax.Error
		if errors.As(err, &bad) {
			return nil, fmt.Errorf("the regex is not valid: %s at %q; the syntax is RE2's, which has no lookaround or backreferences", bad.Code, bad.Expr)
		} else if err != nil {
			return nil, err
		}
		all = append(all, re)
	}
	return all, nil
}

func (all regexps) read(_ *Subject, at site) outcomes {
	if !isScalar(at.value) {
		return Unreadable.alone()
	}
	text := at.value.Literal()
	return answer(slices.ContainsFunc(all, func(re *regexp.Regexp) bool { return re.MatchString(text) })).alone()
}

type longerThan int64

func newLongerThan(c lang.Clause) (longerThan, error) {
	n, ok := c.Values[0].Int()
	if !ok || n < 0 || len(c.Values) != 1 {
		return 0, errors.New("`longer_than` takes one whole number of characters, from 0")
	}
	return longerThan(n), nil
}

func (n longerThan) read(_ *Subject, at site) outcomes {
	if !isScalar(at.value) {
		return Unreadable.alone()
	}
	text := at.value.Literal()
	return answer(int64(len(text)) > int64(n) && int64(utf8.RuneCountInString(text)) > int64(n)).alone()
}

// comparison is `gt`, `gte`, `lt` and `lte`.
type comparison struct {
	bound   jsonval.Decimal
	side    int // of the bound on which values pass
	orEqual bool
}

func newComparison(c lang.Clause) (*comparison, error) {
	bound, ok := c.Values[0].Decimal()
	if !ok || len(c.Values) != 1 {
		return nil, fmt.Errorf("`%s` takes one number", c.Op)
	}
	side := 1
	if c.Op == lang.OpLt || c.Op == lang.OpLte {
		side = -1
	}
	return &comparison{bound, side, c.Op == lang.OpGte || c.Op == lang.OpLte}, nil
}

func (c *comparison) read(_ *Subject, at site) outcomes {
	d, ok := at.value.Decimal()
	if !ok {
		return Unreadable.alone()
	}
	side := d.Cmp(c.bound)
	return answer(side == c.side || side == 0 && c.orEqual).alone()
}

// present is `exists`, for which any value will do.
type present struct{}

func (present) read(*Subject, site) outcomes { return Pass.alone() }
