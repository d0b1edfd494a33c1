package prover

import (
	"math/big"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// margin is by how much to pass a limit, without passing a higher one that must hold.
func (h stagehand) margin(p *past) *big.Rat {
	margin := one
	for _, other := range h.failing {
		if gap := new(big.Rat).Sub(other.limit.Rat(), p.limit.Rat()); other.sum == p.sum && gap.Sign() > 0 && gap.Cmp(margin) < 0 {
			margin = gap
		}
	}
	return margin
}

func amountAt(call lang.Call, path string) *big.Rat {
	parsed, _ := match.ParseArgPath(path)
	if values := parsed.Values(&match.Subject{Args: call.Args}); len(values) > 0 {
		if amount, err := lang.ParseAmount(values[0].Literal()); err == nil {
			return amount.Rat()
		}
	}
	return nil
}

// modest is an amount that does not by itself pass a limit.
func modest(p *past, call lang.Call) *big.Rat {
	if amount := amountAt(call, p.sum); amount != nil {
		return amount
	}
	if p.limit.Rat().Cmp(one) < 0 {
		return p.limit.Rat()
	}
	return one
}

// withValue puts a value where a path leads, as text if text stands there.
func withValue(call lang.Call, t *Tool, path string, v *jsonval.Value) lang.Call {
	read := schema.New(nil)
	if p := t.pins[len(t.pins)-1]; p != nil && call.Tool == t.Name {
		read = p.schema
	}
	if place := clause.PlaceOf(path, read); place != nil {
		if slot := read.At(place); !slot.Allows(v.Kind()) && slot.Allows(jsonval.String) {
			v = jsonval.NewString(v.Literal())
		}
		call.Args = schema.Put(call.Args, place, v)
	}
	return call
}

func withAmount(call lang.Call, t *Tool, p *past, amount *big.Rat) lang.Call {
	return withValue(call, t, p.sum, schema.Number(amount))
}

// total takes a sum over its limit: at once, or after equal parts that reach it.
func (h stagehand) total(p *past, r run) []run {
	limit, margin := p.limit.Rat(), h.margin(p)
	over := r
	over.last = withAmount(r.last, h.tool, p, new(big.Rat).Add(limit, margin))
	runs, small := []run{over}, r
	small.last = withAmount(r.last, h.tool, p, margin)
	earlier := append([]lang.Call{r.last}, h.calls(p.counted)...)
	for _, call := range earlier[:min(len(earlier), 2)] {
		t, _ := h.model.Tool(call.Tool)
		for _, parts := range []int64{1, 2, 4, 10, 20, 100, 1000} {
			part := withAmount(call, t, p, new(big.Rat).Quo(limit, big.NewRat(parts, 1)))
			if h.model.caseOf(t, part).World.Holds(h.passes(t)) && h.belowLimits(part) {
				runs = append(runs, small.after(part, int(parts)), r.after(part, int(parts)))
				break
			}
		}
	}
	if own := amountAt(r.last, p.sum); own != nil && own.Sign() > 0 {
		runs = append(runs, r.after(r.last, quotient(limit, own)))
	}
	return runs
}

// belowLimits reports whether a call's amounts alone pass no limit that must hold.
func (h stagehand) belowLimits(call lang.Call) bool {
	return !slices.ContainsFunc(h.failing, func(p *past) bool {
		return p.sum != "" && modest(p, call).Cmp(p.limit.Rat()) > 0
	})
}

func costing(call lang.Call, cents *big.Rat) lang.Call {
	call.CostCents, _ = lang.ParseAmount(schema.Number(cents).String()) // none if negative
	return call
}

func (p *prices) of(call lang.Call) *big.Rat {
	for _, cost := range p.written {
		if slices.ContainsFunc(cost.Tool, func(glob string) bool { return match.NewToolGlob(glob).Match(call.Tool) }) {
			return cost.Cents.Rat()
		}
	}
	return new(big.Rat)
}

// spend takes the spend over a cap: by priced calls if a few will do, and else by costs that the calls declare.
func (h stagehand) spend(p *past, r run) (runs []run) {
	const few = 200
	limit, margin, price := p.limit.Rat(), h.margin(p), p.prices.of(r.last)
	if price.Sign() > 0 && quotient(limit, price) <= few {
		runs = append(runs, r.after(r.last, quotient(limit, price)))
	}
	over, small := r, r
	over.last, small.last = costing(r.last, new(big.Rat).Add(limit, margin)), costing(r.last, margin)
	runs = append(runs, over, small.after(costing(r.last, limit), 1))
	for _, call := range h.calls(p.counted) {
		runs = append(runs, small.after(costing(call, limit), 1))
	}
	for _, other := range h.failing {
		if other.prices == nil || other.prices == p.prices {
			continue
		}
		for _, dear := range append([]lang.Call{r.last}, h.calls(h.model.dearer(p.prices, other.prices))...) {
			rest, topped := new(big.Rat).Sub(limit, other.prices.of(dear)), r
			topped.last = costing(r.last, rest)
			runs = append(runs, r.after(costing(r.last, rest), 1), topped.after(dear, 1))
		}
	}
	return runs
}
