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

// halfLine is the numbers, or the lengths of text, on one side of a bound.
type halfLine struct {
	length bool
	bound  jsonval.Decimal
	side   int // 1 for those above
	closed bool
}

func newHalfLine(op lang.Op, v *jsonval.Value) halfLine {
	h := halfLine{length: op == lang.OpLongerThan, side: 1, closed: op == lang.OpGte || op == lang.OpLte}
	if h.bound, _ = v.Decimal(); op == lang.OpLt || op == lang.OpLte {
		h.side = -1
	}
	return h
}

func (h halfLine) rest() halfLine { return halfLine{h.length, h.bound, -h.side, !h.closed} }

func (h halfLine) has(n jsonval.Decimal) bool {
	side := n.Cmp(h.bound)
	return side == h.side || side == 0 && h.closed
}

func (h halfLine) within(other operand) (sure, may bool) {
	b, ok := other.(halfLine)
	inside := ok && h.length == b.length && h.side == b.side && (b.has(h.bound) || h.bound == b.bound && !h.closed)
	return inside, inside
}

func (h halfLine) apart(other operand) (sure, may bool) {
	switch b := other.(type) {
	case halfLine:
		return h.within(b.rest())
	case *text:
		n, ok := b.number()
		outside := !h.length && b.op == lang.OpEq && (!b.numeric || ok && !h.has(n))
		return outside, outside
	}
	return false, false
}

// maxSampleLength bounds the text that an example may hold.
const maxSampleLength = 1 << 20

func (h halfLine) samples() []*jsonval.Value {
	bound, ok := h.bound.Rat()
	switch {
	case !ok:
		return []*jsonval.Value{jsonval.MustParse(h.bound.String())}
	case h.length && bound.Cmp(big.NewRat(maxSampleLength, 1)) > 0:
		return nil
	case h.length:
		n := int(bound.Num().Int64())
		return texts(strings.Repeat("x", n+1), strings.Repeat("x", n))
	}
	var near []*jsonval.Value
	places, _ := bound.FloatPrec()
	tiny := new(big.Rat).SetFrac(big.NewInt(1), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)+1), nil))
	whole := new(big.Rat).SetInt(new(big.Int).Quo(bound.Num(), bound.Denom()))
	for _, from := range []*big.Rat{whole, bound} {
		for _, step := range []*big.Rat{new(big.Rat), big.NewRat(1, 1), big.NewRat(-1, 1), big.NewRat(1, 2), big.NewRat(-1, 2), tiny, new(big.Rat).Neg(tiny)} {
			near = append(near, schema.Number(new(big.Rat).Add(from, step)))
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
	case !h.length || !ok || bound.Cmp(big.NewRat(longest, 1)) > 0:
		return nil
	case h.side > 0:
		return regular.Whole(fmt.Sprintf(`(?s:.{%s}.+)`, bound.Num()))
	}
	return regular.Whole(fmt.Sprintf(`(?s:.{0,%s})`, bound.Num()))
}
