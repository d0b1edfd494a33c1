package relay

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
)

const (
	maxOffers         = 4096
	maxRecordedOffers = 16 // of one request, in the audit log and in its refusal
)

// checkOffers refuses a request that offers a tool which the policy denies whatever its arguments are.
func (x *exchange) checkOffers() *apiError {
	offers, err := x.api.Offers(x.body)
	if err != nil {
		return errorf(http.StatusBadRequest, "%v", err)
	}
	if len(offers) > maxOffers {
		return errorf(http.StatusBadRequest, "the request offers more than %d tools", maxOffers)
	}
	type decided struct {
		req      enforce.Request
		decision lang.Decision
	}
	var denied, notable []decided
	seen := map[llm.Offer]bool{}
	for _, offer := range offers {
		if seen[offer] {
			continue
		}
		seen[offer] = true
		req, decide := x.toolRequest(offer.Tool, lang.SurfaceInbound, nil), x.engine.Offer
		if offer.Hosted {
			decide = x.engine.OfferHosted
		}
		// Every request repeats its offers, so most are not logged. A hosted tool's offer is logged, because the relay
		// never sees that tool's calls.
		if d := decide(req.Call); !d.Verdict.Passes() {
			denied = append(denied, decided{req, d})
		} else if d.Would != "" || offer.Hosted {
			notable = append(notable, decided{req, d})
		}
	}
	if denied == nil {
		for _, o := range notable[:min(len(notable), maxRecordedOffers)] {
			r := x.Enforcer.RecordDecision(x.ctx, x.engine, o.req, o.decision)
			if r.Refusal == enforce.StoreUnavailable {
				return storeUnavailable()
			}
		}
		return nil
	}
	var results []enforce.Result
	var names []string
	for _, o := range denied[:min(len(denied), maxRecordedOffers)] {
		results = append(results, x.Enforcer.RecordDecision(x.ctx, x.engine, o.req, o.decision))
		names = append(names, displayName(o.req.Call.Tool))
	}
	if more := len(denied) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	message := fmt.Sprintf("%s (the request may not offer %s)", results[0].RefusalText(), strings.Join(names, ", "))
	return policyError(codeBlocked, message, results[0])
}

// displayName makes a tool's name safe to put in a message.
func displayName(tool string) string {
	if tool == "" {
		return "a tool with no name"
	}
	return plain.Cut(plain.Line(tool), 80)
}
