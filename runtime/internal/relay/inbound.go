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
	maxOffers = 4096
	// maxNoted is how many of one request's offers are recorded, and named in its refusal.
	maxNoted = 16
)

// screen refuses a request that offers a tool which no arguments could get through.
func (x *exchange) screen() *problem {
	offers, err := x.api.Offers(x.request)
	if err != nil {
		return fault(http.StatusBadRequest, "%v", err)
	}
	if len(offers) > maxOffers {
		return fault(http.StatusBadRequest, "the request offers more than %d tools", maxOffers)
	}
	type noted struct {
		req      enforce.Request
		decision lang.Decision
	}
	var denied, others []noted
	seen := map[llm.Offer]bool{}
	for _, offer := range offers {
		if seen[offer] {
			continue
		}
		seen[offer] = true
		req, decide := x.about(offer.Tool, lang.SurfaceInbound, nil), x.engine.Offer
		if offer.Hosted {
			decide = x.engine.OfferHosted
		}
		// Every request repeats its offers. Of a hosted tool, the offer is all that the record will ever have.
		if d := decide(req.Call); !d.Verdict.Passes() {
			denied = append(denied, noted{req, d})
		} else if d.Would != "" || offer.Hosted {
			others = append(others, noted{req, d})
		}
	}
	if denied == nil {
		for _, n := range others[:min(len(others), maxNoted)] {
			if r := x.Enforcer.RecordDecision(x.ctx, x.engine, n.req, n.decision); r.Refusal == enforce.StoreUnavailable {
				return storeDown()
			}
		}
		return nil
	}
	var first enforce.Result
	var names []string
	for i, n := range denied[:min(len(denied), maxNoted)] {
		if r := x.Enforcer.RecordDecision(x.ctx, x.engine, n.req, n.decision); i == 0 {
			first = r
		}
		names = append(names, shown(n.req.Call.Tool))
	}
	if more := len(denied) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return ruled(codeBlocked, fmt.Sprintf("%s (the request may not offer %s)", first.RefusalText(), strings.Join(names, ", ")), first)
}

// shown is a tool's name within a message.
func shown(tool string) string {
	if tool == "" {
		return "a tool with no name"
	}
	return plain.Cut(plain.Line(tool), 80)
}
