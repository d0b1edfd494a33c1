package clause

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// halfLine is an operand of a comparison: the numbers, or the string lengths, on one side of a bound.
type halfLine struct {
	ofLength  bool
	bound     jsonval.Decimal
	sign      int // 1 for the values above the bound, -1 for those below
	inclusive bool
}

func newHalfLine(op lang.Op, v *jsonval.Value) halfLine {
	h := halfLine{ofLength: op == lang.OpLongerThan, sign: 1, inclusive: op == lang.OpGte || op == lang.OpLte}
	h.bound, _ = v.Decimal()
	if op == lang.OpLt || op == lang.OpLte {
		h.sign = -1
	}
	return h
}

func (h halfLine) complement() halfLine { return halfLine{h.ofLength, h.bound, -h.sign, !h.inclusive} }

func (h halfLine) contains(n jsonval.Decimal) bool {
	side := n.Cmp(h.bound)
	return side == h.sign || side == 0 && h.inclusive
}

func (h halfLine) subset(other operand) (must, may bool) {
	b, ok := other.(halfLine)
	inside := ok && h.ofLength == b.ofLength && h.sign == b.sign &&
		(b.contains(h.bound) || h.bound == b.bound && !h.inclusive)
	return inside, inside
}

func (h halfLine) disjoint(other operand) (must, may bool) {
	switch b := other.(type) {
	case halfLine:
		return h.subset(b.complement())
	case *textSet:
		n, ok := b.number()
		outside := !h.ofLength && b.op == lang.OpEq && (!b.numeric || ok && !h.contains(n))
		return outside, outside
	}
	return false, false
}

// maxSampleLength bounds the length of a sample string.
const maxSampleLength = 1 << 20

func (h halfLine) samples() []*jsonval.Value {
	bound, ok := h.bound.Rat()
	switch {
	case !ok:
		return []*jsonval.Value{jsonval.MustParse(h.bound.String())}
	case h.ofLength && bound.Cmp(big.NewRat(maxSampleLength, 1)) > 0:
		return nil
	case h.ofLength:
		n := int(bound.Num().Int64())
		return stringValues(strings.Repeat("x", n+1), strings.Repeat("x", n))
	}
	var near []*jsonval.Value
	places, _ := bound.FloatPrec()
	tiny := new(big.Rat).SetFrac(big.NewInt(1), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)+1), nil))
	whole := new(big.Rat).SetInt(new(big.Int).Quo(bound.Num(), bound.Denom()))
	offsets := []*big.Rat{
		new(big.Rat), big.NewRat(1, 1), big.NewRat(-1, 1), big.NewRat(1, 2), big.NewRat(-1, 2),
		tiny, new(big.Rat).Neg(tiny),
	}
	for _, from := range []*big.Rat{whole, bound} {
		for _, offset := range offsets {
			near = append(near, schema.Number(new(big.Rat).Add(from, offset)))
		}
		if bound.IsInt() {
			break
		}
	}
	return near
}

func (h halfLine) language() *regular.Language {
	const longest = 200
	bound, ok := h.bound.Rat()
	switch {
	case !h.ofLength || !ok || bound.Cmp(big.NewRat(longest, 1)) > 0:
		return nil
	case h.sign > 0:
		return regular.Anchored(fmt.Sprintf(`(?s:.{%s}.+)`, bound.Num()))
	}
	return regular.Anchored(fmt.Sprintf(`(?s:.{0,%s})`, bound.Num()))
}
