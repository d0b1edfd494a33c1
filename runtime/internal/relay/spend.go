package relay

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
)

// bytesPerToken turns text into tokens where the provider gave no count.
const bytesPerToken = 4

// spend records what an answer cost. One with no final usage, as when the client
// hangs up, is estimated from its text, so that hanging up is no way round a cap.
func (x *exchange) spend(state *llm.State, outputBytes int) *problem {
	asked := x.base.Model
	x.base.Model = cmp.Or(state.Model, asked)
	if len(x.provider.Prices) == 0 {
		return nil
	}
	usage := x.api.Usage(state.Usage)
	if !state.Counted {
		usage.Output = max(usage.Output, int64(outputBytes/bytesPerToken))
		if usage.Input+usage.CacheRead+usage.CacheWrite == 0 {
			usage.Input = int64(textBytes(x.request) / bytesPerToken)
		}
	}
	total := cost(x.provider.Prices, usage, x.base.Model, asked)
	if messages, ok := x.api.(llm.Messages); ok {
		steps := new(big.Rat)
		for model, step := range messages.Attempts(state.Usage) {
			steps.Add(steps, cost(x.provider.Prices, step, cmp.Or(model, x.base.Model)))
		}
		if steps.Cmp(total) > 0 {
			total = steps
		}
		for model, advice := range messages.Advice(state.Usage) {
			total.Add(total, cost(x.provider.Prices, advice, model))
		}
	}
	cents, err := lang.AmountOf(total)
	if err == nil {
		err = x.Enforcer.RecordSpend(x.ctx, x.engine, x.base, cents)
	}
	if err != nil && x.enforced {
		return storeDown()
	}
	return nil
}

// cost prices usage in cents, by the first of the models that has a price. A
// model with none costs the most that any does: choosing it must not be free.
func cost(prices []lang.Price, usage llm.Usage, models ...string) *big.Rat {
	for _, model := range models {
		for _, price := range prices {
			if slices.ContainsFunc(price.Model, func(pattern string) bool { return match.NewGlob(pattern).Match(model) }) {
				return costAt(price, usage)
			}
		}
	}
	most := new(big.Rat)
	for _, price := range prices {
		if c := costAt(price, usage); c.Cmp(most) > 0 {
			most = c
		}
	}
	return most
}

func costAt(price lang.Price, usage llm.Usage) *big.Rat {
	total := new(big.Rat)
	add := func(tokens int64, perMillion *lang.Amount) {
		total.Add(total, new(big.Rat).Mul(big.NewRat(tokens, 1_000_000), perMillion.Rat()))
	}
	add(usage.Input, &price.Input)
	add(usage.Output, &price.Output)
	add(usage.CacheRead, cmp.Or(price.CacheRead, &price.Input))
	add(usage.CacheWrite, cmp.Or(price.CacheWrite, &price.Input))
	return total
}

// textBytes measures the strings in v, less names of types, and images and files, whose size says nothing of their tokens.
func textBytes(v *jsonval.Value) (n int) {
	if text := v.Text(); !strings.HasPrefix(text, "data:") {
		n = len(text)
	}
	for _, m := range v.Children() {
		if m.Key != "data" && m.Key != "type" {
			n += textBytes(m.Value)
		}
	}
	return n
}

// modelCall is the tool as which a request itself is tried against a cap.
const modelCall = "llm"

// checkSpend refuses to spend more for a run that is over a cap on all tools. Denying
// its calls alone would let an agent that keeps asking run up any bill.
func (x *exchange) checkSpend() *problem {
	r, over, err := x.Enforcer.CheckSpendCap(x.ctx, x.engine, x.about(modelCall, lang.SurfaceInbound, nil))
	switch {
	case err != nil:
		return storeDown()
	case over:
		return ruled(codeBlocked, r.RefusalText(), r)
	}
	return nil
}
