package relay

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
)

const (
	maxOffers         = 4096
	maxRecordedOffers = 16 // how many of a request's offers are logged, and named in its refusal
)

type decidedOffer struct {
	llm.Offer
	req      enforce.Request
	decision lang.Decision
}

// checkOffers takes the hosted tools and the gateway's notice out of the request, if the policy denies them. It refuses a
// request that offers one which cannot be taken out, or another tool that the policy keeps from the model.
func (x *exchange) checkOffers() *apiError {
	offers, err := x.api.Offers(x.body)
	if err != nil {
		return errorf(http.StatusBadRequest, "%v", err)
	}
	if len(offers) > maxOffers {
		return errorf(http.StatusBadRequest, "the request offers more than %d tools", maxOffers)
	}
	x.hasCodeMode = isCodex(x.req.Header) || slices.ContainsFunc(offers, func(o llm.Offer) bool { return o.IsCodeMode })
	x.offersOwnTools = slices.ContainsFunc(offers, func(o llm.Offer) bool { return !o.Hosted && !o.InHosted })
	denied, notable := x.decideOffers(offers)
	if len(denied) > 0 {
		x.body = llm.WithoutOptional(x.api, x.body, toolsOf(denied))
		offers, _ = x.api.Offers(x.body) // it passed above
		isRemoved := func(o decidedOffer) bool { return !slices.Contains(offers, o.Offer) }
		if left := slices.DeleteFunc(slices.Clone(denied), isRemoved); len(left) > 0 {
			return x.refuseOffers(left)
		}
		x.w.Header().Set("Mcp-Firewall-Removed-Tools", nameList(denied))
	}
	if x.onlyCounts {
		return nil
	}
	// An agent offers its search with every request, and a denial for each would bury those that matter.
	run := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", x.owner(), x.base.Call.Run, toolsOf(denied)))
	if bundle, _ := x.removals.Get(run); bundle != x.engine.Digest() {
		notable = append(denied, notable...)
	}
	for _, o := range notable[:min(len(notable), maxRecordedOffers)] {
		if r := x.Enforcer.RecordDecision(x.ctx, x.engine, o.req, o.decision); r.Refusal == enforce.StoreUnavailable {
			return storeUnavailable()
		}
	}
	if len(denied) > 0 {
		x.removals.Put(run, x.engine.Digest())
	}
	return nil
}

// decideOffers returns the offers that are denied, and those that pass but are logged. Every request repeats its offers,
// so most are not. A hosted tool's is, because the relay never sees that tool's calls.
func (x *exchange) decideOffers(offers []llm.Offer) (denied, notable []decidedOffer) {
	defer x.account.Judge(len(offers)).End()
	seen := map[llm.Offer]bool{}
	for _, offer := range offers {
		if seen[offer] {
			continue
		}
		seen[offer] = true
		req, decide := x.toolRequest(offer.Tool, lang.SurfaceInbound, nil), x.engine.OfferToModel
		req.Call.At = time.Now()
		if offer.Hosted {
			decide = x.engine.OfferHosted
		} else if offer.InHosted {
			decide = x.engine.Offer
		}
		if o := (decidedOffer{offer, req, decide(req.Call)}); !o.decision.Verdict.Passes() {
			denied = append(denied, o)
		} else if o.decision.Would != "" || offer.Hosted {
			notable = append(notable, o)
		}
	}
	return denied, notable
}

func (x *exchange) refuseOffers(denied []decidedOffer) *apiError {
	var results []enforce.Result
	for _, o := range denied[:min(len(denied), maxRecordedOffers)] {
		results = append(results, x.Enforcer.RecordDecision(x.ctx, x.engine, o.req, o.decision))
	}
	message := fmt.Sprintf("%s (the request may not offer %s)", results[0].RefusalText(), nameList(denied))
	return policyError(codeBlocked, message, results[0])
}

func toolsOf(offers []decidedOffer) (tools []string) {
	for _, o := range offers {
		tools = append(tools, o.Tool)
	}
	return tools
}

func nameList(offers []decidedOffer) string {
	var names []string
	for _, o := range offers[:min(len(offers), maxRecordedOffers)] {
		names = append(names, displayName(o.req.Call.Tool))
	}
	if more := len(offers) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
