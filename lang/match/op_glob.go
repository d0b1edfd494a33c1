package match

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func init() {
	register(Operator{Name: lang.OpGlob, Reads: ReadsTextAndNumbers, Patterns: true, compile: newTextPatterns})
	register(Operator{Name: lang.OpContains, Reads: ReadsTextAndNumbers, compile: newTextPatterns})
}

// textPatterns is `contains` and `glob`.
type textPatterns struct {
	exact, folded        []Glob
	contains, ignoreCase bool
}

func newTextPatterns(c lang.Clause) (test, error) {
	t := &textPatterns{contains: c.Op == lang.OpContains, ignoreCase: c.IgnoreCase}
	for _, text := range c.Texts() {
		t.exact, t.folded = append(t.exact, NewGlob(text)), append(t.folded, NewGlob(Fold(text)))
	}
	return t, nil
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
