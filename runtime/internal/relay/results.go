package relay

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
)

// unknownTool is the tool of a result whose call is neither in the request nor remembered.
const unknownTool = "unknown"

// maxResults bounds the commits that one request can cause.
const maxResults = 10_000

// outcomes is from the mildest.
var outcomes = []lang.OutputOutcome{lang.Clean, lang.Flagged, lang.Redacted, lang.Blocked}

// inspectResults returns the request that the provider gets. A blocked result
// is replaced and the request goes on, since every later one will hold it too.
func (x *exchange) inspectResults() (*jsonval.Value, *problem) {
	results := 0
	x.api.MapResults(x.request, func(r llm.Result) *jsonval.Value {
		results++
		return r.Content
	})
	if results > maxResults {
		return nil, fault(http.StatusBadRequest, "the request holds more than %d tool results", maxResults)
	}
	earlier, err := x.recallTurn()
	if err != nil && x.enforced {
		return nil, storeDown()
	}
	worst, signals := -1, []string(nil)
	outgoing := x.api.MapResults(x.request, func(r llm.Result) *jsonval.Value {
		args, _ := r.Call.Args(x.Limits) // a sequence's step takes unreadable arguments as it does anywhere
		req := x.about(cmp.Or(r.Call.Tool, earlier.tool(r.CallID), unknownTool), lang.SurfaceResponse, args)
		raw := r.Content.Bytes()
		in := x.Enforcer.Inspect(x.ctx, x.engine, enforce.Output{
			Request: req, Message: r.Content, Raw: raw, OnlyFindings: !r.Latest,
			DedupKey: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q%q%q%s", req.Call.Run, req.Call.Tool, r.CallID, raw))),
		})
		if worst = max(worst, slices.Index(outcomes, in.Outcome)); in.Outcome != lang.Clean {
			signals = append(signals, in.Signals...)
		}
		if in.Outcome == lang.Blocked {
			return r.AsContent("firewall block: the tool ran, but its result is withheld (" + strings.Join(in.Signals, ", ") + ")")
		}
		return in.Value
	})
	if worst >= 0 {
		x.w.Header().Set("Mcp-Firewall-Output-Inspection", string(outcomes[worst]))
	}
	if slices.Sort(signals); signals != nil {
		x.w.Header().Set("Mcp-Firewall-Output-Signals", strings.Join(slices.Compact(signals), ","))
	}
	if threaded, ok := x.api.(llm.Threaded); ok {
		outgoing = threaded.Resume(outgoing, earlier.refused())
	}
	return outgoing, nil
}
