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

// bytesPerToken estimates tokens from text when the provider gave no count.
const bytesPerToken = 4

// recordSpend records what a response cost. If the final usage is missing, as when the client disconnects, it estimates
// the cost from the text, so that disconnecting does not evade a spending cap.
func (x *exchange) recordSpend(state *llm.StreamState, outputBytes int) *apiError {
	asked := x.base.Model
	x.base.Model = cmp.Or(state.Model, asked)
	if len(x.provider.Prices) == 0 {
		return nil
	}
	usage := x.api.Usage(state.Usage)
	if !state.UsageFinal {
		usage.Output = max(usage.Output, int64(outputBytes/bytesPerToken))
		if usage.Input+usage.CacheRead+usage.CacheWrite == 0 {
			usage.Input = int64(textBytes(x.body) / bytesPerToken)
		}
	}
	total := cost(x.provider.Prices, usage, x.base.Model, asked)
	if messages, ok := x.api.(llm.Messages); ok {
		steps := new(big.Rat)
		for _, step := range messages.FallbackUsages(state.Usage) {
			steps.Add(steps, cost(x.provider.Prices, x.api.Usage(step), cmp.Or(step.Get("model").Text(), x.base.Model)))
		}
		if steps.Cmp(total) > 0 {
			total = steps
		}
		for _, step := range messages.AdvisorUsages(state.Usage) {
			total.Add(total, cost(x.provider.Prices, x.api.Usage(step), step.Get("model").Text()))
		}
	}
	cents, err := lang.AmountOf(total)
	if err == nil {
		err = x.Enforcer.RecordSpend(x.ctx, x.engine, x.base, cents)
	}
	if err != nil && x.enforced {
		return storeUnavailable()
	}
	return nil
}

// cost returns the price of usage in cents, for the first of the models that has a price. If none has, it returns the
// highest price of any model, so that an unlisted model is never free.
func cost(prices []lang.Price, usage llm.Usage, models ...string) *big.Rat {
	for _, model := range models {
		for _, price := range prices {
			if slices.ContainsFunc(price.Model, func(glob string) bool { return match.NewGlob(glob).Match(model) }) {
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

// textBytes sums the lengths of the strings in v. It skips type names, images and files, which do not predict tokens.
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

// modelTool is the tool name that stands for a request to the model, when the request is checked against a spend cap.
const modelTool = "llm"

// checkSpendCap refuses the request if spend is over a cap that covers all tools. Denying only the tool calls would
// not be enough, since an agent that keeps asking the model could run up any bill.
func (x *exchange) checkSpendCap() *apiError {
	r, over, err := x.Enforcer.CheckSpendCap(x.ctx, x.engine, x.toolRequest(modelTool, lang.SurfaceInbound, nil))
	switch {
	case err != nil:
		return storeUnavailable()
	case over:
		return policyError(codeBlocked, r.RefusalText(), r)
	}
	return nil
}
